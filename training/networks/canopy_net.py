"""Canopy-Net: a small residual U-Net of dense 3x3 convolutions, which the engine's array runs best."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from zynnia.training.networks.layers import conv_bn

INPUT_SIZE = (144, 256)
WIDTHS = (16, 48, 96, 128, 160)  # at strides 2 to 32
USUAL_LOG_DEPTH = 2.6


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.convs = nn.Sequential(conv_bn(width, width, 3), conv_bn(width, width, 3)[:2])

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x + self.convs(x))


class CanopyNet(nn.Module):
    """The natural logarithm of depth in metres, at half the input's size. In 8 bits, its steps are equal ratios."""

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(WIDTHS))
        self.stem = conv_bn(3, WIDTHS[0], 3, 2)
        self.down = nn.ModuleList(
            nn.Sequential(conv_bn(fine, coarse, 3, 2), Residual(coarse)) for fine, coarse in steps
        )
        self.narrow = nn.ModuleList(conv_bn(coarse, fine, 1) for fine, coarse in reversed(steps))
        self.merge = nn.ModuleList(conv_bn(fine, fine, 3) for fine, _ in reversed(steps))
        self.head = nn.Conv2d(WIDTHS[0], 1, 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, x: Tensor) -> Tensor:
        skips = [self.stem(x)]
        for level in self.down:
            skips.append(level(skips[-1]))
        x = skips.pop()
        for narrow, merge in zip(self.narrow, self.merge, strict=True):
            skip = skips.pop()
            x = merge(skip + functional.interpolate(narrow(x), skip.shape[2:], mode="bilinear"))
        return self.head(x).float() + USUAL_LOG_DEPTH  # added outside bfloat16, whose steps would be coarse there
