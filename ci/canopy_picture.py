"""Draws docs/pictures/canopy.jpg from a folder of zynnia forest: python -m ci.canopy_picture FOLDER"""

from pathlib import Path

import typer
from PIL import Image

import zynnia
from zynnia.tasks.depth import depth_picture
from zynnia.tasks.findings.top_layer import TopLayer
from zynnia.training.data.depth_folders import read_examples

PANEL, GAP, FORESTS = (384, 216), 4, 3


def main(folder: Path, out: Path = Path("docs/pictures/canopy.jpg")) -> None:
    network, (width, height) = zynnia.load("canopy"), (side + GAP for side in PANEL)
    firsts = [example for example in read_examples(folder) if "-00000-" in example.picture.name][:FORESTS]
    sheet = Image.new("RGB", (4 * width - GAP, len(firsts) * height - GAP), "white")
    for row, example in enumerate(firsts):
        found = network.analyse(example.picture)
        assert isinstance(found, TopLayer)
        views = found.picture, depth_picture(example.metres()), found.depth_picture(), found.overlay()
        for column, view in enumerate(views):
            sheet.paste(view.resize(PANEL, Image.Resampling.LANCZOS), (column * width, row * height))
    sheet.save(out, quality=80)


if __name__ == "__main__":
    typer.run(main)
