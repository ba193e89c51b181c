"""Order, fairness and dropping, with no clock in the test."""

from threading import Event

from hypothesis import given
from hypothesis import strategies as st

from zynnia.streams import feed
from zynnia.streams.channels import public_name, unique_stems
from zynnia.streams.feed import End, Feed


class Source:
    def __init__(self, count, live=False):
        self.count, self.live, self.read, self.finished = count, live, 0, Event()

    def shots(self):
        for number in range(self.count):
            self.read = number
            yield number
        self.finished.set()


def drain(source):
    return list(iter(lambda: source.take(True), None))


@given(st.lists(st.integers(0, 9), max_size=2 * feed.FILES_AT_ONCE))
def test_files_lose_nothing_and_each_ends_once(counts):
    sources = [Source(count) for count in counts]
    events = drain(Feed(sources, lambda shot: None))
    for source in sources:
        assert [item for channel, item in events if channel is source] == [*range(source.count), End()]


def test_a_live_source_keeps_only_its_newest_frame_and_prepares_no_other():
    camera, prepared = Source(1000, live=True), []
    source = Feed([camera], prepared.append)
    assert camera.finished.wait(60)
    assert drain(source) == [(camera, 999), (camera, End())] and prepared == [999]


def test_a_long_file_is_read_only_a_little_ahead_and_stops_when_closed():
    file = Source(10**6)
    source = Feed([file], lambda shot: None)
    assert source.take(True) == (file, 0)
    source.close()
    source.threads[0].join(60)
    assert file.read <= feed.READ_AHEAD + 1


def test_a_silent_camera_does_not_hold_up_the_others():
    release, file = Event(), Source(3)

    class Silent(Source):
        def shots(self):
            release.wait(60)
            raise OSError("unplugged")

    source = Feed([Silent(0, live=True), file], lambda shot: None)
    assert [source.take(True)[1] for _ in range(4)] == [0, 1, 2, End()] and source.take(False) is None
    release.set()
    assert str(source.take(True)[1].error) == "unplugged"


@given(st.lists(st.sampled_from(["a.jpg", "x/a.png", "A.mp4", "a-1.jpg", "a-2.jpg", "a-2_.jpg", "rtsp://a"])))
def test_no_two_sources_share_their_results_names(sources):
    assert len({stem.lower() for stem in unique_stems(sources)}) == len(sources)


def test_no_form_of_password_is_shown():
    in_front = "me:s3cret@cam/1", "me:s3@c/r#et@cam/1", "me:s3key=et@cam/1"
    for address in (*in_front, "cam/user=me&password=s3cret&channel=1", "cam?pwd=s3cret", "cam/1?password=s3@cret"):
        shown = public_name(f"rtsp://{address}") + unique_stems([f"rtsp://{address}"])[0]
        assert "cam" in shown and "s3" not in shown and "et" not in shown
