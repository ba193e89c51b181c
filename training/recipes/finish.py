"""Every recipe's last steps: export the trained model, compile it, score it and draw the report."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import onnx
from torch import nn
from torch.utils.data import Dataset

from zynnia.calibration import Calibration, even_draw
from zynnia.compiler import METADATA_KEY, compile
from zynnia.files import replacing
from zynnia.importer.source import export_module
from zynnia.pictures import Preprocess
from zynnia.tasks.kinds import Task, task_fields
from zynnia.training.data.examples import Example
from zynnia.training.data.mosaics import Views
from zynnia.training.data.splits import Splits
from zynnia.training.evaluation.cases import Case
from zynnia.training.evaluation.columns import Scores, evaluate
from zynnia.training.evaluation.plots import draw_training
from zynnia.training.learners.learner import Learner
from zynnia.training.loop import Run
from zynnia.training.quantisation_aware import QuantisationAware

TUNING_RATE = 1e-4


@dataclass(frozen=True)
class Trained:
    name: str
    model: nn.Module
    input_size: tuple[int, int]  # height and width
    preprocess: Preprocess
    labels: Sequence[str] = ()
    task: Task | None = None

    def export(self, path: Path) -> None:
        """With its preprocessing, labels and task, so that compiling it needs no options."""
        exported = export_module(self.model.cpu().eval(), [(1, 3, *self.input_size)])
        for node in exported.graph.node:
            node.ClearField("metadata_props")  # stack traces, with this machine's paths
        stated: dict[str, Any] = {**asdict(self.preprocess), "labels": self.labels}
        stated |= {"task": task_fields(self.task)} if self.task else {}
        onnx.helper.set_model_props(exported, {METADATA_KEY: json.dumps(stated)})
        with replacing(path) as file:
            file.write(exported.SerializeToString())


def cases_of(splits: Splits[Any], case: Callable[[Any], Case]) -> dict[str, Sequence[Case]]:
    """The test pictures are only ever scored, here."""
    return {"validation": list(map(case, splits.validation)), "test": list(map(case, splits.test))}


def finish(
    run: Run,
    trained: Trained,
    calibration: Calibration,
    scored: dict[str, Sequence[Case]],
    learner: Callable[..., Learner],
    sets: tuple[Dataset[Any], Dataset[Any]],
    batch: int,
) -> dict[str, Scores]:
    """Returns the scores of each split in `scored`. The arguments after it are for any fine-tuning."""
    model = run.out / f"{trained.name}.onnx"
    trained.export(model)
    if run.tuning_epochs:
        tuned, epochs = QuantisationAware(model, calibration), run.tuning_epochs
        run.fit(f"tuned-{epochs}", learner(tuned, optimiser="adamw", rate=TUNING_RATE), *sets, epochs, batch)
        network = tuned.network()
    else:
        network = compile(model, calibration)
    network.save(model.with_suffix(".zyn"))

    scores = {
        split: evaluate(network, cases, model, report=run.out / split) for split, cases in scored.items() if cases
    }
    with replacing(run.out / "scores.json") as file:
        file.write(json.dumps(scores, indent=2).encode() + b"\n")
    draw_training(run.out)
    return scores


def finish_labelled(
    run: Run,
    trained: Trained,
    splits: Splits[Example],
    learner: Callable[..., Learner],
    sets: tuple[Views, Views],
    batch: int,
) -> dict[str, Scores]:
    """Calibrates on training pictures as the network will see them, which for a tiled one is at their own scale."""
    views = sets[1]
    drawn = [splits.train[number] for number in even_draw(len(splits.train), 3 * views.framing.size**2)]
    with tempfile.TemporaryDirectory() as folder:
        seen = Views(drawn, views.labels, views.masks, views.framing)
        for number in range(len(seen)):
            seen.view(number).picture.save(Path(folder, f"{number:04}.bmp"))
        return finish(
            run, trained, folder, cases_of(splits, lambda example: Case(example.picture, example)), learner, sets, batch
        )
