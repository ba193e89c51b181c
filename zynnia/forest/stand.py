"""A stand: rolling ground, and three storeys of trees on it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from zynnia.forest.trees import Mesh, blend, broadleaf, palm, spire

SCENARIOS = ("continuous", "gaps", "irregular")
SOILS = np.array([(0.09, 0.055, 0.03), (0.2, 0.12, 0.06), (0.36, 0.3, 0.22)])
GRASS = np.array((0.08, 0.13, 0.03))


class Waves:
    """A smooth random field over the ground, with a deviation of one."""

    def __init__(self, rng: Generator, wavelength: float, count: int = 8) -> None:
        angle, pace = rng.uniform(0, 2 * np.pi, count), 2 * np.pi / wavelength * rng.uniform(0.6, 1.6, count)
        self.vectors, self.phases = pace * np.stack([np.cos(angle), np.sin(angle)]), rng.uniform(0, 2 * np.pi, count)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return np.sin(points[..., :2] @ self.vectors + self.phases).sum(-1) * np.sqrt(2 / len(self.phases))


@dataclass(frozen=True)
class Tree:
    mesh: int
    top: tuple[float, float, float]
    turn: float
    scale: float
    tint: tuple[float, float, float]


def scattered(rng: Generator, spacing: float, reach: float) -> np.ndarray:
    """Points of a shaken hexagonal grid, within a circle."""
    steps = np.arange(-1.2 * reach, 1.2 * reach, spacing)
    points = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2) @ np.array([(1, 0), (0.5, 0.866)])
    points += rng.normal(0, 0.17 * spacing, points.shape)
    return points[np.hypot(*points.T) < reach]


class Stand:
    def __init__(self, rng: Generator, scenario: str) -> None:
        self.hills, self.relief = Waves(rng, 150), rng.uniform(0.3, 2.0)
        self.meshes: list[Mesh] = []
        self.trees: list[Tree] = []
        self.soil = self._soil(rng)

        tallest, radius = rng.uniform(25, 35), rng.uniform(3.6, 5.2)
        places, openness = scattered(rng, 1.6 * radius, 130), Waves(rng, 30)
        shares = rng.uniform(0.85, 1.0, len(places))
        if scenario == "gaps":
            kept = openness(places) < rng.uniform(-0.2, 0.4)
            places, shares = places[kept], shares[kept]
        elif scenario == "irregular":
            shares = rng.uniform(0.4, 1.1, len(places))
        kinds = [*(broadleaf(rng, radius * rng.uniform(0.85, 1.15)) for _ in range(6)), spire(rng, 0.8 * radius)]
        self._plant(rng, kinds, places, tallest * shares)

        places = scattered(rng, rng.uniform(5, 7), 90)
        places = places[openness(places) < rng.uniform(0.8, 2)]
        kinds = [*(broadleaf(rng, rng.uniform(2, 3.2)) for _ in range(3)), spire(rng, 2.2), palm(rng, 3)]
        self._plant(rng, kinds, places, tallest * rng.uniform(0.22, 0.48, len(places)))

        places = scattered(rng, rng.uniform(3.2, 5), 70)
        kinds = [broadleaf(rng, 1.0), broadleaf(rng, 1.7), palm(rng, 1.6)]
        self._plant(rng, kinds, places, rng.uniform(1, 3.5, len(places)))

    def ground(self, points: np.ndarray) -> np.ndarray:
        """The ground's level under each point."""
        return self.relief * self.hills(points)

    def _plant(self, rng: Generator, kinds: list[Mesh], places: np.ndarray, heights: np.ndarray) -> None:
        for (x, y), top in zip(places, self.ground(places) + heights, strict=True):
            red, green, blue = rng.lognormal(0, 0.08, 3) * rng.lognormal(0, 0.18)
            mesh = len(self.meshes) + int(rng.integers(len(kinds)))
            self.trees.append(Tree(mesh, (x, y, top), rng.uniform(0, 7), rng.uniform(0.9, 1.1), (red, green, blue)))
        self.meshes += kinds

    def _soil(self, rng: Generator) -> Mesh:
        steps = 12 * np.sinh(np.linspace(-4.5, 4.5, 160))  # fine under the camera, and out to the horizon
        grid = np.stack(np.meshgrid(steps, steps, indexing="ij"), -1)
        grid = np.dstack([grid, self.ground(grid)])
        quads = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], 2).reshape(-1, 4, 3)
        grassy = (0.35 * Waves(rng, 12)(quads.mean(1)) + rng.uniform(0, 0.7)).clip(0, 1)[:, None]
        return Mesh(quads, grassy * GRASS + (1 - grassy) * blend(rng, SOILS))
