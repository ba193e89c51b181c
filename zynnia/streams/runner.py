"""Runs channels through an engine."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial

from zynnia.errors import InputError
from zynnia.runtime.pipeline import Job, pipeline
from zynnia.streams.channels import Channel, Shot
from zynnia.streams.feed import End, Feed
from zynnia.tasks.analyser import Analyser
from zynnia.tasks.findings.base import Finding

Event = tuple[Channel, Shot | End]


def run_channels(
    analyser: Analyser, channels: Sequence[Channel], progress: Callable[[Shot, int, int], None] | None = None
) -> Generator[tuple[Channel, Shot | End, Finding | None]]:
    """Each channel's shots in order, and then its end. A shot with an error comes without a finding.

    `progress` hears how many of a shot's tiles are done, and of how many.
    """

    def prepare(shot: Shot) -> None:
        picture = shot.open()
        try:
            shot.picture, shot.inputs = analyser.prepare(picture)
        except InputError as error:
            shot.error = error

    with closing(Feed(channels, prepare)) as feed:

        def take(wait: bool) -> Job[Event] | None:
            if (event := feed.take(wait)) is None:
                return None
            inputs = event[1].inputs if isinstance(event[1], Shot) else None
            return Job(analyser.engine, inputs, event) if inputs else Job(None, {}, event)

        for (channel, item), result in pipeline(take):
            if isinstance(result, Exception):
                raise result
            finding = None
            if isinstance(item, Shot) and item.picture is not None:
                try:
                    finding = analyser.finish(item.picture, result, partial(progress, item) if progress else None)
                except InputError as error:
                    item.error = error
            yield channel, item, finding
