"""Each channel's progress bar, annotated video and closing line."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from zynnia.streams.channels import Channel, Shot, Video
from zynnia.streams.destination import refuse_overwriting
from zynnia.tasks.findings.base import Finding

if TYPE_CHECKING:
    from zynnia.streams.recording import Recording


def recording_paths(channels: Sequence[Channel], folder: Path) -> dict[Channel, Path]:
    """A live source's has the time in its name, since an earlier one could not be made again."""
    now = time.strftime("-%Y%m%d-%H%M%S")
    videos = [channel for channel in channels if isinstance(channel, Video)]
    paths: dict[Channel, Path] = {
        video: folder / f"{video.stem}{now if video.live else ''}.annotated.mp4" for video in videos
    }
    sources = {Path(video.address).resolve() for video in videos if not video.live}
    if clashes := [path for path in paths.values() if path.resolve() in sources]:
        raise refuse_overwriting(clashes[0])
    return paths


class Outputs(ExitStack):
    def __init__(self, paths: dict[Channel, Path]) -> None:
        super().__init__()
        self.paths, self.done, self.dropped = paths, Counter[Channel](), Counter[Channel]()
        self.recordings: dict[Channel, Recording] = {}
        self.bars: dict[Channel, TaskID] = {}
        self.tile_bar: TaskID | None = None
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
        self.progress = self.enter_context(
            Progress(
                *columns,
                TimeRemainingColumn(),
                console=Console(stderr=True, soft_wrap=True),
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
                disable=not sys.stderr.isatty(),
            )
        )
        self.first = self.progress.add_task("the first frame", total=None)  # which can take the simulator a minute

    def count_tiles(self, shot: Shot, done: int, total: int) -> None:
        self.progress.update(self.first, visible=False)
        if self.tile_bar is None:
            self.tile_bar = self.progress.add_task("")
        if not done:
            self.progress.reset(self.tile_bar, total=total, description=f"tiles of {shot.name}")
        self.progress.update(self.tile_bar, completed=done)

    def add(self, channel: Channel, shot: Shot, finding: Finding) -> None:
        if channel not in self.bars:
            self.progress.update(self.first, visible=False)
            self.bars[channel] = self.progress.add_task(channel.name, total=channel.total)
            self.callback(self.finish, channel)
        if shot.number is not None:
            self.dropped[channel] = shot.number - self.done[channel]
        self.done[channel] += 1
        self.progress.update(self.bars[channel], completed=self.done[channel] + self.dropped[channel])
        if isinstance(channel, Video) and channel in self.paths:
            from zynnia.streams.recording import Recording

            if channel not in self.recordings:
                self.recordings[channel] = Recording(self.paths[channel], finding.picture.size, channel.rate)
            self.recordings[channel].add(finding.overlay(), shot.seconds)

    def finish(self, channel: Channel) -> None:
        if (bar := self.bars.pop(channel, None)) is None:
            return
        self.progress.remove_task(bar)
        line = f"{channel.name}: {self.done[channel]:,} frames"
        line += f", {self.dropped[channel]:,} dropped" if channel.live else ""
        if recording := self.recordings.pop(channel, None):
            recording.close()
            line += f", annotated in {recording.path}"
        if isinstance(channel, Video):
            print(line, file=sys.stderr)
