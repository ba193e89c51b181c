import json

import pytest


@pytest.fixture
def run(zynnia_command, tmp_path, monkeypatch):
    """Saves a network in the working folder and runs it. Gives the records, or the message if it is to fail."""
    monkeypatch.chdir(tmp_path)

    def run_network(network, *arguments, fails=False):
        network.save("net.zyn")
        output = zynnia_command("run", "net.zyn", *arguments, "--json", fails=fails)
        return output if fails else [json.loads(line) for line in output.splitlines()]

    return run_network
