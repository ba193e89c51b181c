"""Canopy-Net: a U-Net on the first blocks of ResNet-18, all of dense convolutions, which the engine runs best."""

from typing import Any

import timm
from torch import Tensor, nn
from torch.nn import functional

from zynnia.training.networks.layers import conv_bn

BACKBONE = "resnet18.a1_in1k"
INPUT_SIZE = (144, 256)
USUAL_LOG_DEPTH = 2.6


class Down(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.entry = conv_bn(inputs, width, 3, 2)
        self.convs = nn.Sequential(conv_bn(width, width, 3), conv_bn(width, width, 3)[:2])

    def forward(self, x: Tensor) -> Tensor:
        x = self.entry(x)
        return functional.relu(x + self.convs(x))


class Up(nn.Module):
    def __init__(self, coarse: int, fine: int, width: int) -> None:
        super().__init__()
        self.coarse, self.fine = conv_bn(coarse, width, 1), conv_bn(fine, width, 1)
        self.merge = conv_bn(width, width, 3)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.merge(self.fine(skip) + functional.interpolate(self.coarse(x), skip.shape[2:], mode="bilinear"))


class CanopyNet(nn.Module):
    """The natural logarithm of depth in metres, at half the input's size. In 8 bits, its steps are equal ratios."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        resnet: Any = timm.create_model(BACKBONE, pretrained)
        self.stem = nn.Sequential(resnet.conv1, resnet.bn1, resnet.act1, resnet.maxpool)
        self.blocks = nn.ModuleList([resnet.layer1[0], resnet.layer2[0]])
        self.down = nn.ModuleList([Down(128, 128), Down(128, 160)])
        self.up = nn.ModuleList([Up(160, 128, 128), Up(128, 128, 64), Up(64, 64, 32)])
        self.head = nn.Conv2d(32, 1, 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, x: Tensor) -> Tensor:
        skips = [self.stem(x)]
        for level in [*self.blocks, *self.down]:
            skips.append(level(skips[-1]))
        x = skips.pop()
        for level in self.up:
            x = level(x, skips.pop())
        logs = self.head(x).float() + USUAL_LOG_DEPTH  # added outside bfloat16, whose steps would be coarse there
        return functional.interpolate(logs, scale_factor=2, mode="bilinear")
