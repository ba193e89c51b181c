import json
import os
import subprocess
import sys

from typer.testing import CliRunner

from tests.serving.harness import ENVIRONMENT
from tests.streams.media import write_video
from zynnia.cli import app
from zynnia.selftest import answers


def test_the_recorded_answers_are_golden_s():
    recorded = json.loads(answers.RECORD.read_text())
    assert recorded == answers.from_golden(), "after changing a shipped network: python -m zynnia.selftest.answers"


def selftest(tmp_path):
    """Of Weather-Net alone, which is quick to simulate."""
    result = CliRunner().invoke(
        app, ["selftest", "weather", "--seconds", "0", "--report", str(tmp_path / "report.txt")]
    )
    return result.exit_code, (tmp_path / "report.txt").read_text()


def test_a_good_board_passes(plug, weather, tmp_path):
    plug("pynq", 2 << 20)
    status, report = selftest(tmp_path)
    layers = len(weather.graph.nodes)
    assert status == 0 and "of the xc7z020 on board" in report and report.endswith("PASSED\n")
    assert f"{layers} of {layers} layers compared" in report and "frames/s, measured" in report


def test_a_board_with_a_stale_cache_fails_and_the_report_names_the_layer(plug, weather, tmp_path):
    plug("linux", 2 << 20).skipped = lambda operation, offset: operation == "invalidate"
    status, report = selftest(tmp_path)
    assert status == 1 and report.count("FAIL  weather") == 2 and report.endswith("FAILED\n")
    assert f"first {weather.graph.nodes[0].output}" in report


def test_a_board_needs_none_of_the_desktop_packages(tmp_path):
    """The driver, the server and video, with each of those made to fail on import."""
    arguments = ["run", "weather", str(write_video(tmp_path / "a.mp4", 1)), "--on", "sim", "--out", str(tmp_path)]
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "torchvision", "onnx", "onnx_ir", "onnxruntime", "onnxscript", "scipy"]))
import zynnia.cli, zynnia.runtime.board, zynnia.selftest.checks, zynnia.serving.server, zynnia.streams.recording
sys.argv[1:] = {arguments!r}
zynnia.cli.main()
"""
    assert "cycles" in subprocess.check_output([sys.executable, "-c", script], text=True, env=os.environ | ENVIRONMENT)
