"""The time and peak memory of `zynnia run` on a made-up orthomosaic: python -m ci.mosaic_cost --help"""

import json
import os
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import rasterio
import torch
import typer
from rasterio.windows import Window
from scipy import ndimage

import zynnia
from ci.tool_times import run_zynnia
from zynnia.training.networks.catalogue import random_network

TILE, TRAINED_AT = 256, 0.2
PATTERN = 2048  # pixels, after which the trees repeat
CROWN_METRES, COVER = 1.6, 0.3  # the blur that makes blobs of a crown's size
GROUND_AND_CROWN = np.array([(150, 130, 110, 255), (50, 110, 40, 255)], np.uint8)


def write_mosaic(path: Path, side: int, pixel_size: float) -> None:
    noise = np.random.default_rng(0).standard_normal((PATTERN, PATTERN), np.float32)
    heights = ndimage.gaussian_filter(noise, CROWN_METRES / pixel_size, mode="wrap")
    pattern = GROUND_AND_CROWN[(heights > np.quantile(heights, 1 - COVER)).view(np.uint8)].transpose(2, 0, 1)
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(pixel_size, 0, 500_000, 0, -pixel_size, 5_620_000)}
    layout = {"dtype": "uint8", "tiled": True, "compress": "deflate", "zlevel": 1}
    with rasterio.open(path, "w", "GTiff", side, side, 4, **place, **layout) as dataset:
        for top in range(0, side, PATTERN):
            for left in range(0, side, PATTERN):
                part = pattern[:, : side - top, : side - left]
                dataset.write(part, window=Window(left, top, part.shape[2], part.shape[1]))


def model_named(name: str) -> torch.nn.Module:
    if name == "unet-light":
        return random_network(name)[0]
    greenness = torch.nn.Conv2d(3, 1, 1, bias=False)
    greenness.weight.data = torch.tensor([-4.0, 4, 0]).view(1, 3, 1, 1)
    return greenness


def children_seconds() -> float:
    return os.times().children_user + os.times().children_system


def main(
    network: Annotated[str, typer.Argument(help="stand-in (one layer), unet-light (random weights), or crowns.")],
    side: int = 20_000,
    pixel_size: float = TRAINED_AT,
) -> None:
    with tempfile.TemporaryDirectory() as name:
        write_mosaic(Path(name, "mosaic.tif"), side, pixel_size)
        if network in ("stand-in", "unet-light"):
            samples = np.random.default_rng(0).random((2, 3, TILE, TILE), np.float32)
            task = zynnia.Segment(tiled=True, pixel_size=TRAINED_AT)
            compiled = zynnia.compile(model_named(network), samples, precision=8, max_error=None, task=task)
            compiled.save(network := f"{name}/net.zyn")
        before = children_seconds()
        (line,), gigabytes = run_zynnia("run", network, "mosaic.tif", "--json", folder=Path(name))
        seconds, record = children_seconds() - before, json.loads(line)
        outlines = Path(name, record["outlines"]).read_bytes().count(b'"Feature"')
    print(f"{record['tiles']:,} tiles, {outlines:,} outlines, {seconds:.0f} CPU s, {gigabytes:.2f} GB")


if __name__ == "__main__":
    typer.run(main)
