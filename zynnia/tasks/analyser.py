"""From a picture to a finding, by way of an engine. No file is written here."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from zynnia.errors import InputError, needing_extra
from zynnia.inputs import picture_grid
from zynnia.pictures import Picture, is_picture, read_picture
from zynnia.runtime.driver import Frame
from zynnia.runtime.engines import Engine
from zynnia.runtime.pipeline import stream
from zynnia.tasks import geo
from zynnia.tasks.bands import Box as Region
from zynnia.tasks.bands import Size, in_bands
from zynnia.tasks.classify import classify, is_classifier
from zynnia.tasks.depth import depth_map
from zynnia.tasks.findings.base import Finding, class_names
from zynnia.tasks.findings.classification import Classification, RawOutputs
from zynnia.tasks.findings.detection import Box, Detection, to_picture
from zynnia.tasks.findings.segmentation import Segmentation, TiledSegmentation
from zynnia.tasks.findings.top_layer import TopLayer
from zynnia.tasks.kinds import Depth, Detect, Segment, Task
from zynnia.tasks.layouts import count_classes, input_shape, map_layout
from zynnia.tasks.segment import ClassScores, choose_classes, resize_map
from zynnia.tasks.tiles import MOST_SCALE, Progress, Tiler, scaled

if TYPE_CHECKING:
    from zynnia.network import Network

Inputs = dict[str, np.ndarray]


@dataclass(frozen=True)
class Options:
    threshold: float | None = None  # a detector's lowest score, in place of its own
    method: str | None = None  # how a depth map's top layer is cut off
    scale: float | None = None  # by which pictures are resized for a tiled network

    def check(self, task: Task | None) -> None:
        for name, suits, whom in (
            ("threshold", isinstance(task, Detect), "a detector"),
            ("method", isinstance(task, Depth), "a depth network"),
            ("scale", isinstance(task, Segment) and task.tiled, "a tiled segmenter"),
        ):
            if getattr(self, name) is not None and not suits:
                raise InputError(f"--{name} is for {whom}, which this network is not")
        if self.scale is not None and not 0 < self.scale <= MOST_SCALE:
            raise InputError(f"the scale is above 0 and at most {MOST_SCALE}, not {self.scale}")
        if self.method is not None:
            from zynnia.tasks.clusters import THRESHOLDS

            if self.method not in THRESHOLDS:
                raise InputError(f"the method is {' or '.join(THRESHOLDS)}, not {self.method!r}")


def picture_reader(network: Network) -> Callable[[Picture | np.ndarray], Inputs]:
    """From a picture to an engine's inputs. Where the engine can read the pixels as they are, they are not touched."""
    graph = network.graph
    port, *others = graph.inputs
    shape = graph.shapes[port.tensor]
    if others:
        raise InputError(f"the network has {len(graph.inputs)} inputs: run it from Python, which can pass them all")
    if picture_grid(port, shape[0], network.preprocess).matches(graph.grids[port.tensor]):
        return lambda picture: {port.tensor: network.preprocess.pixels(picture, shape)}
    return lambda picture: network.quantise(picture)[0]


def result_endings(task: Task | None) -> list[str]:
    """How the names of the pictures and other files that a task writes can end."""
    match task:
        case Segment():
            return [*TiledSegmentation.ENDINGS.values(), geo.MASK_ENDING]
        case Detect():
            return [*Detection.ENDINGS.values()]
        case Depth():
            return [*TopLayer.ENDINGS.values()]
    return [*RawOutputs.ENDINGS.values()]


