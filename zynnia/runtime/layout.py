"""Quantised tensors as the engine reads and writes them in memory."""

import numpy as np

from zynnia.hardware.devices import LANES
from zynnia.ir.graph import Shape
from zynnia.scheduler.lower import planes_for
from zynnia.scheduler.storage import pixel_bytes


def to_planes(values: np.ndarray, bits: int) -> np.ndarray:
    """The bytes of channels x height x width, as planes x height x width x 8."""
    channels, height, width = values.shape
    lanes = np.pad(values, [(0, -channels % LANES), (0, 0), (0, 0)]).reshape(-1, 1, LANES, height, width)
    if bits == 16:
        lanes = np.concatenate([lanes >> 8, lanes ^ 0x80], 1)
    return lanes.astype(np.uint8).reshape(-1, LANES, height, width).transpose(0, 2, 3, 1)


def from_planes(data: np.ndarray, shape: Shape, bits: int) -> np.ndarray:
    channels, height, width = shape
    planes = (planes_for(channels), bits // 8, height, width, LANES)
    digits = data[: int(np.prod(planes))].view(np.int8).reshape(planes).transpose(1, 0, 4, 2, 3)
    values = digits[0].astype(np.int16) if bits == 8 else (digits[0].astype(np.int16) << 8) + 128 + digits[1]
    return values.reshape(-1, height, width)[:channels]


def input_bytes(values: np.ndarray, bits: int) -> np.ndarray:
    """Inputs are unsigned, so that a picture's own bytes will do; up to eight channels are packed HWC."""
    shape = (values.shape[0], values.shape[1], values.shape[2])
    return (to_planes(values, bits)[..., : pixel_bytes(shape, bits)] ^ 0x80).ravel()
