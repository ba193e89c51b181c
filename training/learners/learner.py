"""What every task's training shares: the optimiser, its schedule and the number format."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import lightning
import torch
from timm.optim import create_optimizer_v2
from torch import Tensor, nn
from torch.utils.data import default_collate

WEIGHT_DECAY = 0.05


def half_precision(device: torch.device, wanted: bool = True) -> torch.autocast:
    """bfloat16 where the processor has it; emulated, it is far slower than float32."""
    native = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and native)


class Learner(lightning.LightningModule):
    """A subclass gives `loss` and `validation_step`."""

    def __init__(self, network: nn.Module, optimiser: str, rate: float, half: bool = False) -> None:
        super().__init__()
        self.network, self.optimiser, self.rate, self.half_floats = network, optimiser, rate, half
        self.rates: list[tuple[nn.Module, float]] = []
        network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]

    def with_rate(self, part: nn.Module, rate: float) -> Learner:
        """Another rate for a pretrained part. Zero freezes its weights."""
        self.rates.append((part.requires_grad_(rate > 0), rate))
        return self

    @staticmethod
    def collate(items: Sequence[Any]) -> Any:
        return default_collate(list(items))

    def forward(self, pictures: Tensor) -> Any:
        with half_precision(self.device, self.half_floats):
            outputs = self.network(pictures.contiguous(memory_format=torch.channels_last))
        return outputs.float() if isinstance(outputs, Tensor) else [output.float() for output in outputs]

    def loss(self, pictures: Tensor, targets: Any) -> Tensor:
        raise NotImplementedError

    def training_step(self, batch: tuple[Tensor, Any]) -> Tensor:
        loss = self.loss(*batch)
        self.log("loss", loss, on_step=False, on_epoch=True, prog_bar=True, batch_size=len(batch[0]))
        return loss

    def configure_optimizers(self) -> Any:
        rates = {parameter: rate for part, rate in self.rates for parameter in part.parameters()}
        groups: dict[tuple[float, float], list[nn.Parameter]] = {}
        for parameter in self.parameters():
            if parameter.requires_grad:
                rate = rates.get(parameter, self.rate)
                groups.setdefault((rate, WEIGHT_DECAY * (parameter.ndim > 1)), []).append(parameter)
        settings = [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()]
        optimiser = create_optimizer_v2(settings, self.optimiser, self.rate)
        steps, peaks = int(self.trainer.estimated_stepping_batches) + 1, [rate for rate, _ in groups]
        warm_up = max(0.1, 1.5 / steps)  # OneCycleLR divides by zero if it lasts exactly one step
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, peaks, steps, pct_start=warm_up, cycle_momentum=False)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
