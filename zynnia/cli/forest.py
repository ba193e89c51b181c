"""zynnia forest"""

import json
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from zynnia.cli.options import Json


class Scenario(str, Enum):
    all = "all"
    continuous = "continuous"
    gaps = "gaps"
    irregular = "irregular"


class View(str, Enum):
    both = "both"
    down = "down"
    oblique = "oblique"


def command(
    out: Annotated[Path, typer.Argument(help="The folder for the pictures.")],
    forests: Annotated[int, typer.Option(min=1, help="How many forests to grow.")] = 3,
    pictures: Annotated[int, typer.Option(min=1, max=99_999, help="Stills, or frames of a flight, in each.")] = 6,
    flight: Annotated[bool, typer.Option("--flight", help="Fly over each, and write a 30 frames/s video too.")] = False,
    scenario: Scenario = Scenario.all,
    view: Annotated[View, typer.Option(help="Straight down, at 45 degrees, or both at two to one.")] = View.both,
    width: Annotated[int, typer.Option(min=16, max=7680)] = 640,
    height: Annotated[int, typer.Option(min=16, max=4320)] = 360,
    samples: Annotated[int, typer.Option(min=1, max=4096, help="Rays for each pixel; more give less grain.")] = 4,
    seed: Annotated[int, typer.Option(min=0, help="Different seeds share no forest.")] = 0,
    blender: Annotated[str, typer.Option(help="Blender's program.")] = "blender",
    threads: Annotated[int, typer.Option(min=0, max=1024, help="For Blender; 0 takes every core.")] = 0,
    as_json: Json = False,
) -> None:
    """Render forests from a drone, with true depth and top-layer masks. Run it again to resume.

    zynnia forest forests/ --forests 6 --pictures 20
    """
    from zynnia.forest.folder import Settings, generate
    from zynnia.forest.stand import SCENARIOS
    from zynnia.progress import tracked

    scenarios = SCENARIOS if scenario is Scenario.all else (scenario.value,)
    views = ("down", "down", "oblique") if view is View.both else (view.value,)
    settings = Settings(seed, (width, height), samples, scenarios, views, flight)
    paths = generate(out, settings, forests, pictures, blender, threads)
    made = [str(path) for path in tracked(paths, "Rendering", forests * pictures)]
    print(json.dumps({"pictures": made}) if as_json else f"{len(made)} pictures are in {out / 'rgb'}")
