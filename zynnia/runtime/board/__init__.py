"""The driver's back ends for a Zynq board: under PYNQ, and under plain Linux."""

from functools import cache
from importlib.util import find_spec

from zynnia.errors import EngineError
from zynnia.runtime.board import kernel, linux, pynq
from zynnia.runtime.board.backend import Board
from zynnia.runtime.control import built_device, drain


@cache
def open_board() -> Board:
    """This process's one hold on the engine."""
    try:
        if uio := kernel.find_uio(linux.NAME):
            board = linux.connect(uio)
        elif uio := kernel.find_uio(pynq.INTERRUPT):
            if not find_spec("pynq"):
                raise EngineError(
                    "this is a PYNQ image, but this Python has no pynq package: "
                    "install and run Zynnia in root's login shell (sudo -i)"
                )
            board = pynq.connect(uio)
        else:
            raise EngineError(
                "there is no engine here: neither PYNQ nor Zynnia's device-tree overlay was found. "
                "From a PC, use --on sim or --on HOST:PORT. On a board, follow docs/boards.md, "
                "and check that /proc/cmdline has uio_pdrv_genirq.of_id=generic-uio"
            )
    except PermissionError as error:
        raise EngineError(f"no permission to use {error.filename}: run as root") from error
    except OSError as error:
        raise EngineError(f"cannot open the engine: {error}") from error
    built_device(board)  # before writing to what may be some other design
    if not drain(board):  # a killed process may have left frames running
        raise EngineError("the engine is busy and will not stop: restart the board")
    return board
