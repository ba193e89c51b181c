"""What every verb owes a shell: help, JSON, exit statuses, and stopping cleanly."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import pytest

import zynnia
from zynnia.analysis.profile import LayerProfile
from zynnia.errors import needing_extra
from zynnia.files import replacing
from zynnia.hardware.devices import find_device
from zynnia.report.layers import layer_rows

MAIN = "from zynnia.cli import main; main()"
# Stops itself in the middle of writing its output.
STOPPED_WHILE_WRITING = "import os, signal; os.fsync = lambda _: signal.raise_signal({}); " + MAIN


def python(script, *arguments, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([sys.executable, "-c", script, *arguments], text=True, **streams | options)


def test_help_loads_no_heavy_library_and_cuts_no_summary_short():
    blocked = "import sys; sys.modules.update(dict.fromkeys(['numpy', 'PIL', 'torch', 'rich', 'aiohttp'])); "
    shown = python(blocked + MAIN, "--help")
    assert shown.returncode == 0 and "zynnia run weather" in shown.stdout
    assert "..." not in shown.stdout.partition("Commands:")[2]
    assert python(MAIN, "--version").stdout == f"zynnia {metadata.version('zynnia')}\n"


@pytest.mark.parametrize(("arguments", "status"), [(["inspect", "absent.zyn"], 1), (["inspect", "--jsno"], 2)])
def test_a_mistake_gets_its_status_and_no_traceback(arguments, status):
    ended = python(MAIN, *arguments)
    assert (ended.returncode, ended.stdout) == (status, "")
    assert arguments[1] in ended.stderr and "Traceback" not in ended.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_the_old_file_and_nothing_else(tmp_path, stop):
    (report := tmp_path / "report.html").write_text("old")
    ended = python(STOPPED_WHILE_WRITING.format(int(stop)), "inspect", "weather", "--html", report)
    assert (ended.returncode, ended.stderr.strip()) == (130, "")
    assert list(tmp_path.iterdir()) == [report] and report.read_text() == "old"


@pytest.mark.parametrize("arguments", [["inspect", "weather"], ["inspect", "weather", "--json"], ["--version"]])
def test_a_closed_pipe_ends_it_quietly(arguments, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    ended = python(MAIN, *arguments, stdout=writer)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, "")


def test_progress_goes_to_the_terminal_and_not_into_the_results():
    screen, terminal = pty.openpty()
    ended = python(
        MAIN, "inspect", "weather", "--on", "sim", "--json", stderr=terminal, env=os.environ | {"TERM": "xterm"}
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError), os.fdopen(screen, "rb", 0) as file:
        while part := file.read(4096):
            shown += part
    assert b"Simulating a frame" in shown and json.loads(ended.stdout)["cycles_are"] == "simulated"


def test_compile_and_inspect_give_json(project, zynnia_command):
    compiled = json.loads(
        zynnia_command("compile", "model.onnx", "--calib", "photos", "--labels", "labels.txt", "--json")
    )
    network = zynnia.load(compiled.pop("file"))
    assert (compiled["error"], compiled["labels"]) == (network.error, ["red", "green", "blue"])
    assert (compiled["cycles"], compiled["host_nodes"]) == (network.program.estimated_cycles, ["y"])
    inspected = json.loads(zynnia_command("inspect", "model.zyn", "--json", "--html", "report.html"))
    assert compiled.items() <= inspected.items() and Path("report.html").exists()
    assert sum(layer["cycles"] for layer in inspected["layers"]) == pytest.approx(compiled["cycles"], abs=1)
    assert inspected["layers"][0]["macs"] == 3 * 3 * 3 * 3 * 10 * 14
    assert "not compiled yet" in zynnia_command("run", "model.onnx", "photos", fails=True)
    assert "such as model.zyn" in zynnia_command("run", ".", "photos", fails=True)


def test_a_layer_that_hides_behind_another_claims_no_mac_use(monkeypatch):
    network = zynnia.load("weather")
    peak, name = find_device(network.device).macs_per_cycle, network.graph.nodes[0].name
    times = [LayerProfile(name, 100 * peak, array_cycles=cycles) for cycles in (200, 3, 0)]
    monkeypatch.setattr("zynnia.report.layers.profile", lambda *_: times)
    assert [row.mac_use for row in layer_rows(network, "estimate")] == [0.5, None, None]


def test_selftest_gives_json(tmp_path, zynnia_command, monkeypatch):
    monkeypatch.setattr("zynnia.selftest.checks.run_checks", lambda *_: iter([(True, "ok    first")]))
    outcome = json.loads(zynnia_command("selftest", "--on", "sim", "--json", "--report", tmp_path / "report.txt"))
    assert outcome["passed"] and outcome["checks"] == [{"passed": True, "line": "ok    first"}]
    assert Path(outcome["report"]).read_text().endswith("ok    first\nPASSED\n")


def test_a_special_file_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with replacing(pipe) as file:
        file.write(b"report")
    assert pipe.is_fifo() and os.read(reader, 100) == b"report"
    os.close(reader)


def test_a_missing_extra_is_named_with_its_own_packages():
    with pytest.raises(zynnia.Error) as refusal, needing_extra("train"):
        raise ModuleNotFoundError(name="timm.models")
    assert f"needs timm, of the [train] extra. Run: {sys.executable} -m pip install" in str(refusal.value).replace(
        "'", ""
    )
    assert "'lightning>=" in str(refusal.value) and "rasterio" not in str(refusal.value)


def test_compiling_on_a_board_is_sent_to_a_pc():
    ended = python("import sys; sys.modules['onnx'] = None; " + MAIN, "compile", "model.onnx", "--calib", "photos")
    assert ended.stderr == "zynnia: this needs onnx, which a board's install leaves out: run it on a PC\n"


def test_labels_may_be_saved_by_windows_but_not_empty(project, zynnia_command):
    arguments = "compile", "model.onnx", "--calib", "photos", "--labels", "labels.txt"
    Path("labels.txt").write_text("rot\r\ngrün\r\nblau\r\n", "utf-16")
    assert "y 1x3; 3 labels" in zynnia_command(*arguments)
    assert zynnia.load("model.zyn").labels == ("rot", "grün", "blau")
    Path("labels.txt").write_text("\n")
    assert "holds no labels" in zynnia_command(*arguments, fails=True)
