"""The float model, golden and the engine, side by side on the same pictures."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from zynnia.network import Network
from zynnia.pictures import Picture, read_picture
from zynnia.progress import tracked
from zynnia.quantiser.accuracy import output_error
from zynnia.runtime.driver import Frame
from zynnia.runtime.engines import Engine, open_engine
from zynnia.tasks.analyser import Analyser, Options
from zynnia.tasks.classify import is_classifier
from zynnia.tasks.findings.base import Finding
from zynnia.training.evaluation.cases import Case, Figures
from zynnia.training.evaluation.float_model import FloatEngine, FloatNetwork, Outputs
from zynnia.training.evaluation.markers import marker_for

SHEET_PICTURES, SHEET_SIDE = 12, 512

Scores = dict[str, Figures]  # for each column


class Recorder:
    """An engine that keeps the frames that it gives."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.depth, self.submit = engine, engine.depth, engine.submit
        self.frames: list[Frame] = []

    def collect(self) -> Frame:
        self.frames.append(self.engine.collect())
        return self.frames[-1]

    def run(self, inputs: Mapping[str, np.ndarray]) -> Frame:
        self.submit(inputs)
        return self.collect()


class Column:
    def __init__(self, network: Network, engine: Engine) -> None:
        self.network, self.recorder, self.marker = network, Recorder(engine), marker_for(network)
        self.analyser = Analyser(network, self.recorder, Options(**self.marker.options))
        self.pictures, self.marked, self.cycles = 0, 0, 0
        self.errors: list[float] = []
        self.shares: dict[str, list[bool]] = defaultdict(list)

    def run(self, picture: Picture, truth: object) -> Finding:
        self.recorder.frames.clear()
        finding = self.analyser(picture)
        self.pictures += 1
        self.cycles = max([self.cycles, *(frame.cycles or 0 for frame in self.recorder.frames)])
        if truth is not None:
            self.marker.add(finding, truth)
            self.marked += 1
        return finding

    def outputs(self) -> list[Outputs]:
        """For each of the last picture's tiles."""
        return [self.network.dequantise(frame.outputs) for frame in self.recorder.frames]

    def compare_with_float(self, expected: list[Outputs]) -> None:
        outputs = self.outputs()
        self.errors.append(output_error(outputs, expected))
        if is_classifier(outputs[0]):
            self.shares["same_class_as_float"].append(outputs[0][0].argmax() == expected[0][0].argmax())

    def compare_with_golden(self, golden: Column) -> None:
        pairs = zip(self.recorder.frames, golden.recorder.frames, strict=True)
        same = (
            np.array_equal(own.outputs[name], exact.outputs[name]) for own, exact in pairs for name in exact.outputs
        )
        self.shares["equal_to_golden"].append(all(same))

    def figures(self) -> Figures:
        found = {"pictures": self.pictures} | (self.marker.figures() if self.marked else {})
        found |= {name: float(np.mean(values)) for name, values in self.shares.items()}
        if self.errors:
            found["error_from_float"] = float(np.sqrt(np.square(self.errors).mean()))
        return found | ({"cycles": self.cycles} if self.cycles else {})


def spread(count: int, among: int) -> set[int]:
    return {number * among // count for number in range(count)}


def zoomed(path: Path, zoom: float) -> Picture:
    if zoom == 1:
        return path
    picture = read_picture(path)
    width, height = (max(1, round(side * zoom)) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.BICUBIC)


def thumbnail(finding: Finding) -> Image.Image:
    (picture := finding.overlay()).thumbnail((SHEET_SIDE, SHEET_SIDE))
    return picture


def evaluate(
    network: Network,
    cases: Sequence[Case],
    model: Path | None = None,
    on: str = "golden",
    engine_pictures: int = 0,
    zoom: float = 1,
    report: Path | None = None,
) -> Scores:
    """Figures for "float" if there is a model, for "quantised", and for `on` over an even draw of the pictures.

    `report` is a folder for the quantised network's charts.
    """
    if report:
        from zynnia.training.evaluation.plots import draw_sheet
    on_engine = spread(engine_pictures, len(cases)) if on != "golden" else set()
    on_sheet, sheet = spread(SHEET_PICTURES, len(cases)) if report else set(), []
    in_float = Column(FloatNetwork.like(network), FloatEngine(model, network)) if model else None
    golden = Column(network, open_engine("golden", network))
    engine = Column(network, open_engine(on, network)) if on_engine else None
    for number, case in enumerate(tracked(cases, "Scoring")):
        picture, ran = zoomed(case.picture, zoom), [golden]
        finding = golden.run(picture, case.truth)
        if engine and number in on_engine:
            engine.run(picture, case.truth)
            engine.compare_with_golden(golden)
            ran.append(engine)
        if in_float:
            in_float.run(picture, case.truth)
            for column in ran:
                column.compare_with_float(in_float.outputs())
        if number in on_sheet and case.truth is not None:
            labelled, found = map(thumbnail, golden.marker.for_sheet(finding, case.truth))
            sheet.append((case.picture.name, labelled, found))
    if report and sheet:
        golden.marker.draw(report)
        draw_sheet(report, sheet)
    columns = [("float", in_float), ("quantised", golden), (on, engine)]
    return {name: column.figures() for name, column in columns if column}
