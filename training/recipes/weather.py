"""Weather: fine-tune a pretrained teacher, and distil Weather-Net from it."""

from __future__ import annotations

from functools import partial

from torch import nn

from zynnia.training.data.class_folders import IMAGENET, Pictures, read_class_folders
from zynnia.training.evaluation.cases import Case
from zynnia.training.evaluation.columns import Scores
from zynnia.training.learners.classifier import Classifier
from zynnia.training.loop import Run
from zynnia.training.networks.layers import backbone
from zynnia.training.networks.weather_net import INPUT_SIZE, weather_net
from zynnia.training.recipes.finish import Trained, cases_of, finish

BATCH = 64
EPOCHS, TEACHER_EPOCHS = 150, 10
TEACHER_RATE, STUDENT_RATE = 5e-4, 1e-2


def pretrained_teacher(name: str, classes: int) -> nn.Module:
    teacher = backbone(name, True, "--teacher none", num_classes=classes)
    nn.init.zeros_(teacher.get_classifier().weight)  # a random head's gradients would spoil the features
    return teacher


def train(run: Run, teacher_name: str | None) -> dict[str, Scores]:
    splits, epochs = read_class_folders(run.data, run.seed), run.epochs or EPOCHS
    run.begin((path for path, _ in splits.train), labels=splits.labels, epochs=epochs, teacher=teacher_name)
    classes = len(splits.labels)
    sets = Pictures(splits.train, INPUT_SIZE, augment=True), Pictures(splits.validation, INPUT_SIZE, augment=False)

    teacher = pretrained_teacher(teacher_name, classes) if teacher_name else None
    if teacher is not None:
        learner = Classifier(teacher, classes, "adamw", TEACHER_RATE)
        run.fit("teacher", learner, *sets, min(epochs, TEACHER_EPOCHS), BATCH)
    model = weather_net(classes)
    run.fit("student", Classifier(model, classes, "muon", STUDENT_RATE, teacher), *sets, epochs, BATCH)

    trained = Trained("weather", model, (INPUT_SIZE, INPUT_SIZE), IMAGENET, splits.labels)
    calibration = sorted(path for path, _ in splits.train)
    return finish(
        run,
        trained,
        calibration,
        cases_of(splits, lambda sample: Case(*sample)),
        partial(Classifier, classes=classes),
        sets,
        BATCH,
    )
