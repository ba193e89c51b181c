"""Trees as coloured quadrilaterals, in metres. A tree's top is at the origin, and its trunk runs far down."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

UP = np.array([0.0, 0.0, 1.0])
TRUNK_LENGTH = 50.0  # the ground hides what is not needed, so one mesh serves trees of any height
LEAF_LAYERS = 3.2  # leaf area over the crown's ground area
LEAVES_ON_A_TWIG, SHADE_BLADES = 14, 48
GREENS = np.array([(0.07, 0.16, 0.025), (0.13, 0.2, 0.03), (0.045, 0.12, 0.04), (0.17, 0.2, 0.04), (0.08, 0.15, 0.07)])
FLUSHES = np.array([(0.3, 0.27, 0.04), (0.25, 0.12, 0.04), (0.25, 0.32, 0.1)])
BARKS = np.array([(0.09, 0.06, 0.04), (0.3, 0.27, 0.22)])


@dataclass(frozen=True)
class Mesh:
    quads: np.ndarray  # (n, 4, 3)
    colours: np.ndarray  # (n, 3), linear


def joined(parts: list[Mesh]) -> Mesh:
    quads = np.concatenate([part.quads for part in parts])
    return Mesh(quads - UP * quads[..., 2].max(), np.concatenate([part.colours for part in parts]))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def blend(rng: Generator, palette: np.ndarray) -> np.ndarray:
    return rng.dirichlet(np.full(len(palette), 0.5)) @ palette


def limbs(starts: np.ndarray, ends: np.ndarray, thick: float, thin: float, colour: np.ndarray) -> Mesh:
    """Tapering six-sided tubes."""
    starts, ends = np.broadcast_arrays(np.atleast_2d(starts), np.atleast_2d(ends))
    along = unit(ends - starts)
    across = unit(np.cross(along, (0.6, 0.8, 0.01)))
    angles = np.linspace(0, 2 * np.pi, 7)[:, None, None]
    ring = np.cos(angles) * across + np.sin(angles) * np.cross(along, across)
    low, high = starts + thick * ring, ends + thin * ring
    quads = np.stack([low[:-1], low[1:], high[1:], high[:-1]], 2).reshape(-1, 4, 3)
    return Mesh(quads, np.tile(colour, (len(quads), 1)))


def blades(bases: np.ndarray, along: np.ndarray, normals: np.ndarray, width: float, colours: np.ndarray) -> Mesh:
    """Kite-shaped leaves, each `width` times as wide as it is long."""
    side = unit(np.cross(normals, along)) * np.linalg.norm(along, axis=-1, keepdims=True) * width / 2
    widest = bases + 0.45 * along
    return Mesh(np.stack([bases, widest - side, bases + along, widest + side], -2).reshape(-1, 4, 3), colours)


def foliage(rng: Generator, boughs: np.ndarray, sizes: np.ndarray, radius: float) -> list[Mesh]:
    """Rosettes of leaves over the upper side of each bough, and darker ones in its shade."""
    length, width, green = rng.uniform(0.26, 0.34), rng.uniform(0.45, 0.65), blend(rng, GREENS)
    count = int(LEAF_LAYERS * np.pi * radius**2 / (length**2 * width / 2) / LEAVES_ON_A_TWIG)
    bough = rng.choice(len(boughs), count, p=sizes**2 / (sizes**2).sum())
    outward = unit(rng.normal(size=(count, 3)) + 0.5 * UP)
    outward[:, 2] = np.abs(outward[:, 2] + 0.2) - 0.2
    reach = 1.05 - 0.5 * rng.random(count) ** 1.5
    twigs = boughs[bough] + outward * (sizes[bough] * reach)[:, None] * (1, 1, 0.65)

    tints = green * rng.lognormal(0, 0.08, (len(boughs), 3))[bough] * (reach**1.2)[:, None]
    young = rng.random(count) < rng.choice([0.0, 0.03, 0.25], p=[0.5, 0.35, 0.15])
    tints[young] = (tints[young] + blend(rng, FLUSHES)) / 2

    shape = (count, LEAVES_ON_A_TWIG, 3)
    normals = unit((0.6 * outward + UP)[:, None] + rng.normal(0, 0.4, shape))
    along = unit(np.cross(normals, rng.normal(size=shape))) * length * rng.uniform(0.8, 1.2, (*shape[:2], 1))
    bases = twigs[:, None] + 0.1 * along + rng.normal(0, 0.1, shape)
    colours = tints[:, None] * rng.lognormal(0, 0.15, (*shape[:2], 1))
    leaves = blades(bases, along, normals, width, colours.reshape(-1, 3))
    return [leaves, shade(rng, boughs, sizes, green), limbs(boughs[bough[::12]], twigs[::12], 0.035, 0.012, green / 2)]


def shade(rng: Generator, boughs: np.ndarray, sizes: np.ndarray, green: np.ndarray) -> Mesh:
    """A few large dark blades stand for the many leaves inside a bough, which are only glimpsed."""
    shape = (len(boughs), SHADE_BLADES, 3)
    normals = unit(UP + rng.normal(0, 0.25, shape))
    along = unit(np.cross(normals, rng.normal(size=shape))) * 0.5 * sizes[:, None, None]
    bases = (
        boughs[:, None]
        + (rng.uniform(-1, 1, shape) * (0.42, 0.42, 0.12) - 0.1 * UP) * sizes[:, None, None]
        + 0.15 * along
    )
    return blades(bases, along, normals, 0.7, 0.3 * green * rng.lognormal(0, 0.3, (shape[0] * shape[1], 1)))


def broadleaf(rng: Generator, radius: float) -> Mesh:
    """Boughs on a dome, anything from a flat umbrella to a ball."""
    count, height = int(6 + radius**2 * rng.uniform(0.9, 1.4)), radius * rng.uniform(0.35, 0.8)
    spread = np.sqrt(np.arange(count) / count)
    angle = np.arange(count) * np.pi * (3 - np.sqrt(5)) + rng.normal(0, 0.2, count)
    outline = 1 + 0.15 * np.sin(2 * angle + rng.uniform(0, 7)) + 0.12 * np.sin(3 * angle + rng.uniform(0, 7))
    sizes = radius * 1.4 / np.sqrt(count) * rng.uniform(0.8, 1.25, count)
    distance = spread * outline * (radius - 0.6 * sizes)
    rise = height * np.sqrt(1 - 0.9 * spread**2) + rng.normal(0, 0.06 * radius, count)
    boughs = np.stack([distance * np.cos(angle), distance * np.sin(angle), rise], 1)

    bark, girth, fork = blend(rng, BARKS), 0.07 * radius, -0.6 * radius * UP
    elbows = (boughs + fork) * (0.6, 0.6, 0.45) + rng.normal(0, 0.04 * radius, boughs.shape)
    wood = [
        limbs(-TRUNK_LENGTH * UP, fork, 1.6 * girth, girth, bark),
        limbs(fork, elbows, 0.45 * girth, 0.25 * girth, bark),
        limbs(elbows, boughs, 0.25 * girth, 0.03, bark),
    ]
    return joined([*wood, *foliage(rng, boughs, sizes, radius)])


def spire(rng: Generator, radius: float) -> Mesh:
    """Whorls of boughs on a cone."""
    count = int(10 + 2 * radius**2)
    spread, angle = np.sqrt(np.arange(count) / count), np.arange(count) * 2.4 + rng.normal(0, 0.3, count)
    boughs = spread[:, None] * radius * np.stack([0.8 * np.cos(angle), 0.8 * np.sin(angle), np.full(count, -1.3)], 1)
    sizes, bark = radius * (0.14 + 0.14 * spread) * rng.uniform(0.8, 1.2, count), blend(rng, BARKS)
    wood = [
        limbs(-TRUNK_LENGTH * UP, 0 * UP, 0.15 * radius, 0.04, bark),
        limbs((boughs - UP) * UP, boughs, 0.07, 0.03, bark),
    ]
    return joined([*wood, *foliage(rng, boughs, sizes, radius)])


def palm(rng: Generator, radius: float) -> Mesh:
    """Arching fronds with a row of leaflets on each side."""
    count = int(rng.integers(18, 26))
    angle, lift = np.arange(count) * 2.4, rng.uniform(0.2, 1.3, (count, 1, 1))
    heading = np.stack([np.cos(angle), np.sin(angle), np.zeros(count)], 1)[:, None]
    run = np.linspace(0.12, 1, int(12 * radius))[:, None]
    ribs = radius * (heading * run * (1.1 - 0.3 * lift) + UP * (lift * run - 0.75 * run**2))
    green, parts = blend(rng, GREENS), [limbs(-TRUNK_LENGTH * UP, 0 * UP, 0.2, 0.12, blend(rng, BARKS))]
    for side in (-1, 1):
        along = unit(side * np.cross(heading, UP) + 0.6 * heading - 0.3 * UP + rng.normal(0, 0.08, ribs.shape))
        tints = np.repeat(green * rng.lognormal(0, 0.15, (count, 1)), len(run), 0)
        parts.append(blades(ribs, along * 0.22 * radius * np.sin(2.7 * run + 0.2), UP, 0.17, tints))
    return joined(parts)
