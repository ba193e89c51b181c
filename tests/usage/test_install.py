"""Installs as a user does, into a fresh environment of the system's own Python, and runs away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.streams.media import scene

ROOT = Path(__file__).resolve().parents[2]
OWN_TOOLS = Path(sys.executable).parent


def files_in(folder):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in folder.rglob("*")}


@pytest.fixture
def home(monkeypatch):
    """A folder with a space in its name, for everything. It is large, so it does not outlive the test."""
    with tempfile.TemporaryDirectory(prefix="my work ") as name:
        for variable in ("XDG_CACHE_HOME", "TMPDIR"):
            (folder := Path(name, variable.lower())).mkdir()
            monkeypatch.setenv(variable, str(folder))
        monkeypatch.delenv("PYTHONPATH", raising=False)
        monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # as if refused; root could write them despite the modes
        system = [entry for entry in os.get_exec_path() if Path(entry).resolve() != OWN_TOOLS.resolve()]
        monkeypatch.setenv("PATH", os.pathsep.join([*system, str(OWN_TOOLS)]))
        monkeypatch.chdir(name)
        yield Path(name)
        monkeypatch.undo()


@pytest.mark.long
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_two_first_runs_at_once_from_a_read_only_install(home, source):
    subprocess.run(["python3", "-m", "venv", venv := home / "my venv"], check=True)
    pip = [venv / "bin" / "python", "-m", "pip", "--quiet"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", ROOT], check=True)
        (package,) = home.glob("zynnia-*.whl")
    else:  # the last commit
        subprocess.run(["git", "clone", "--quiet", ROOT, clone := home / "my clone"], check=True)
        package = f"git+{clone.as_uri()}"
    for wanted in (f"torch=={version('torch').partition('+')[0]}", package):
        subprocess.run([*pip, "install", "--no-compile", wanted], check=True)
    shutil.rmtree(home / "my clone", ignore_errors=True)

    (installed,) = venv.glob("lib/*/site-packages/zynnia")
    tracked = subprocess.check_output(["git", "ls-files", "zynnia", "hdl", "golden", "training"], cwd=ROOT, text=True)
    assert not [name for name in tracked.splitlines() if not (installed / name.removeprefix("zynnia/")).exists()]
    subprocess.run(["chmod", "-R", "a-w", venv], check=True)
    before = files_in(venv)

    scene(0).save("photo.jpg")
    run = [venv / "bin" / "zynnia", "run"]
    first = [
        subprocess.Popen([*run, "weather", "photo.jpg", "--on", "sim", "--json"], stdout=subprocess.PIPE) for _ in "ab"
    ]
    one, other = (json.loads(process.communicate()[0]) for process in first)
    assert [process.returncode for process in first] == [0, 0] and one == other and one.pop("cycles") > 0
    assert json.loads(subprocess.check_output([*run, "weather", "photo.jpg", "--json"])) == one
    assert len(list(home.glob("xdg_cache_home/zynnia/*.so"))) == 1
    for network in {path.stem for path in installed.glob("networks/*.zyn")} - {"weather"} if source == "wheel" else ():
        subprocess.run([*run, network, "photo.jpg"], check=True)
    refusal = subprocess.run([run[0], "train", "crowns", "."], capture_output=True, text=True)
    assert refusal.returncode == 1 and refusal.stderr.count("\n") == 1 and "pip install" in refusal.stderr
    assert files_in(venv) == before
