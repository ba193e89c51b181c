"""The zynnia command. Each module here is one verb, and imports the heavy parts only when it runs."""

import pkgutil
import sys
from importlib import import_module

import typer

from zynnia.errors import Error

app = typer.Typer(
    help="Compile a CNN for the Zynnia engine, and run it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in pkgutil.iter_modules(__path__):
    name, verb = module.name.replace("_", "-"), import_module(f"{__name__}.{module.name}").command
    if isinstance(verb, typer.Typer):
        app.add_typer(verb, name=name)
    else:
        app.command(name)(verb)


def main() -> None:
    try:
        app()
    except Error as error:
        sys.exit(f"zynnia: {error}")
