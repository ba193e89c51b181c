"""Which marker suits a network. Those for masks and boxes need the training libraries, and import them when chosen."""

from __future__ import annotations

import numpy as np

from zynnia.evaluation.cases import Marker
from zynnia.evaluation.classes import ClassMarker
from zynnia.network import Network
from zynnia.tasks.classify import is_classifier
from zynnia.tasks.kinds import Depth, Detect, Segment


def marker_for(network: Network) -> Marker:
    match network.task:
        case Segment():
            from zynnia.evaluation.masks import MaskMarker

            return MaskMarker(network)
        case Detect():
            from zynnia.evaluation.boxes import BoxMarker

            return BoxMarker(network, network.task.threshold)
        case Depth():
            from zynnia.evaluation.depths import DepthMarker

            return DepthMarker(network)
    graph = network.graph
    outputs = network.dequantise({port.tensor: np.zeros(graph.shapes[port.tensor], int) for port in graph.outputs})
    return ClassMarker(network, outputs[0].size) if is_classifier(outputs) else Marker(network)
