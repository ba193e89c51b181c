import pytest

from tests.board.conftest import frames, weather  # noqa: F401
from tests.serving.harness import Server


@pytest.fixture(scope="session")
def server():
    with Server("weather", "--on", "golden") as server:
        yield server