class Analyser:
    """Call it with a picture. To keep an engine busy, `prepare` pictures ahead, run their inputs, and `finish` each."""

    def __init__(self, network: Network, engine: Engine, options: Options | None = None) -> None:
        self.network, self.engine, self.options, self.task = network, engine, options or Options(), network.task
        self.options.check(self.task)
        if isinstance(self.task, Detect) and self.options.threshold is not None:
            self.task = replace(self.task, threshold=self.options.threshold)
        self.read, self.tiled = picture_reader(network), isinstance(self.task, Segment) and self.task.tiled
        self.channels, self.height, self.width = input_shape(network.graph)
        self.labels = class_names(network.labels, count_classes(network.graph, self.task) if self.task else 0)
        if isinstance(self.task, Segment):
            self.class_scores = ClassScores(network)

    def __call__(self, picture: Picture | np.ndarray, progress: Progress | None = None) -> Finding:
        picture, inputs = self.prepare(picture)
        return self.finish(picture, None if inputs is None else self.engine.run(inputs), progress)

    def prepare(self, picture: Picture | np.ndarray) -> tuple[Picture, Inputs | None]:
        """Safe in any thread. A tiled network has no inputs here: `finish` runs its tiles."""
        if not is_picture(picture):
            raise InputError("a picture is a path, a Pillow image, or 8-bit pixels as height x width x channels")
        if isinstance(picture, np.ndarray):
            picture = Image.fromarray(picture[..., 0] if picture.shape[2:] == (1,) else picture)
        if self.tiled and isinstance(picture, str | PathLike) and geo.is_mosaic(Path(picture)):
            return picture, None
        if self.task:
            picture = read_picture(picture, "RGBA" if self.tiled or self.channels == 4 else "RGB")
        return picture, None if self.tiled else self.read(picture)

    def finish(self, picture: Picture, frame: Frame | None, progress: Progress | None = None) -> Finding:
        if frame is None:
            return self._in_tiles(picture, progress or (lambda done, total: None))
        finding = self._interpret(picture, self.network.dequantise(frame.outputs))
        finding.cycles = frame.cycles
        return finding

    def _interpret(self, picture: Picture, outputs: list[np.ndarray]) -> Finding:
        if self.task is None and is_classifier(outputs):
            return Classification(picture, *classify(outputs[0], self.network.labels))
        if self.task is None:
            return RawOutputs(picture, outputs)
        assert isinstance(picture, Image.Image)
        match self.task:
            case Segment():
                scores = self.class_scores(outputs)
                mask = choose_classes(scores, picture.size, self._region(picture.size, scores[0]))
                return Segmentation(picture, mask, self.labels)
            case Detect():
                return Detection(picture, self._boxes(picture.size, outputs, self.task), self.labels)
            case Depth():
                return self._top_layer(picture, outputs[0], self.task)

    def _region(self, size: Size, output: np.ndarray) -> Region:
        """Where a picture of this size lies in an output map, within any letterbox."""
        left, top, right, bottom = self.network.preprocess.placement(size, self.height, self.width)
        down, across = output.shape
        return (
            *(left * across / self.width, top * down / self.height),
            *(right * across / self.width, bottom * down / self.height),
        )

    def _boxes(self, size: Size, outputs: list[np.ndarray], task: Detect) -> list[Box]:
        from zynnia.tasks.detect import detect  # SciPy, which a classifier does without

        found = detect(outputs, task, (self.height, self.width))
        corners = to_picture(found.xyxy, self.network.preprocess.placement(size, self.height, self.width), size)
        return [
            Box(self.labels[number], float(score), xyxy.tolist())
            for number, score, xyxy in zip(found.classes, found.scores, corners, strict=True)
            if (xyxy[2:] > xyxy[:2]).all()  # not wholly in the letterbox
        ]

    def _top_layer(self, picture: Image.Image, output: np.ndarray, task: Depth) -> TopLayer:
        from zynnia.tasks.clusters import find_clusters  # SciPy

        layout = map_layout(self.network.graph)
        assert layout
        depth = depth_map(layout.maps(output), task.form)
        left, top, right, bottom = region = self._region(picture.size, depth)
        depth = resize_map(depth, (max(1, round(right - left)), max(1, round(bottom - top))), region)
        method = [self.options.method] if self.options.method else []
        return TopLayer(picture, depth, find_clusters(depth, picture.size, *method))

    def _in_tiles(self, picture: Picture, progress: Progress) -> Finding:
        assert isinstance(self.task, Segment)
        cycles = []

        def score(tiles: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
            for frame in stream(self.engine, map(self.read, tiles)):
                cycles.append(frame.cycles or 0)
                yield self.class_scores(self.network.dequantise(frame.outputs))

        tiler = Tiler(score, (self.width, self.height), len(self.labels), progress)
        if isinstance(picture, Image.Image):
            rgba, scale = np.array(picture), self.options.scale or 1
            np.putmask(alpha := rgba[..., 3], alpha, 255)
            bands = tiler.mask_bands(in_bands(rgba), picture.size, scaled(picture.size, scale, scale))
            finding = TiledSegmentation(picture, np.concatenate([*bands]), self.labels, tiler.tiles_run, scale)
        else:
            with needing_extra("geo"):
                from zynnia.tasks.geo.mosaic import segment_mosaic

            finding = segment_mosaic(Path(picture), tiler, self.labels, self.task.pixel_size, self.options.scale)
        finding.cycles = sum(cycles) or None
        return finding
