"""The newest scene of each channel. The engine's thread leaves it here, and never waits for a viewer."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from zynnia.errors import InputError
from zynnia.streams.channels import Channel, Shot
from zynnia.streams.runner import run_channels
from zynnia.tasks.analyser import Analyser
from zynnia.viewer.scenes import Scene

STALE_SECONDS = 3  # or three times the usual gap between frames, where that is longer
RATE_FRAMES = 20


@dataclass(eq=False)
class Screen:
    name: str
    scene: Scene | None = None
    problem: str = ""
    times: deque[float] = field(default_factory=lambda: deque(maxlen=RATE_FRAMES))

    def status(self) -> dict[str, Any]:
        times = list(self.times)
        if self.problem or not times:
            return {"name": self.name, "rate": 0, "problem": self.problem or "Waiting for the first frame"}
        gap, silence = (times[-1] - times[0]) / max(len(times) - 1, 1), time.monotonic() - times[-1]
        problem = f"No new frame for {silence:.0f} s" if silence > max(STALE_SECONDS, 3 * gap) else ""
        return {"name": self.name, "rate": 1 / gap if gap and not problem else 0, "problem": problem}


class Station:
    def __init__(self, title: str, channels: Sequence[Channel], complain: Callable[[str], object]) -> None:
        self.title, self.channels, self.complain = title, channels, complain
        self.screens = [Screen(channel.name) for channel in channels]
        self.changed: Callable[[], object] = lambda: None

    def watch(self, analyser: Analyser) -> Generator[Scene]:
        """Runs the channels until all have ended, and gives each scene once it is on show."""
        with closing(run_channels(analyser, self.channels)) as results:
            for channel, item, finding in results:
                if isinstance(item.error, InputError):  # one bad source does not stop the others
                    self.report(self.channels.index(channel), str(item.error))
                elif item.error:
                    raise item.error
                elif finding and isinstance(item, Shot):
                    self.show(self.channels.index(channel), scene := Scene(item, finding))
                    yield scene

    def show(self, channel: int, scene: Scene) -> None:
        screen = self.screens[channel]
        if screen.problem:
            screen.times.clear()
        screen.times.append(time.monotonic())
        screen.scene, screen.problem = scene, ""
        self.changed()

    def report(self, channel: int, problem: str) -> None:
        """It stands until the channel's next scene."""
        if self.screens[channel].problem != problem:
            self.complain(problem)
        self.screens[channel].problem = problem
