"""A depth map, and the clusters of its top layer."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from PIL import Image

from zynnia.tasks.depth import depth_picture
from zynnia.tasks.drawing import BLACK, draw_tag, tag_height, text_size
from zynnia.tasks.findings.base import OVERLAY, Finding, Writer

if TYPE_CHECKING:
    from zynnia.tasks.clusters import Clusters


@dataclass(eq=False)
class TopLayer(Finding):
    depth: np.ndarray  # over the whole picture, at the size of the network's output
    clusters: Clusters  # at the picture's size

    ENDINGS: ClassVar = {"depth": ".depth.npy", "mask": ".mask.png", "depth_picture": ".depth.png", "overlay": OVERLAY}

    @property
    def mask(self) -> np.ndarray:
        """For each pixel its cluster's rank, or 0."""
        ranks = self.clusters.ranks
        return ranks.astype(np.min_scalar_type(ranks.max()))

    def record(self) -> dict[str, Any]:
        return {"clusters": [asdict(cluster) for cluster in self.clusters.clusters]}

    def caption(self) -> str:
        count = len(self.clusters.clusters)
        return f"{count} cluster{'s' * (count != 1)}, covering {(self.clusters.ranks > 0).mean():.1%}"

    def draw(self, picture: Image.Image) -> None:
        picture.paste(self.clusters.overlay(picture))
        size = text_size(picture)
        for cluster in self.clusters.clusters:
            x, y = cluster.centre
            draw_tag(picture, (x - size / 2, y - tag_height(size) / 2), str(cluster.rank), BLACK, size)

    def depth_picture(self) -> Image.Image:
        return depth_picture(self.depth).resize(self.picture.size, Image.Resampling.BILINEAR)

    def views(self) -> dict[str, Image.Image]:
        return {"depth": self.depth_picture(), "mask": self.clusters.picture()} | super().views()

    def writers(self, brief: bool) -> dict[str, Writer]:
        writers: dict[str, Writer] = {
            "depth": lambda file: np.save(file, self.depth),
            "mask": lambda file: Image.fromarray(self.mask).save(file, "PNG"),
        }
        if not brief:
            writers["depth_picture"] = lambda file: self.depth_picture().save(file, "PNG", compress_level=1)
        return writers | super().writers(brief)
