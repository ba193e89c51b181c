"""One frame as the page shows it. Nothing is drawn or encoded until a viewer asks, and then only once."""

from __future__ import annotations

import io
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from PIL import Image

from zynnia.errors import InputError
from zynnia.streams.channels import Shot
from zynnia.tasks.findings.base import Finding
from zynnia.viewer.lists import list_of

TITLES = {
    "camera": "Camera",
    "depth": "Estimated depth",
    "mask": "Masks",
    "camera_depth": "Camera's depth",
    "overlay": "Overlay",
}
QUALITY = 70

DepthReader = Callable[[], Image.Image]  # gives the camera's own depth in colour, or raises InputError


@dataclass(eq=False)
class DepthShot(Shot):
    """From a camera that also measures depth."""

    depth: DepthReader | None = None


@dataclass(eq=False)
class Scene:
    shot: Shot
    finding: Finding
    stamp: str = field(default_factory=lambda: secrets.token_hex(6))  # no restart repeats it
    notes: dict[str, str] = field(default_factory=dict)
    jpegs: dict[tuple[str, int], bytes] = field(default_factory=dict)

    @cached_property
    def views(self) -> dict[str, Image.Image]:
        views = {"camera": self.finding.picture} | self.finding.views()
        if isinstance(self.shot, DepthShot) and self.shot.depth:
            try:
                views["camera_depth"] = self.shot.depth()
            except InputError as error:
                views["camera_depth"] = Image.new("RGB", self.finding.picture.size)
                self.notes["camera_depth"] = str(error)
        return {name: views[name] for name in TITLES if name in views}

    def jpeg(self, view: str, side: int) -> bytes:
        """With no side longer than this."""
        if (view, side) not in self.jpegs:
            picture, file = self.views[view], io.BytesIO()
            width, height = (max(1, round(n * min(1, side / max(picture.size)))) for n in picture.size)
            picture.resize((width, height), Image.Resampling.BOX).save(file, "JPEG", quality=QUALITY)
            self.jpegs[view, side] = file.getvalue()
        return self.jpegs[view, side]

    def describe(self, large: str) -> dict[str, Any]:
        figures = {"Picture": "{} x {}".format(*self.finding.picture.size)}
        figures |= {} if self.shot.number is None else {"Frame": f"{self.shot.number:,}"}
        figures |= {} if self.finding.cycles is None else {"Engine cycles": f"{self.finding.cycles:,}"}
        large = large if large in self.views else "overlay"
        notes = ({large: "near is bright"} if large.endswith("depth") else {}) | self.notes
        panels = [
            {"view": view, "title": TITLES[view], "note": notes.get(view, ""), "large": view == large}
            for view in self.views
        ]
        about = {"stamp": self.stamp, "source": self.shot.name, "caption": self.finding.caption()}
        return about | {"figures": figures, "panels": panels} | list_of(self.finding)
