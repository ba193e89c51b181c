"""Reads each channel in a thread of its own, and hands out their shots in turn."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Condition, Thread

from zynnia.streams.channels import Channel, Shot

READ_AHEAD = 2
FILES_AT_ONCE = 8  # the others wait their turn; live sources never do


@dataclass
class End:
    error: Exception | None = None


@dataclass(eq=False)
class Lane:
    channel: Channel
    shots: deque[Shot] = field(default_factory=deque)
    end: End | None = None


class Feed:
    """A file waits for the engine, and loses nothing. A live source keeps only its newest frame."""

    def __init__(self, channels: Sequence[Channel], prepare: Callable[[Shot], None]) -> None:
        self.prepare, self.changed, self.closed = prepare, Condition(), False
        self.lanes: deque[Lane] = deque()
        self.threads: list[Thread] = []
        self.waiting = deque(channel for channel in channels if not channel.live)
        files = [self.waiting.popleft() for _ in range(min(FILES_AT_ONCE, len(self.waiting)))]
        for channel in (*files, *(channel for channel in channels if channel.live)):
            self._start(channel)

    def take(self, wait: bool) -> tuple[Channel, Shot | End] | None:
        """A prepared shot, or the end of a channel. None if there is nothing yet, or with `wait`, nothing more."""
        with self.changed:
            while not (lane := next((lane for lane in self.lanes if lane.shots or lane.end), None)):
                if not (wait and self.lanes):
                    return None
                self.changed.wait()
            self.lanes.remove(lane)
            if lane.end and not lane.shots:
                if self.waiting and not lane.channel.live:
                    self._start(self.waiting.popleft())
                return lane.channel, lane.end
            self.lanes.append(lane)
            shot = lane.shots.popleft()
            self.changed.notify_all()
        if lane.channel.live:
            self.prepare(shot)
        return lane.channel, shot

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify_all()
        for thread in self.threads:
            thread.join(0.5)  # one that waits on a silent camera is left behind

    def _start(self, channel: Channel) -> None:
        self.lanes.append(lane := Lane(channel, deque(maxlen=1 if channel.live else None)))
        self.threads.append(Thread(target=self._read, args=(lane,), daemon=True))
        self.threads[-1].start()

    def _read(self, lane: Lane) -> None:
        end = End()
        try:
            for shot in lane.channel.shots():
                if not lane.channel.live:
                    self.prepare(shot)
                with self.changed:
                    self.changed.wait_for(lambda: len(lane.shots) < READ_AHEAD or self.closed)
                    if self.closed:
                        break
                    lane.shots.append(shot)
                    self.changed.notify_all()
        except Exception as error:
            end = End(error)
        with self.changed:
            lane.end = end
            self.changed.notify_all()
