import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from zynnia.cli import main

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and models beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the real data in ../shared, which is not distributed")
    return SHARED


@pytest.fixture
def zynnia_command(monkeypatch, capsys):
    """Runs the command. Gives its output, or its error message if it is expected to fail."""

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["zynnia", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        assert bool(end.value.code) == fails, end.value.code
        printed = capsys.readouterr()
        return f"{end.value.code}{printed.err}" if fails else printed.out

    return run
