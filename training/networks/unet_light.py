"""U-Net-Light: a VGG16 encoder at a quarter of its width, and a bilinear decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from zynnia.training.networks.layers import conv_bn

# Channels and convolutions at each size, from the largest down.
ENCODER = [(16, 2), (32, 2), (64, 3), (128, 3), (128, 3)]


def stage(inputs: int, outputs: int, depth: int) -> nn.Sequential:
    return nn.Sequential(*(conv_bn(outputs if n else inputs, outputs, 3) for n in range(depth)))


class UNetLight(nn.Module):
    """Class scores for every pixel of a picture whose sides are multiples of 16."""

    def __init__(self, classes: int = 3) -> None:
        super().__init__()
        widths = [width for width, _ in ENCODER]
        self.down = nn.ModuleList(stage(inputs, *level) for inputs, level in zip([3, *widths], ENCODER, strict=False))
        self.up = nn.ModuleList(stage(widths[n] + widths[n + 1], widths[n], 2) for n in reversed(range(4)))
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for level in self.down:
            skips.append(level(functional.max_pool2d(skips[-1], 2) if skips else x))
        x = skips.pop()
        for level in self.up:
            larger = functional.interpolate(x, scale_factor=2, mode="bilinear", align_corners=True)
            x = level(torch.cat([skips.pop(), larger], 1))
        return self.head(x)
