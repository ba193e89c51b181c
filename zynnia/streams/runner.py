"""Runs channels through an engine."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from zynnia.errors import InputError
from zynnia.inputs import picture_grid
from zynnia.network import Network
from zynnia.runtime.driver import Frame
from zynnia.runtime.engines import Engine
from zynnia.runtime.pipeline import Job, pipeline
from zynnia.streams.channels import Channel, Shot
from zynnia.streams.feed import End, Feed

Event = tuple[Channel, Shot | End]


def picture_reader(network: Network) -> Callable[[Path | Image.Image | np.ndarray], dict[str, np.ndarray]]:
    """From a picture to an engine's inputs. Where the engine can read the pixels as they are, they are not touched."""
    graph = network.graph
    port, *others = graph.inputs
    shape = graph.shapes[port.tensor]
    if others:
        raise InputError(f"the network has {len(graph.inputs)} inputs: run it from Python, which can pass them all")
    if picture_grid(port, shape[0], network.preprocess).matches(graph.grids[port.tensor]):
        return lambda picture: {port.tensor: network.preprocess.pixels(picture, shape)}
    return lambda picture: network.quantise(picture)[0]


def run_channels(
    network: Network, engine: Engine, channels: Sequence[Channel]
) -> Generator[tuple[Channel, Shot | End, Frame | None]]:
    """Each channel's shots in order, and then its end. A shot that could not be read comes without a frame."""
    read = picture_reader(network)

    def prepare(shot: Shot) -> None:
        shot.picture = shot.open()
        try:
            shot.inputs = read(shot.picture)
        except InputError as error:
            shot.inputs = error

    with closing(Feed(channels, prepare)) as feed:

        def take(wait: bool) -> Job[Event] | None:
            if (event := feed.take(wait)) is None:
                return None
            inputs = event[1].inputs if isinstance(event[1], Shot) else None
            return Job(engine, inputs, event) if isinstance(inputs, dict) else Job(None, {}, event)

        for (channel, item), result in pipeline(take):
            if isinstance(result, Exception):
                raise result
            yield channel, item, result
