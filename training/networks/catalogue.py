"""The networks that the benchmarks and the regression run, with random weights."""

from collections.abc import Callable
from functools import partial

import numpy as np
import timm
import torch
from torch import nn
from torchvision import models

from zynnia.training.networks.semd import SEMD
from zynnia.training.networks.unet_light import UNetLight
from zynnia.training.networks.weather_net import weather_net
from zynnia.training.networks.yolo import yolov4_cf, yolov4_tiny

# Each with its usual input size.
NETWORKS: dict[str, tuple[Callable[[], nn.Module], int]] = {
    "weather-net": (weather_net, 128),
    "unet-light": (UNetLight, 128),
    "yolov4-tiny": (yolov4_tiny, 320),
    "yolov4-cf": (yolov4_cf, 320),
    "semd": (SEMD, 512),
}


def find(name: str) -> tuple[Callable[[], nn.Module], int]:
    """One of ours, else torchvision's, else timm's."""
    if name in NETWORKS:
        return NETWORKS[name]
    if name in models.list_models(models.segmentation):
        return partial(models.get_model, name, weights_backbone=None), 224
    if name in models.list_models():
        return partial(models.get_model, name), 224
    config = timm.get_pretrained_cfg(name)
    return partial(timm.create_model, name), config.input_size[-1] if config else 224


@torch.no_grad()
def random_network(name: str, size: int | None = None, seed: int = 0) -> tuple[nn.Module, np.ndarray]:
    """A network and two inputs for it. Its batch norms are fitted to those, so that no layer is dead."""
    torch.manual_seed(seed)
    make, usual = find(name)
    network, samples = make().eval(), torch.randn(2, 3, size or usual, size or usual)
    samples[1] *= 0.5
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
            nn.init.ones_(layer.weight)
            layer.train()
    network(samples)
    return network.eval(), samples.numpy()
