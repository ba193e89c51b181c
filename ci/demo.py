"""Runs Weather-Net on the simulated RTL: on $IMAGE, or on outdoor photos that scikit-image and scikit-learn ship."""

import os
import sys
from importlib.resources import files
from pathlib import Path

from zynnia.cli import main

PHOTOS = [
    ("sklearn.datasets", "images/china.jpg"),
    ("skimage", "data/rocket.jpg"),
    ("skimage", "data/camera.png"),
]

if __name__ == "__main__":
    chosen = os.environ.get("IMAGE")
    pictures = [str(Path(chosen).expanduser())] if chosen else [os.path.relpath(str(files(p) / n)) for p, n in PHOTOS]
    sys.argv[1:] = ["run", "--on", "sim", "--check", "--", "weather", *pictures]
    main()
