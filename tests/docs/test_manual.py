"""What the manual and --help show works. The examples are read from them, so they cannot drift."""

import ast
import re
import subprocess
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
from typer.main import get_command

from tb.run import BENCHES, SIMULATORS
from tests.docs import inputs, manual
from tests.docs.manual import ROOT
from zynnia.cli import app
from zynnia.hardware.devices import DEVICES

CLI = get_command(app)
QUICK_VERBS = ("run", "compile", "inspect", "eval")  # the others train, render, or go on until they are stopped
# Hardware, another machine, or a path outside the working folder.
ELSEWHERE = re.compile(r"board$|[/~$]|\.\./|\w+://|[\w.-]+:\w+$")
OUTPUT_OPTIONS = ("-o", "--output", "--out", "--html")


def verbs(command=CLI):
    yield command
    for inner in getattr(command, "commands", {}).values():
        yield from verbs(inner)


def runnable(shown):
    return shown.whole and shown.words[1] in QUICK_VERBS and not any(map(ELSEWHERE.match, shown.words))


EXAMPLES = manual.commands("zynnia") + [
    shown for verb in verbs() for shown in manual.commands_in("--help", verb.help or "")
]
RUNNABLE = list({tuple(shown.words): shown for shown in EXAMPLES if runnable(shown)}.values())


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped")
    for name in inputs.SYSTEMS:
        inputs.network(name).save(folder / f"{name}.zyn")
    return folder


@pytest.fixture
def workplace(shipped, tmp_path, monkeypatch):
    monkeypatch.setattr("zynnia.network.SHIPPED", shipped)
    monkeypatch.chdir(tmp_path)


def test_the_examples_are_found():
    assert {shown.words[1] for shown in RUNNABLE} == set(QUICK_VERBS)
    assert {"README.md", "running.md", "models.md"} <= {shown.source for shown in EXAMPLES if runnable(shown)}
    assert manual.commands("make") and manual.commands("python") and manual.python_blocks()
    assert all("zynnia " in verb.help for verb in verbs()), "each --help has an example"


@pytest.mark.parametrize("shown", EXAMPLES, ids=str)
def test_a_command_parses(shown):
    command, words = CLI, shown.words[1:]
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        command = command.commands[words.pop(0)]
    options = {"--help"} | {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
    assert {word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)} <= options
    if shown.whole and not {"--help", "--version"} & set(words):
        command.make_context(command.name, words)


@pytest.mark.parametrize("shown", RUNNABLE, ids=str)
def test_a_command_runs(shown, workplace, zynnia_command):
    _, verb, *words = shown.words
    scored = inputs.network(Path(words[0]).stem) if verb == "eval" else None
    outputs = [word for option, word in zip([verb, *words], words, strict=False) if option in OUTPUT_OPTIONS]
    for word in set(words) - set(outputs):
        inputs.make(word, scored)
    assert zynnia_command(verb, *words)
    assert all(Path(name).exists() for name in outputs)


@pytest.mark.parametrize("shown", manual.python_blocks(), ids=str)
def test_python_runs_if_it_is_a_whole_program_and_else_its_imports_do(shown, workplace):
    tree = ast.parse(shown.text)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and "tb." not in shown.text:  # a bench loads only in a simulator
            assert all(hasattr(import_module(node.module), alias.name) for alias in node.names)
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and not ELSEWHERE.match(node.value):
            inputs.make(node.value)
    if shown.text.startswith("import zynnia\n"):
        exec(shown.text, {})


@pytest.mark.parametrize("shown", manual.commands("make"), ids=str)
def test_make_knows_the_targets_and_settings(shown):
    subprocess.run(["make", "--dry-run", *shown.words[1:]], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    makefiles = "".join(path.read_text() for path in (ROOT / "Makefile", *ROOT.glob("*/*.mk")))
    choices = {
        "BOARD": [path.stem for path in ROOT.glob("constraints/boards/*.tcl")],
        "DEVICE": DEVICES,
        "SIM": SIMULATORS,
        "MODULE": BENCHES if shown.source != "extending.md" else None,  # that page adds one
    }
    for name, value in (word.split("=", 1) for word in shown.words if "=" in word):
        assert re.search(rf"(\$[($]|export .*\b){name}\b", makefiles)
        assert not choices.get(name) or value in (*choices[name], "", "...")


@pytest.mark.parametrize("shown", manual.commands("python", "python3", "pytest"), ids=str)
def test_a_script_or_test_exists(shown):
    program, *words = shown.words
    if program == "pytest":
        assert all((ROOT / word.partition("::")[0]).exists() for word in words if "/" in word and "=" not in word)
    else:
        assert find_spec(words[1])
