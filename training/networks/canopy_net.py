"""Canopy-Net: a residual U-Net, all of dense convolutions, which the engine runs best.

Leaves' size in the picture is the main sign of their distance, so the input is large and the first layers are thin.
"""

from torch import Tensor, nn
from torch.nn import functional

from zynnia.training.networks.layers import conv_bn

INPUT_SIZE, OUTPUT_STRIDE = (320, 576), 4
USUAL_LOG_DEPTH = 2.6


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.convs = nn.Sequential(conv_bn(width, width, 3), conv_bn(width, width, 3)[:2])

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x + self.convs(x))


def down(inputs: int, width: int, blocks: int) -> nn.Module:
    return nn.Sequential(conv_bn(inputs, width, 3, 2), *(Residual(width) for _ in range(blocks)))


class Up(nn.Module):
    def __init__(self, coarse: int, fine: int, width: int) -> None:
        super().__init__()
        self.coarse, self.fine = conv_bn(coarse, width, 1), conv_bn(fine, width, 1)
        self.merge = conv_bn(width, width, 3)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.merge(self.fine(skip) + functional.interpolate(self.coarse(x), skip.shape[2:], mode="bilinear"))


class CanopyNet(nn.Module):
    """The natural logarithm of depth in metres. In 8 bits, its steps are equal ratios."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(conv_bn(3, 16, 3, 2), conv_bn(16, 32, 3, 2), conv_bn(32, 32, 3))
        self.down = nn.ModuleList([down(32, 64, 1), down(64, 128, 2), down(128, 160, 1), down(160, 160, 1)])
        self.up = nn.ModuleList([Up(160, 160, 128), Up(128, 128, 128), Up(128, 64, 64), Up(64, 32, 32)])
        self.head = nn.Conv2d(32, 1, 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, x: Tensor) -> Tensor:
        skips = [self.stem(x)]
        for level in self.down:
            skips.append(level(skips[-1]))
        x = skips.pop()
        for level in self.up:
            x = level(x, skips.pop())
        return self.head(x).float() + USUAL_LOG_DEPTH  # added outside bfloat16, whose steps would be coarse there
