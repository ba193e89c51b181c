"""A folder of generated pictures: rgb/NAME.png, depth/NAME.tif, top/NAME.png and camera/NAME.json."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from zynnia.files import claim_folder, replacing
from zynnia.forest import blender, shots
from zynnia.forest.stand import Stand
from zynnia.pictures import read_picture
from zynnia.streams.recording import Recording


@dataclass(frozen=True)
class Settings:
    """All that decides what a picture of a given name shows."""

    seed: int
    size: tuple[int, int]
    samples: int
    scenarios: tuple[str, ...]  # forests take them in turn
    views: tuple[str, ...]  # stills take them in turn, and so do flights
    flight: bool


def planned(settings: Settings, forest: int, count: int) -> tuple[Stand, dict[str, shots.Shot]]:
    """A forest and its shots by name. Asking for more of them leaves the first ones as they were."""
    rng = np.random.default_rng([settings.seed, forest])
    scenario, views = settings.scenarios[forest % len(settings.scenarios)], settings.views
    stand = Stand(rng, scenario)
    if settings.flight:
        views = (views[forest // len(settings.scenarios) % len(views)],)
        taken = shots.flight(rng, stand, views[0], count)
    else:
        taken = [shots.still(rng, stand, views[n % len(views)]) for n in range(count)]
    return stand, {f"{forest:03}-{scenario}-{n:05}-{views[n % len(views)]}": shot for n, shot in enumerate(taken)}


def write_shot(folder: Path, name: str, stand: Stand, shot: shots.Shot, linear: np.ndarray, depth: np.ndarray) -> None:
    with replacing(folder / "camera" / f"{name}.json") as file:
        file.write(json.dumps({**asdict(shot), "field_of_view": shots.FIELD_OF_VIEW}).encode())
    with replacing(folder / "depth" / f"{name}.tif") as file:
        Image.fromarray(depth).save(file, "TIFF")
    with replacing(folder / "top" / f"{name}.png") as file:
        Image.fromarray(shots.top_layer(shots.heights_above_ground(stand, shot, depth))).save(file, "PNG")
    with replacing(folder / "rgb" / f"{name}.png") as file:  # last, since it marks the shot as done
        Image.fromarray(blender.developed(linear, shot.light.exposure)).save(file, "PNG", compress_level=1)


def write_video(path: Path, frames: list[Path], size: tuple[int, int]) -> None:
    recording = Recording(path, size, shots.FRAME_RATE)
    for number, frame in enumerate(frames):
        recording.add(read_picture(frame), number / shots.FRAME_RATE)
    recording.close()


def generate(
    folder: Path, settings: Settings, forests: int, count: int, program: str = "blender", threads: int = 0
) -> Iterator[Path]:
    """Renders `count` shots of each forest, but for those that the folder has. Gives every picture's path."""
    program = blender.find_blender(program)
    claim_folder(folder, json.loads(json.dumps(asdict(settings))))
    for forest in range(forests):
        stand, plan = planned(settings, forest, count)
        paths = {name: folder / "rgb" / f"{name}.png" for name in plan}
        missing = {name: shot for name, shot in plan.items() if not paths[name].exists()}
        yield from (path for name, path in paths.items() if name not in missing)
        if missing:
            rendered = blender.render(program, stand, list(missing.values()), settings.size, settings.samples, threads)
            for (name, shot), passes in zip(missing.items(), rendered, strict=True):
                write_shot(folder, name, stand, shot, *passes)
                yield paths[name]
        if settings.flight:
            write_video(folder / f"flight-{forest:03}.mp4", list(paths.values()), settings.size)
