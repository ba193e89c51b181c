"""The zynnia command. Each verb has a module here, which imports the heavy parts only when it runs."""

import os
import signal
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Annotated

import typer

from zynnia.errors import Error, needing_extra

VERBS = ("run", "view", "serve", "compile", "inspect", "eval", "selftest", "forest", "compare-depth", "train")
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports those signals

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for name in VERBS:
    verb = import_module(f"{__name__}.{name.replace('-', '_')}").command
    if isinstance(verb, typer.Typer):
        app.add_typer(verb, name=name, short_help=str(verb.info.help).splitlines()[0])
    else:
        app.command(name, short_help=verb.__doc__.splitlines()[0])(verb)  # or the list would cut it short


def print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"zynnia {version('zynnia')}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[bool, typer.Option("--version", callback=print_version, help="Show the release.")] = False,
) -> None:
    """Compile a CNN for the Zynnia engine, and run it.

    \b
    zynnia run weather photo.jpg --on sim
    zynnia compile model.onnx --calib photos/ -o net.zyn
    zynnia train crowns labelme/
    zynnia run --help

    Exit status: 0 done; 1 bad input, or a failed check; 2 a mistyped command; 130 interrupted; 141 output closed.
    """


def causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__context__


def main() -> None:
    # Both unwind the stack, which closes recordings, stops the engine and removes partial files.
    # SIGINT is named too, since a job that a script puts in the background starts with it ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        try:
            with needing_extra():
                app()
        finally:
            sys.stdout.flush()
    except BaseException as error:
        # Libraries turn both of these into an exit, or an error, of their own.
        if any(isinstance(cause, KeyboardInterrupt) for cause in causes(error)):
            sys.exit(INTERRUPTED)
        if isinstance(error, Error):
            sys.exit(f"zynnia: {error}")
        if isinstance(error.__context__ if isinstance(error, SystemExit) else error, BrokenPipeError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it ends
            sys.exit(PIPE_CLOSED)
        raise
