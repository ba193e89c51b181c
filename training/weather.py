"""The recipe for Weather-Net: fine-tune a pretrained teacher, distil it, export and compile."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import onnx
import timm
import torch
from rich.progress import track
from torch import nn

from zynnia.compiler import METADATA_KEY, compile
from zynnia.errors import InputError
from zynnia.importer.source import export_module
from zynnia.network import Network
from zynnia.pictures import read_pixels
from zynnia.training.classifier import Classifier
from zynnia.training.data.class_folders import IMAGENET, Pictures, Sample, read_class_folders
from zynnia.training.loop import claim_folder, fit
from zynnia.training.networks.weather_net import INPUT_SIZE, weather_net
from zynnia.training.quantisation_aware import QuantisationAware

TEACHER_EPOCHS = 10
TEACHER_RATE, STUDENT_RATE, TUNING_RATE = 5e-4, 1e-2, 1e-4


def pretrained_teacher(name: str, classes: int) -> nn.Module:
    try:
        teacher: Any = timm.create_model(name, pretrained=True, num_classes=classes)
    except Exception as error:  # timm passes on whatever the hub's client raises
        raise InputError(f"cannot get the teacher {name} ({error}). Train without one: --teacher none") from error
    nn.init.zeros_(teacher.get_classifier().weight)  # a random head's gradients would spoil the features
    return teacher


@torch.no_grad()
def accuracies(model: nn.Module, network: Network, samples: list[Sample]) -> dict[str, float]:
    """Of the float model and of the compiled network, on the same pixels."""
    right = np.zeros(2)
    for path, label in track(samples, "Scoring", transient=True):
        pixels = read_pixels(path, INPUT_SIZE, INPUT_SIZE, 3)
        logits = model(torch.from_numpy(IMAGENET.normalise(pixels)).permute(2, 0, 1)[None])
        right += np.equal([logits.argmax(), network.run(pixels).outputs[0].argmax()], label)
    return {"pictures": len(samples), "float": right[0] / len(samples), "quantised": right[1] / len(samples)}


def train(
    data: Path, out: Path, epochs: int, tuning_epochs: int, teacher_name: str | None, seed: int, workers: int
) -> dict[str, Any]:
    """Writes weather.onnx, weather.zyn and scores.json into `out`, and returns the scores."""
    folders = read_class_folders(data, seed)
    claim_folder(out, {"labels": folders.labels, "epochs": epochs, "teacher": teacher_name, "seed": seed})
    lightning.seed_everything(seed, workers=True, verbose=False)
    classes = len(folders.labels)
    sets = Pictures(folders.train, INPUT_SIZE, augment=True), Pictures(folders.validation, INPUT_SIZE, augment=False)

    teacher = pretrained_teacher(teacher_name, classes) if teacher_name else None
    if teacher is not None:
        fit(
            Classifier(teacher, classes, "adamw", TEACHER_RATE),
            *sets,
            out / "teacher",
            min(epochs, TEACHER_EPOCHS),
            workers,
        )
    model = weather_net(classes)
    fit(Classifier(model, classes, "muon", STUDENT_RATE, teacher), *sets, out / "student", epochs, workers)

    exported = export_module(model.cpu().eval(), [(1, 3, INPUT_SIZE, INPUT_SIZE)])
    for node in exported.graph.node:
        node.ClearField("metadata_props")  # stack traces, with this machine's paths
    onnx.helper.set_model_props(exported, {METADATA_KEY: json.dumps({**asdict(IMAGENET), "labels": folders.labels})})
    onnx.save(exported, out / "weather.onnx")
    calibration = sorted(path for path, _ in folders.train)
    if tuning_epochs:
        tuned = QuantisationAware(exported, calibration)
        fit(
            Classifier(tuned, classes, "adamw", TUNING_RATE),
            *sets,
            out / f"tuned-{tuning_epochs}",
            tuning_epochs,
            workers,
        )
        network = tuned.cpu().network()
    else:
        network = compile(exported, calibration)
    network.save(out / "weather.zyn")

    splits = {"validation": folders.validation, "test": folders.test}
    scores = {name: accuracies(model, network, samples) for name, samples in splits.items() if samples}
    (out / "scores.json").write_text(json.dumps(scores, indent=2) + "\n")
    return scores
