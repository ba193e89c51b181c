from dataclasses import replace

from zynnia.analysis.compare import check_against_golden
from zynnia.runtime.engines import open_engine


def run_and_compare(network, x):
    """Runs one frame on the RTL, checks it against golden, and gives it."""
    (inputs,) = network.quantise(x)
    frame = open_engine("sim", network).run(inputs)
    check_against_golden(network.graph, inputs, frame.outputs, lambda g: open_engine("sim", replace(network, graph=g)))
    return frame
