"""Vela's cycle estimate for the pickled network on standard input. Runs in the peers' environment."""

import csv
import json
import pickle
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

from tflite_writer import Writer, schema  # type: ignore[import-not-found]

SETTINGS = [
    *("--accelerator-config", "ethos-u65-512", "--optimise", "Performance"),
    *("--config", str(Path(__file__).with_name("vela.ini")), "--system-config", "Zynq", "--memory-mode", "Zynq"),
]


def left_to_cpu(compiled: Path) -> Counter[str]:
    """Vela turns all that the NPU runs into custom operators."""
    model = schema.ModelT.InitFromPackedBuf(compiled.read_bytes())
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    operators = [names[model.operatorCodes[op.opcodeIndex].builtinCode] for op in model.subgraphs[0].operators]
    return Counter(name for name in operators if name != "CUSTOM")


def estimate(network: SimpleNamespace) -> int | str:
    try:
        Path("network.tflite").write_bytes(Writer(network).flatbuffer())
    except NotImplementedError as gap:
        return str(gap)
    subprocess.run([sys.executable, "-m", "ethosu.vela", "network.tflite", "--output-dir", ".", *SETTINGS], check=True)
    (summary,) = csv.DictReader(Path("network_summary_Zynq.csv").read_text().splitlines())
    cycles = round(float(summary["cycles_total"]))
    if left := left_to_cpu(Path("network_vela.tflite")):
        return f"incomplete: {cycles:,} plus {', '.join(f'{count} {name}' for name, count in left.items())} on the CPU"
    return cycles


if __name__ == "__main__":
    Path("result.json").write_text(json.dumps(estimate(pickle.load(sys.stdin.buffer))))
