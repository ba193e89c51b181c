"""The one training loop. Lightning supplies resuming, GPUs and clusters."""

from __future__ import annotations

import hashlib
import json
import logging
import math
import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightning
from lightning.pytorch.callbacks import ModelCheckpoint, RichProgressBar
from lightning.pytorch.loggers import CSVLogger
from torch.utils.data import DataLoader, Dataset

from zynnia.files import claim_folder
from zynnia.training.learners.learner import Learner

STEPS_BETWEEN_CHECKS = 40  # at least: a tiny set's epochs are shorter than saving a checkpoint


def digest_of(files: Iterable[Path], root: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(set(files)):
        digest.update(bytes(path.relative_to(root)) + path.read_bytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Run:
    """What every recipe is told."""

    data: Path
    out: Path
    epochs: int | None = None  # None leaves it to the recipe
    tuning_epochs: int = 0
    seed: int = 0
    workers: int = 0

    def begin(self, files: Iterable[Path] = (), **settings: Any) -> None:
        """Claims the folder and seeds everything. A run on other files must not be resumed as if it were this one."""
        settings |= {"data": digest_of(files, self.data), "seed": self.seed}
        claim_folder(self.out, json.loads(json.dumps(settings)))
        lightning.seed_everything(self.seed, workers=True, verbose=False)

    def epochs_for(self, pictures: int, views: int, least: int) -> int:
        """Unless the user chose: enough to show the network so many views, however small the set."""
        return self.epochs or max(least, math.ceil(views / pictures))

    def fit(
        self, stage: str, learner: Learner, train: Dataset[Any], validation: Dataset[Any], epochs: int, batch: int
    ) -> None:
        """Trains to the given epoch, going on from the stage's checkpoint if there is one."""
        if not epochs:
            return
        checkpoint = self.out / stage / "last.ckpt"
        logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
        warnings.filterwarnings("ignore", module="lightning")  # tips about its own settings
        count = len(train)  # type: ignore[arg-type]
        options: dict[str, Any] = {"num_workers": self.workers, "collate_fn": learner.collate}
        # Batch norm fails on a last batch of one.
        batches = DataLoader(train, batch, shuffle=True, drop_last=count > batch and count % batch == 1, **options)
        most = math.ceil(STEPS_BETWEEN_CHECKS / len(batches))
        interval = next(every for every in range(most, 0, -1) if epochs % every == 0)  # so that the last one is saved
        saving = ModelCheckpoint(
            checkpoint.parent, checkpoint.stem, every_n_epochs=interval, enable_version_counter=False
        )
        bars = [RichProgressBar(console_kwargs={"stderr": True})] if sys.stderr.isatty() else []
        trainer = lightning.Trainer(
            max_epochs=epochs,
            check_val_every_n_epoch=interval,
            num_sanity_val_steps=0,
            logger=CSVLogger(checkpoint.parent, name="log"),
            callbacks=[saving, *bars, FreshDraws(self.seed)],
            enable_progress_bar=bool(bars),
            enable_model_summary=False,
            log_every_n_steps=1,
        )
        resumed = checkpoint if checkpoint.exists() else None
        trainer.fit(learner, batches, DataLoader(validation, batch, **options), ckpt_path=resumed)
        learner.cpu().eval()


@dataclass
class FreshDraws(lightning.Callback):
    """Without it, a resumed run would draw the first epoch's crops again."""

    seed: int

    def on_train_epoch_start(self, trainer: lightning.Trainer, _: lightning.LightningModule) -> None:
        lightning.seed_everything(hash((self.seed, trainer.current_epoch)) % 2**32, workers=True, verbose=False)
