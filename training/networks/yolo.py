"""YOLOv4-tiny, and YOLOv4-CF, which puts two cascade-fusion blocks in place of its three CSP blocks.

The paper's text does not give the CFBlock's widths. Here every branch keeps the block's width
and a 1x1 convolution widens the last map to 512, which gives the 23 MB that the paper reports.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from zynnia.training.networks.layers import conv_bn

ANCHORS_PER_SCALE = 3
OBJECTNESS_AT_FIRST = -4.0  # a logit: few cells hold an object
leaky = partial(conv_bn, slope=0.1)


class CSPBlock(nn.Module):
    """Gives twice its channels; the second half is the feature map that the neck may take."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.entry = leaky(width, width, 3)
        self.first, self.second = leaky(width // 2, width // 2, 3), leaky(width // 2, width // 2, 3)
        self.fuse = leaky(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.entry(x)
        first = self.first(x.chunk(2, 1)[1])
        return torch.cat([x, self.fuse(torch.cat([self.second(first), first], 1))], 1)


class CFBlock(nn.Module):
    """The paper's ablations: (I) has neither switch, and (II) is only separable."""

    def __init__(self, width: int, separable: bool, shuffle: bool) -> None:
        super().__init__()
        self.entry = leaky(width, width, 3)
        self.branches = nn.ModuleList(leaky(width, width, kernel) for kernel in (1, 3, 5))
        depthwise = [leaky(3 * width, 3 * width, 3, groups=3 * width)] if separable else []
        self.fuse = nn.Sequential(*depthwise, leaky(3 * width, width, 1))
        self.shuffle = shuffle

    def forward(self, x: Tensor) -> Tensor:
        x = self.entry(x)
        x = torch.cat([x, self.fuse(torch.cat([branch(x) for branch in self.branches], 1))], 1)
        return x.unflatten(1, (2, -1)).transpose(1, 2).flatten(1, 2) if self.shuffle else x


class Yolo(nn.Module):
    """Raw predictions at strides 32 and 16: for each anchor a box, an objectness and the classes."""

    def __init__(self, to_stride_16: nn.Module, to_stride_32: nn.Module, classes: int) -> None:
        super().__init__()
        predictions = ANCHORS_PER_SCALE * (5 + classes)
        self.fine = nn.Sequential(leaky(3, 32, 3, 2), leaky(32, 64, 3, 2), to_stride_16)
        self.coarse = nn.Sequential(to_stride_32, leaky(512, 512, 3), leaky(512, 256, 1))
        self.lateral = leaky(256, 128, 1)
        self.coarse_head = nn.Sequential(leaky(256, 512, 3), nn.Conv2d(512, predictions, 1))
        self.fine_head = nn.Sequential(leaky(384, 256, 3), nn.Conv2d(256, predictions, 1))
        for head in (self.coarse_head, self.fine_head):
            head.get_parameter("1.bias").data.view(ANCHORS_PER_SCALE, -1)[:, 4] = OBJECTNESS_AT_FIRST

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(x)
        coarse = self.coarse(fine)
        larger = functional.interpolate(self.lateral(coarse), scale_factor=2)
        return self.coarse_head(coarse), self.fine_head(torch.cat([larger, fine[:, -256:]], 1))


def yolov4_tiny(classes: int = 3) -> Yolo:
    fine = nn.Sequential(CSPBlock(64), nn.MaxPool2d(2), CSPBlock(128), nn.MaxPool2d(2), CSPBlock(256))
    return Yolo(fine, nn.MaxPool2d(2), classes)


def yolov4_cf(classes: int = 3, separable: bool = True, shuffle: bool = True) -> Yolo:
    block = partial(CFBlock, separable=separable, shuffle=shuffle)
    fine = nn.Sequential(block(64), nn.MaxPool2d(2), block(128), nn.MaxPool2d(2))
    return Yolo(fine, nn.Sequential(nn.MaxPool2d(2), leaky(256, 512, 1)), classes)


ARCHITECTURES: dict[str, Callable[[int], Yolo]] = {
    "cf": yolov4_cf,
    "cf-i": partial(yolov4_cf, separable=False, shuffle=False),
    "cf-ii": partial(yolov4_cf, shuffle=False),
    "tiny": yolov4_tiny,
}
