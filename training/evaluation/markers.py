"""Which marker suits a network. Those for masks and boxes need the training libraries, and import them when chosen."""

from __future__ import annotations

from zynnia.network import Network
from zynnia.tasks.classify import is_classifier
from zynnia.tasks.kinds import Depth, Detect, Segment
from zynnia.training.evaluation.cases import Marker
from zynnia.training.evaluation.classes import ClassMarker


def marker_for(network: Network) -> Marker:
    match network.task:
        case Segment():
            from zynnia.training.evaluation.masks import MaskMarker

            return MaskMarker(network)
        case Detect():
            from zynnia.training.evaluation.boxes import BoxMarker

            return BoxMarker(network, network.task.threshold)
        case Depth():
            from zynnia.training.evaluation.depths import DepthMarker

            return DepthMarker(network)
    outputs = network.blank_outputs()
    return ClassMarker(network, outputs[0].size) if is_classifier(outputs) else Marker(network)
