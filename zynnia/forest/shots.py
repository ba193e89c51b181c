"""Where the camera is and how the light falls, and what the geometry says of each pixel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial.transform import Rotation

from zynnia.forest.stand import Stand

TILTS = {"down": 0.0, "oblique": np.pi / 4}
FIELD_OF_VIEW = np.pi / 2  # across the picture
CLEARANCE = (3.5, 9.0)  # metres above the highest treetop within NEARBY
NEARBY = 9.0
AIRSPACE = 40.0  # the camera stays this near the stand's centre
FRAME_RATE, SPEED = 30, 3.0
UPPER_STOREY = 2 / 3


@dataclass(frozen=True)
class Light:
    sun: tuple[float, float]  # radians from the zenith, and round it
    overcast: float  # 0 is a clear sky, and 1 hides the sun
    warmth: float
    exposure: float  # the picture's mean luminance


@dataclass(frozen=True)
class Shot:
    position: tuple[float, float, float]
    tilt: float  # radians up from straight down
    heading: float
    light: Light


def random_light(rng: Generator) -> Light:
    overcast = rng.uniform(0.6, 1) if rng.random() < 0.3 else rng.uniform(0, 0.3)
    return Light((rng.uniform(0.1, 1.05), rng.uniform(0, 7)), overcast, rng.uniform(-0.05, 0.2), rng.uniform(0.1, 0.22))


def treetop_level(stand: Stand, places: np.ndarray) -> np.ndarray:
    tops = np.array([tree.top for tree in stand.trees])
    return np.array([tops[np.hypot(*(tops[:, :2] - place).T) < NEARBY, 2].max() for place in places])


def still(rng: Generator, stand: Stand, view: str) -> Shot:
    """Within reach of a tall tree, as a drone that looks for leaves would be."""
    tops = np.array([tree.top for tree in stand.trees])
    tops = tops[np.hypot(*tops[:, :2].T) < AIRSPACE]
    heights = tops[:, 2] - stand.ground(tops)
    x, y = place = rng.choice(tops[heights > UPPER_STOREY * heights.max(), :2]) + rng.uniform(-6, 6, 2)
    z = treetop_level(stand, place[None])[0] + rng.uniform(*CLEARANCE)
    return Shot((x, y, z), TILTS[view], rng.uniform(0, 2 * np.pi), random_light(rng))


def flight(rng: Generator, stand: Stand, view: str, frames: int) -> list[Shot]:
    """Round a circle at a steady speed, rising smoothly over the tall trees."""
    radius, light, clearance = rng.uniform(0.6, 1) * AIRSPACE, random_light(rng), rng.uniform(*CLEARANCE)
    lap = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    levels = treetop_level(stand, radius * np.stack([np.cos(lap), np.sin(lap)], 1))
    levels = ndimage.uniform_filter1d(ndimage.maximum_filter1d(levels, 31, mode="wrap"), 31, mode="wrap")
    angles = rng.uniform(0, 2 * np.pi) + np.arange(frames) * SPEED / FRAME_RATE / radius
    heights = np.interp(angles, lap, levels, period=2 * np.pi) + clearance
    return [
        Shot((radius * np.cos(angle), radius * np.sin(angle), z), TILTS[view], angle, light)
        for angle, z in zip(angles, heights, strict=True)
    ]


def heights_above_ground(stand: Stand, shot: Shot, depth: np.ndarray) -> np.ndarray:
    """Of the surface that each pixel shows. Depth runs along the camera's axis."""
    rows, columns = depth.shape
    pitch = 2 * np.tan(FIELD_OF_VIEW / 2) / columns
    right, down = np.meshgrid(*((np.arange(side) + 0.5 - side / 2) * pitch for side in (columns, rows)))
    seen = np.stack([right, -down, -np.ones_like(down)], -1) * depth[..., None]
    points = seen @ Rotation.from_euler("xz", (shot.tilt, shot.heading)).as_matrix().T + shot.position
    return points[..., 2] - stand.ground(points)


def top_layer(heights: np.ndarray) -> np.ndarray:
    """The upper storey, as foresters draw it: above two thirds of the top height, here of what is in view."""
    return heights >= UPPER_STOREY * np.percentile(heights, 99)
