"""Seeded random ONNX models over every operator, with odd sizes and channel counts."""

import math

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

MOST_VALUES = 60_000
MOST_MACS = 12_000_000


class RandomModel:
    """Each layer method takes a tensor's name and returns its result, or None if it does not suit it."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants, self.shapes = [], [], {}
        size = (self.integer(1, 40), self.integer(1, 40))
        self.inputs = [
            self.tensor((self.choice([1, 3, 3, 4, self.integer(1, 30)]), *size))
            for _ in range(self.choice([1, 1, 1, 2]))
        ]
        layers = [self.conv, self.conv, self.depthwise, self.depthwise, self.transposed, self.pool, self.global_pool]
        layers += [self.activation, self.activation, self.combine, self.combine, self.gate, self.concat, self.concat]
        layers += [
            self.slice,
            self.shuffle,
            self.pixel_shuffle,
            self.pad,
            self.resize,
            self.resize,
            self.constant,
            self.linear,
        ]
        made, wanted = [], self.integer(2, 9)
        while len(made) < wanted:
            pool = [*self.inputs, *made]
            if result := self.choice(layers)(pool[-1] if self.chance(0.75) else self.choice(pool)):
                made.append(result)
        used = {name for node in self.nodes for name in node.input}
        self.outputs = [name for name in made if name not in used or self.chance(0.1)]
        # Moves after the last layer would be left to the host; a 1x1 pool keeps them on the engine.
        self.outputs = [
            self.node("MaxPool", [name], self.shapes[name], kernel_shape=[1, 1]) if self.chance(0.7) else name
            for name in self.outputs
        ]
        scores = self.outputs[-1]
        self.masks = [self.arg_max(scores)] if self.chance(0.2) and self.shapes[scores][0] <= 256 else []

    def integer(self, low, high):
        return int(self.random.integers(low, high + 1))

    def chance(self, probability):
        return self.random.random() < probability

    def choice(self, options):
        return options[self.integer(0, len(options) - 1)]

    def pair(self, low, high):
        """Mostly small, and often unequal."""
        draws = [min(self.integer(low, high), self.integer(low, high)) for _ in range(2)]
        return np.array(draws if self.chance(0.5) else draws[:1] * 2)

    def tensor(self, shape):
        self.shapes[name := f"t{len(self.shapes)}"] = tuple(map(int, shape))
        return name

    def node(self, kind, inputs, shape, **attributes):
        if min(shape) < 1 or np.prod(shape) > MOST_VALUES or any(item is None for item in inputs):
            return None
        names = []
        for item in inputs:
            if not isinstance(item, str):
                array = np.asarray(item)
                array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
                self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
            names.append(item if isinstance(item, str) else self.constants[-1].name)
        attributes = {
            key: value.tolist() if isinstance(value, np.ndarray) else value for key, value in attributes.items()
        }
        output = self.tensor(shape)
        self.nodes.append(helper.make_node(kind, names, [output], f"{kind}_{output}", **attributes))
        return output

    def weights(self, shape, fan_in):
        return self.random.normal(size=shape) / np.sqrt(fan_in)

    def _conv(self, x, outputs, groups, kernel, stride, dilation):
        channels, *size = self.shapes[x]
        reach = (kernel - 1) * dilation + 1
        pads = np.tile(reach // 2, 2) if self.chance(0.6) else self.random.integers(0, np.tile(reach, 2) + 1)
        size = (size + pads[:2] + pads[2:] - reach) // stride + 1
        shape = (outputs, channels // groups, *kernel)
        if (
            np.prod(shape) * np.prod(size) * max(1, 8 // shape[1]) > MOST_MACS
            or np.prod(kernel) * (shape[1] + 32) > 7000
        ):
            return None
        constants = [self.weights(shape, np.prod(shape[1:])), self.weights(outputs, 16)]
        y = self.node(
            "Conv", [x, *constants], (outputs, *size), group=groups, strides=stride, dilations=dilation, pads=pads
        )
        return y and (self.activation(y) if self.chance(0.5) else y)

    def conv(self, x):
        channels = self.shapes[x][0]
        groups = self.choice([n for n in range(1, channels + 1) if channels % n == 0]) if self.chance(0.25) else 1
        kernel = self.choice([self.pair(1, 1), self.pair(3, 3), self.pair(1, 11)])
        dilation = self.pair(1, 36) if self.chance(0.2) else self.pair(1, 1)
        return self._conv(x, groups * self.integer(1, max(2, 70 // groups)), groups, kernel, self.pair(1, 4), dilation)

    def depthwise(self, x):
        channels, kernel = self.shapes[x][0], np.full(2, self.choice([3, 3, 3, 5, 7]))
        return self._conv(x, channels, channels, kernel, self.pair(1, 2), self.pair(1, 4 if self.chance(0.2) else 1))

    def transposed(self, x):
        channels, *size = self.shapes[x]
        groups = channels if self.chance(0.2) else 1
        stride, kernel, each = self.pair(1, 3), self.pair(1, 5), self.integer(1, 1 if groups > 1 else 12)
        pads, extra = self.random.integers(0, np.tile(kernel, 2)), self.random.integers(0, stride)
        size = (np.array(size) - 1) * stride + kernel + extra - pads[:2] - pads[2:]
        constants = [self.weights((channels, each, *kernel), channels // groups), self.weights(each * groups, 16)]
        attributes = {"strides": stride, "pads": pads, "output_padding": extra, "group": groups}
        return self.node("ConvTranspose", [x, *constants], (each * groups, *size), **attributes)

    def pool(self, x):
        channels, *size = self.shapes[x]
        kernel, stride, ceil = self.pair(1, 7), self.pair(1, 4), self.integer(0, 1)
        pads = self.random.integers(0, np.tile(kernel // 2, 2) + 1)
        slack = size + pads[:2] + pads[2:] - kernel
        result = (-(-slack // stride) if ceil else slack // stride) + 1
        if min(slack) < 0 or any((result - 1) * stride >= size + pads[:2]):
            return None
        kind, extra = self.choice([("MaxPool", {}), ("AveragePool", {"count_include_pad": self.integer(0, 1)})])
        return self.node(
            kind, [x], (channels, *result), kernel_shape=kernel, strides=stride, pads=pads, ceil_mode=ceil, **extra
        )

    def global_pool(self, x):
        return self.node(self.choice(["GlobalAveragePool", "GlobalMaxPool"]), [x], (self.shapes[x][0], 1, 1))

    def activation(self, x):
        shape = self.shapes[x]
        match self.choice(["Relu", "Relu", "Clip", "LeakyRelu", "PRelu", "Sigmoid", "Tanh", "HardSwish", "SiLU"]):
            case "Clip":
                return self.node("Clip", [x, self.choice([0.0, -1.0]), self.choice([1.0, 6.0])], shape)
            case "LeakyRelu":
                return self.node("LeakyRelu", [x], shape, alpha=self.choice([0.01, 0.1, 0.3]))
            case "PRelu":
                return self.node("PRelu", [x, self.weights((shape[0], 1, 1), 4)], shape)
            case "SiLU":
                return self.node("Mul", [x, self.node("Sigmoid", [x], shape)], shape)
            case kind:
                return self.node(kind, [x], shape)

    def _alike(self, x, axes):
        return [name for name, shape in self.shapes.items() if len(shape) == 3 and shape[axes] == self.shapes[x][axes]]

    def combine(self, x):
        other = self.choice(self._alike(x, slice(3)))
        other = (
            self.node("Conv", [x, self.weights((self.shapes[x][0],) * 2 + (1, 1), self.shapes[x][0])], self.shapes[x])
            if other == x
            else other
        )
        return self.node(self.choice(["Add", "Add", "Sub", "Mul"]), [x, other], self.shapes[x])

    def gate(self, x):
        shape = (self.shapes[x][0], 1, 1)
        pair = [x, self.node("Sigmoid", [self.node("GlobalAveragePool", [x], shape)], shape)]
        return self.node("Mul", pair[:: self.choice([1, -1])], self.shapes[x])

    def constant(self, x):
        values = 1 + self.weights(self.choice([(), (self.shapes[x][0], 1, 1)]), 4)
        return self.node(self.choice(["Mul", "Add"]), [x, values], self.shapes[x])

    def concat(self, x):
        parts = [x, *(self.choice(self._alike(x, slice(1, 3))) for _ in range(self.integer(1, 2)))][
            :: self.choice([1, -1])
        ]
        return self.node("Concat", parts, (sum(self.shapes[part][0] for part in parts), *self.shapes[x][1:]), axis=1)

    def slice(self, x):
        axis, shape = self.choice([0, 0, 0, 1, 2]), list(self.shapes[x])
        start = self.integer(0, shape[axis] - 1) // (align := self.choice([1, 8])) * align
        stop, step = self.integer(start + 1, shape[axis]), self.choice([1, 1, 2])
        shape[axis] = len(range(start, stop, step))
        return self.node("Slice", [x, [start], [stop], [axis + 1], [step]], shape)

    def shuffle(self, x):
        channels, *size = self.shapes[x]
        if channels % (groups := self.integer(2, 3)):
            return None
        split = self.node("Reshape", [x, [1, groups, -1, *size]], (groups, channels // groups, *size))
        turned = self.node("Transpose", [split], (channels // groups, groups, *size), perm=[0, 2, 1, 3, 4])
        return self.node("Reshape", [turned, [1, channels, *size]], self.shapes[x])

    def pixel_shuffle(self, x):
        block, (channels, height, width) = self.integer(2, 3), self.shapes[x]
        if channels % block**2 or self.chance(0.3):
            x = self._conv(x, block**2 * self.choice([1, 3, 8]), 1, *[self.pair(1, 1)] * 3)
        if x is None:
            return None
        channels, height, width = self.shapes[x]
        shape = (channels // block**2, height * block, width * block)
        return self.node("DepthToSpace", [x], shape, blocksize=block, mode=self.choice(["DCR", "CRD"]))

    def pad(self, x):
        mode, edges = self.choice(["constant", "edge", "reflect"]), self.random.integers(0, 4, (2, 4))
        edges[:, :2] *= [0, self.chance(0.2)]
        if mode == "reflect":
            edges = np.minimum(edges, np.subtract((1, *self.shapes[x]), 1))
        return self.node("Pad", [x, edges.ravel()], self.shapes[x] + edges.sum(0)[1:], mode=mode)

    def resize(self, x):
        channels, *size = self.shapes[x]
        size = np.multiply(size, self.integer(2, 4)) if self.chance(0.4) else (self.integer(1, 50), self.integer(1, 50))
        attributes = self.choice(
            [
                {"mode": "linear", "coordinate_transformation_mode": "align_corners"},
                {"mode": "linear", "coordinate_transformation_mode": "half_pixel"},
                {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
            ]
        )
        # Where a position falls exactly on a pixel, onnxruntime's float32 may round to the one before.
        ties = [math.gcd(old, new) > 1 and new % old for old, new in zip(self.shapes[x][1:], size, strict=True)]
        if attributes["mode"] == "nearest" and any(ties):
            return None
        return self.node("Resize", [x, "", "", [1, channels, *size]], (channels, *size), **attributes)

    def linear(self, x):
        channels, height, width = self.shapes[x]
        if (channels + 7) * height * width > 7000:
            return None
        count, outputs = channels * height * width, self.integer(1, 50)
        product = self.node(
            "Gemm", [self.node("Flatten", [x], (count,)), self.weights((count, outputs), count)], (outputs,)
        )
        return self.node("Reshape", [product, [1, outputs, 1, 1]], (outputs, 1, 1))

    def arg_max(self, x):
        return self.node("ArgMax", [x], (1, *self.shapes[x][1:]), axis=1)

    def to_onnx(self):
        def declare(names, kind):
            return [helper.make_tensor_value_info(name, kind, (1, *self.shapes[name])) for name in names]

        outputs = declare(self.outputs, TensorProto.FLOAT) + declare(self.masks, TensorProto.INT64)
        graph = helper.make_graph(
            self.nodes, "random", declare(self.inputs, TensorProto.FLOAT), outputs, self.constants
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
        onnx.checker.check_model(model)
        return model

    def samples(self, count):
        return [self.random.normal(0.2, size=(count, *self.shapes[name])).astype(np.float32) for name in self.inputs]
