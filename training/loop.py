"""The one training loop. Lightning supplies resuming, GPUs and clusters."""

from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from torch.utils.data import DataLoader, Dataset

BATCH_SIZE = 64


def fast_inference(device: torch.device) -> torch.autocast:
    """bfloat16 where the processor has it; emulated, it is far slower than float32."""
    native = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def fit(
    task: lightning.LightningModule,
    train: Dataset[Any],
    validation: Dataset[Any],
    folder: Path,
    epochs: int,
    workers: int,
) -> None:
    """Trains to the given epoch, going on from the checkpoint in the folder if there is one."""
    checkpoint = folder / "last.ckpt"
    trainer = lightning.Trainer(
        max_epochs=epochs,
        logger=CSVLogger(folder, name="log"),
        callbacks=[ModelCheckpoint(folder, checkpoint.stem, enable_version_counter=False)],
        enable_model_summary=False,
        log_every_n_steps=1,
    )
    trainer.fit(
        task,
        DataLoader(train, BATCH_SIZE, shuffle=True, num_workers=workers),
        DataLoader(validation, BATCH_SIZE, num_workers=workers),
        ckpt_path=checkpoint if checkpoint.exists() else None,
    )
