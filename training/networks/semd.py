"""SEMD: DeepLabV3+ on MobileNetV2, with squeeze-and-excitation and an extra 3x3x512 convolution.

The atrous branches are separable, as in DeepLabV3+ itself; dense ones on 512 channels would make
the network half as large again as the paper's 22 MB.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import SqueezeExcitation

from zynnia.training.networks.layers import backbone, conv_bn

BACKBONE = "mobilenetv2_100.ra_in1k"
RATES = (6, 12, 18)
WIDTH = 256


def resized(x: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(x, like.shape[2:], mode="bilinear", align_corners=True)


class AtrousPyramid(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        atrous = [
            nn.Sequential(conv_bn(inputs, inputs, 3, groups=inputs, dilation=rate), conv_bn(inputs, WIDTH, 1))
            for rate in RATES
        ]
        self.branches = nn.ModuleList([conv_bn(inputs, WIDTH, 1), *atrous])
        self.overall = nn.Sequential(nn.AdaptiveAvgPool2d(1), conv_bn(inputs, WIDTH, 1))
        self.project = conv_bn(WIDTH * (len(RATES) + 2), WIDTH, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.project(torch.cat([*(branch(x) for branch in self.branches), resized(self.overall(x), x)], 1))


class SEMD(nn.Module):
    """Class scores for every pixel, at any input size."""

    def __init__(self, classes: int = 2, excitation: bool = True, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone: Any = backbone(BACKBONE, pretrained, features_only=True, output_stride=16, out_indices=(1, 4))
        attention = [SqueezeExcitation(320, 320 // 4)] if excitation else []
        self.context = nn.Sequential(*attention, conv_bn(320, 512, 3), AtrousPyramid(512))
        self.detail = conv_bn(24, 48, 1)
        self.decoder = nn.Sequential(
            conv_bn(WIDTH + 48, WIDTH, 3), conv_bn(WIDTH, WIDTH, 3), nn.Conv2d(WIDTH, classes, 1)
        )

    def encode(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Fine features at a stride of 4, and context at 16."""
        fine, coarse = self.backbone(x)
        return fine, self.context(coarse)

    def decode(self, fine: Tensor, context: Tensor) -> Tensor:
        return self.decoder(torch.cat([context, self.detail(fine)], 1))

    def forward(self, x: Tensor) -> Tensor:
        fine, context = self.encode(x)
        return resized(self.decode(fine, resized(context, fine)), x)
