"""Writes what layers.py describes as an int8 TFLite model. Runs in the peers' environment."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import flatbuffers  # type: ignore[import-untyped]
import numpy as np
from ai_edge_litert import schema_py_generated as schema  # type: ignore[import-not-found]

Layer = SimpleNamespace
Step = tuple[str, list[int], Any]  # an operator's name, its inputs and its options


class Writer:
    def __init__(self, network: SimpleNamespace) -> None:
        self.tensors = network.tensors
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()])
        self.places = {name: self.feature_map(name) for name in network.inputs}
        for layer in network.layers:
            self.add_layer(layer)
        self.graph.inputs = [self.places[name] for name in network.inputs]
        self.graph.outputs = [self.places[name] for name in network.outputs]

    def flatbuffer(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def tensor(self, shape: Sequence[int], dtype: str, quantisation: Any, buffer: int = 0) -> int:
        place = len(self.graph.tensors)
        kind = getattr(schema.TensorType, dtype.upper())
        self.graph.tensors.append(schema.TensorT(list(shape), kind, buffer, f"t{place}", quantisation))
        return place

    def feature_map(self, like: str, size: Sequence[int] = ()) -> int:
        tensor = self.tensors[like]
        quantisation = schema.QuantizationParametersT(scale=[tensor.scale], zeroPoint=[tensor.zero])
        return self.tensor([1, *(size or tensor.shape[1:]), tensor.shape[0]], "int8", quantisation)

    def constant(self, values: Any, dtype: str = "int32", scales: np.ndarray | None = None, axis: int = 0) -> int:
        array, quantisation = np.ascontiguousarray(values, dtype), None
        if scales is not None:
            quantisation = schema.QuantizationParametersT(
                scale=list(scales), zeroPoint=[0] * len(scales), quantizedDimension=axis
            )
        self.model.buffers.append(schema.BufferT(data=array.ravel().view(np.uint8)))
        return self.tensor(array.shape, dtype, quantisation, len(self.model.buffers) - 1)

    def operator(self, step: Step, output: int) -> int:
        name, inputs, options = step
        code = getattr(schema.BuiltinOperator, name)
        options_type = getattr(schema.BuiltinOptions, type(options).__name__[:-1]) if options else 0
        self.graph.operators.append(
            schema.OperatorT(len(self.model.operatorCodes), inputs, [output], options_type, options)
        )
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        return output

    def add_layer(self, layer: Layer) -> None:
        place = self.operator(self.step(layer), self.feature_map(layer.output))
        if layer.slope is not None:
            leak = ("LEAKY_RELU", [place], schema.LeakyReluOptionsT(layer.slope))
            place = self.operator(leak, self.feature_map(layer.output))
        self.places[layer.output] = place

    def step(self, layer: Layer) -> Step:
        inputs = [self.places[name] for name in layer.inputs]
        channels, height, width = self.tensors[layer.output].shape
        match layer.kind:
            case "Conv":
                return self.convolution(layer)
            case "MaxPool" | "AvgPool" if layer.dilation == (1, 1):
                source, window = self.padded(layer)
                options = schema.Pool2DOptionsT(filterHeight=layer.kernel[0], filterWidth=layer.kernel[1], **window)
                return "MAX_POOL_2D" if layer.kind == "MaxPool" else "AVERAGE_POOL_2D", [source], options
            case "Add":
                return "ADD", inputs, schema.AddOptionsT(fused_activation(layer))
            case "Mul":
                return "MUL", inputs, schema.MulOptionsT(fused_activation(layer))
            case "Table":  # the NPU looks any such function up in a table
                return "LOGISTIC", inputs, None
            case "Concat":
                return "CONCATENATION", inputs, schema.ConcatenationOptionsT(axis=3)
            case "Gather" if (np.diff(layer.channels) == 1).all():
                begin, size = [0, 0, 0, layer.channels[0]], [1, height, width, channels]
                return "SLICE", [*inputs, self.constant(begin), self.constant(size)], None
            case "Gather" if groups := shuffled_groups(layer.channels, self.tensors[layer.inputs[0]].shape[0]):
                return self.shuffle(layer, groups)
            case "Resize" if layer.sampling:
                inputs.append(self.constant([height, width]))
                modes = layer.sampling == "align_corners", layer.sampling == "half_pixel"
                if layer.bilinear:
                    return "RESIZE_BILINEAR", inputs, schema.ResizeBilinearOptionsT(*modes)
                return "RESIZE_NEAREST_NEIGHBOR", inputs, schema.ResizeNearestNeighborOptionsT(*modes)
        raise NotImplementedError(f"this bench cannot write that {layer.kind} as TFLite")

    def shuffle(self, layer: Layer, groups: int) -> Step:
        channels, height, width = self.tensors[layer.output].shape
        apart, turned = [1, height * width, groups, channels // groups], [1, height * width, channels // groups, groups]
        place = self.places[layer.inputs[0]]
        for name, argument, shape in ("RESHAPE", apart, apart), ("TRANSPOSE", [0, 1, 3, 2], turned):
            result = self.tensor(shape, "int8", self.graph.tensors[place].quantization)
            place = self.operator((name, [place, self.constant(argument)], None), result)
        return "RESHAPE", [place, self.constant([1, height, width, channels])], None

    def padded(self, layer: Layer) -> tuple[int, dict[str, int]]:
        """A windowed operator's input and options. Padding that TFLite has no name for becomes a PAD before it."""
        name = layer.inputs[0]
        source, padding = self.places[name], schema.Padding.VALID
        size, result = np.array(self.tensors[name].shape[1:]), np.array(self.tensors[layer.output].shape[1:])
        total = ((result - 1) * layer.stride + (np.array(layer.kernel) - 1) * layer.dilation + 1 - size).clip(layer.pad)
        if total.any() and (total // 2 == layer.pad).all() and (result == -(-size // layer.stride)).all():
            padding = schema.Padding.SAME
        elif total.any():
            edges = self.constant([(0, 0), *zip(layer.pad, total - layer.pad, strict=True), (0, 0)])
            source = self.operator(("PAD", [source, edges], None), self.feature_map(name, list(size + total)))
        return source, {
            "padding": padding,
            "strideH": layer.stride[0],
            "strideW": layer.stride[1],
            "fusedActivationFunction": fused_activation(layer),
        }

    def convolution(self, layer: Layer) -> Step:
        taken, given = self.tensors[layer.inputs[0]], self.tensors[layer.output]
        source, options = self.padded(layer)
        options |= {"dilationHFactor": layer.dilation[0], "dilationWFactor": layer.dilation[1]}
        sum_scales = np.abs(layer.factor) * given.scale
        weight_scales = sum_scales / taken.scale
        # TFLite takes the input's zero point away itself.
        bias = self.constant(layer.bias + taken.zero * layer.weight.sum((1, 2, 3)), "int32", sum_scales)
        if layer.groups > 1 and layer.groups == taken.shape[0]:
            weight = self.constant(layer.weight.transpose(1, 2, 3, 0), "int8", weight_scales, axis=3)
            options["depthMultiplier"] = given.shape[0] // layer.groups
            return "DEPTHWISE_CONV_2D", [source, weight, bias], schema.DepthwiseConv2DOptionsT(**options)
        weight = self.constant(layer.weight.transpose(0, 2, 3, 1), "int8", weight_scales)
        return "CONV_2D", [source, weight, bias], schema.Conv2DOptionsT(**options)


def fused_activation(layer: Layer) -> int:
    return schema.ActivationFunctionType.RELU if layer.rectified else schema.ActivationFunctionType.NONE


def shuffled_groups(order: np.ndarray, channels: int) -> int | None:
    """How many groups this order of channels interleaves, if that is all it does."""
    for groups in range(2, channels):
        if channels % groups == 0 and np.array_equal(order, np.arange(channels).reshape(groups, -1).T.ravel()):
            return groups
    return None
