"""Building blocks that the networks share."""

import logging
from typing import Any

import timm
from torch import nn

from zynnia.errors import InputError


def backbone(name: str, pretrained: bool, instead: str = "--no-pretrained", **options: Any) -> Any:
    """A timm model. `instead` is how the user trains without its weights."""
    logging.getLogger("timm").setLevel(logging.ERROR)  # it warns of the classifier's weights, which go unused
    try:
        return timm.create_model(name, pretrained, **options)
    except Exception as error:  # timm passes on whatever the hub's client raises
        raise InputError(f"cannot get {name} ({error}). Train without it: {instead}") from error


def conv_bn(
    inputs: int,
    outputs: int,
    kernel: int,
    stride: int = 1,
    groups: int = 1,
    dilation: int = 1,
    slope: float = 0.0,
) -> nn.Sequential:
    """Convolution, batch norm and ReLU; with a slope, LeakyReLU."""
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2 * dilation, dilation, groups, bias=False)
    activation = nn.LeakyReLU(slope, inplace=True) if slope else nn.ReLU(inplace=True)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), activation)
