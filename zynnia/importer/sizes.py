"""Settles the input sizes that a model leaves open."""

from __future__ import annotations

from collections.abc import Sequence

import onnx
import torch

from zynnia.errors import InputError
from zynnia.importer.layout import looks_channels_last
from zynnia.importer.source import declared_shape


def shown(shape: Sequence[int]) -> str:
    return "x".join(str(size or "?") for size in shape)


def check_size(size: Sequence[int] | None) -> None:
    if size is not None and (not 1 <= len(size) <= 4 or min(size) < 1):
        raise InputError(f"the input size is a height and a width above zero, as in 224x224, not {tuple(size)}")


def lacks_batch(value: onnx.ValueInfoProto, samples: Sequence[int] | None) -> bool:
    """Whether the input's first axis is something else: it is a bare picture, or the samples have an axis more."""
    declared = declared_shape(value)
    if samples is None:
        return len(declared) == 3 and 3 in (declared[0], declared[2])
    return declared[:1] != (1,) and agrees(declared, samples[1:]) and tuple(samples[1:2]) != (1,)


def shape_for_pictures(value: onnx.ValueInfoProto, size: Sequence[int] | None) -> tuple[int, ...]:
    """One frame's shape. `size` is the height and width, or every dimension."""
    declared = (1, *declared_shape(value)[1:])
    wanted = declared if size is None else (*declared[: max(0, len(declared) - len(size))], *size)
    if size is not None and len(size) == 2 and looks_channels_last(declared):
        wanted = (1, *size, declared[3])
    if not all(wanted):
        example = "224x224" if len(declared) == 4 and (declared[1] or declared[3]) else "3x224x224"
        raise InputError(f"the input {value.name} is {shown(declared)}: give its size, as in --input-size {example}")
    if not agrees(declared, wanted):
        raise InputError(f"the input {value.name} is {shown(declared)}, so it cannot be {shown(size or ())}")
    return wanted


def shape_for_samples(value: onnx.ValueInfoProto, samples: Sequence[int]) -> tuple[int, ...]:
    """One frame's shape. Samples may be stacked with or without their own batch axis."""
    declared = (1, *declared_shape(value)[1:])
    for wanted in ((1, *samples[1:]), tuple(samples[1:])):
        if agrees(declared, wanted):
            return wanted
    raise InputError(
        f"the input {value.name} is {shown(declared)}, so its calibration samples should be "
        f"{'x'.join(['N', shown(declared[1:])])}, not {shown(samples)}"
    )


def agrees(declared: Sequence[int], wanted: Sequence[int]) -> bool:
    return len(declared) == len(wanted) and all(own in (0, other) for own, other in zip(declared, wanted, strict=True))


def module_shape(module: torch.nn.Module, size: Sequence[int] | None) -> tuple[int, ...]:
    size = size or getattr(module, "pretrained_cfg", {}).get("input_size")
    if size is None:
        raise InputError("a PyTorch model does not say how large its pictures are: pass input_size=(height, width)")
    first = next((layer for layer in module.modules() if isinstance(layer, torch.nn.Conv2d)), None)
    return (1, *(first.in_channels if first else 3, *size)[-3:])
