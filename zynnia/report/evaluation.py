"""The float model, golden and the engine, side by side on the same pictures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from zynnia.calibration import model_input
from zynnia.errors import InputError
from zynnia.importer import sizes, source
from zynnia.importer.reference import Reference
from zynnia.network import Network
from zynnia.pictures import find_pictures
from zynnia.quantiser.accuracy import output_error
from zynnia.runtime.engines import open_engine
from zynnia.tasks.classify import is_classifier

SPLITS = ("test", "val", "valid", "validation")
Outputs = list[np.ndarray]


def evaluation_folder(folder: Path) -> Path:
    """A data set's test split, or else its validation split, or else the folder itself."""
    inside = {path.name.lower(): path for path in folder.iterdir()} if folder.is_dir() else {}
    return next((inside[name] for name in SPLITS if name in inside and inside[name].is_dir()), folder)


def true_classes(folder: Path, files: Sequence[Path], labels: Sequence[str], classes: int) -> list[int] | None:
    """From the folder that each picture is in: a label, or a class number. None if they are in no folders."""
    names = [file.relative_to(folder).parts[0] if file.parent != folder else "" for file in files]
    if not any(names):
        return None
    numbers = {str(number): number for number in range(classes)}
    if not labels and len(set(names)) == classes and not set(names) <= set(numbers):
        labels = sorted(set(names))  # the order that training frameworks give class folders
    numbers |= {label.casefold(): number for number, label in enumerate(labels)}
    numbers |= {label: number for number, label in enumerate(labels)}
    if "" in names:
        raise InputError(f"{files[names.index('')]} is in no class folder, and other pictures are")
    if unknown := sorted({name for name in names if name.casefold() not in numbers}):
        known = f"labels are {', '.join(labels[:20])}" if labels else f"classes are 0 to {classes - 1}"
        raise InputError(f"{folder} has classes that the network lacks: {', '.join(unknown[:20])}. Its {known}.")
    return [numbers.get(name, numbers[name.casefold()]) for name in names]


def float_runner(model: Path, network: Network) -> Callable[[np.ndarray], Outputs]:
    proto, (port,), wanted = source.read_onnx(model), network.graph.inputs, network.graph.output_names
    if [len(source.declared_shape(value)) for value in source.model_inputs(proto)] == [len(port.shape) - 1]:
        proto = source.with_batch_axis(proto)
    inputs, made = source.model_inputs(proto), {name for node in proto.graph.node for name in node.output}
    if (
        len(inputs) != 1
        or not sizes.agrees((1, *source.declared_shape(inputs[0])[1:]), port.shape)
        or set(wanted) - made
    ):
        raise InputError(f"{model} is not the model that this network was compiled from: its inputs or outputs differ")
    reference = Reference(source.ended_at(proto, wanted))
    return lambda pixels: reference.run([model_input(pixels, port, network.preprocess)])


@dataclass
class Score:
    """For each picture that one of the three ran."""

    right: list[bool] = field(default_factory=list)
    same_class: list[bool] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    equal: list[bool] = field(default_factory=list)
    cycles: list[int] = field(default_factory=list)
    pictures: int = 0

    def add(self, outputs: Outputs, truth: int | None, expected: Outputs | None) -> None:
        self.pictures += 1
        if truth is not None:
            self.right.append(outputs[0].argmax() == truth)
        if expected is not None:
            self.errors.append(output_error([outputs], [expected]))
            if is_classifier(outputs):
                self.same_class.append(outputs[0].argmax() == expected[0].argmax())

    def figures(self) -> dict[str, float]:
        shares = {"accuracy": self.right, "same_class_as_float": self.same_class, "equal_to_golden": self.equal}
        found = {"pictures": self.pictures} | {
            name: float(np.mean(values)) for name, values in shares.items() if values
        }
        if self.errors:
            found["error_from_float"] = float(np.sqrt(np.square(self.errors).mean()))
        return found | ({"cycles": max(self.cycles)} if self.cycles else {})


def evaluate(
    network: Network, folder: Path, model: Path | None, on: str, engine_pictures: int, track: Callable = iter
) -> dict[str, dict[str, float]]:
    """Figures for "float" if there is a model, for "quantised", and for `on` over an even draw of the pictures."""
    files, graph = find_pictures(folder), network.graph
    first = network.run(files[0]).outputs
    truths = true_classes(folder, files, network.labels, first[0].size) if is_classifier(first) else None
    run_float = float_runner(model, network) if model else None
    count = min(engine_pictures, len(files)) if on != "golden" else 0
    drawn = set(np.arange(count) * len(files) // max(count, 1))
    golden, engine = open_engine("golden", network), open_engine(on if count else "golden", network)
    scores = {name: Score() for name in ("float", "quantised", on)}
    for number in track(range(len(files))):
        pixels = network.preprocess.pixels(files[number], graph.shapes[graph.inputs[0].tensor])
        truth, expected = truths[number] if truths else None, run_float(pixels) if run_float else None
        if expected is not None:
            scores["float"].add(expected, truth, None)
        (inputs,) = network.quantise(files[number])
        exact = golden.run(inputs).outputs
        scores["quantised"].add(network.dequantise(exact), truth, expected)
        if number in drawn:
            frame = engine.run(inputs)
            scores[on].add(network.dequantise(frame.outputs), truth, expected)
            scores[on].equal.append(all(np.array_equal(frame.outputs[name], exact[name]) for name in exact))
            scores[on].cycles.append(frame.cycles or 0)
    return {name: score.figures() for name, score in scores.items() if score.pictures}
