"""A depth map from a network's output, and a picture of it."""

from __future__ import annotations

import numpy as np
from PIL import Image

from zynnia.errors import InputError

FORMS = ("depth", "inverse", "log")
# No pixel is taken as farther than this many times the nearest: inverse depth is zero for the sky.
WIDEST_RATIO = 1000
NEAR_TO_FAR = [(252, 253, 191), (252, 137, 97), (183, 55, 121), (81, 18, 124), (0, 0, 4)]


def depth_map(output: np.ndarray, form: str = "depth") -> np.ndarray:
    """Positive distances as (h, w), from an output that holds depth, its inverse or its natural logarithm."""
    if form not in FORMS:
        raise InputError(f"a depth output's form is one of {', '.join(FORMS)}, not {form!r}")
    if output.ndim < 2 or output.size != output.shape[-2] * output.shape[-1]:
        raise InputError(f"a depth output has one channel, and this one's shape is {output.shape}")
    values = output.reshape(output.shape[-2:]).astype(np.float32)
    values = np.exp(values) if form == "log" else values
    if not np.isfinite(values).all():
        raise InputError("the depth output holds values that are not finite")
    values = values.clip(max(float(values.max()) / WIDEST_RATIO, 1e-20))
    return 1 / values if form == "inverse" else values


def depth_picture(depth: np.ndarray) -> Image.Image:
    """Near is bright. Pixels with no reading (zero or not finite, as depth cameras give them) are black."""
    known = np.isfinite(depth) & (depth > 0)
    levels = np.full(depth.shape, 255, np.uint8)
    if known.any():
        logs = np.log(depth[known].astype(np.float32))
        near, far = np.percentile(logs, [1, 99])
        levels[known] = ((logs - near) / max(far - near, 1e-6)).clip(0, 1) * 240
    stops = np.linspace(0, 255, len(NEAR_TO_FAR))
    palette = np.stack([np.interp(range(256), stops, channel) for channel in zip(*NEAR_TO_FAR, strict=True)], 1)
    return Image.fromarray(palette.astype(np.uint8)[levels])
