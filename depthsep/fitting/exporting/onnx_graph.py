"""A model as an ONNX graph with an input for each raw column."""

import json
import math
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from depthsep.fitting.exporting.spellings import spellings
from depthsep.fitting.saved_model import SavedModel
from trainables.data.tabular.encoder import Encoder
from trainables.data.tabular.operations import Operations

_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_LARGEST_DOUBLE = float(np.finfo(float).max)
_FAR = 1e9  # from here on, asinh grows as a logarithm does
_IR_VERSION = 8  # the oldest that has these opsets, so that old runtimes load the file


class _Graph:
    """Collects nodes. An operand is the name of a value, or a constant."""

    def __init__(self, columns: list[str], in_floats: bool) -> None:
        self.real_type = TensorProto.FLOAT if in_floats else TensorProto.DOUBLE
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = set(columns)

    def name(self, wanted: str) -> str:
        """Reserve a name that no column or other value has."""
        while wanted in self._names:
            wanted += "_"
        self._names.add(wanted)
        return wanted

    def _operand(self, value: ArrayLike) -> str:
        if isinstance(value, str):
            return value
        name = self.name(f"constant_{len(self.constants)}")
        array = np.asarray(value)
        if array.dtype == float and self.real_type == TensorProto.FLOAT:
            array = array.clip(-_LARGEST_FLOAT, _LARGEST_FLOAT).astype(np.float32)
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def __call__(self, op: str, *operands: ArrayLike, out: str = "", **attributes: Any) -> str:
        out = out or self.name(f"{op}_{len(self.nodes)}")
        self.nodes.append(
            helper.make_node(op, [*map(self._operand, operands)], [out], **attributes)
        )
        return out

    def plus(self, value: str, constant: float) -> str:
        """onnxruntime drops an Add or a Sub whose constant would be 0 as a float, such as 1e-50."""
        return self("Sum", value, constant)

    def reals(self, value: ArrayLike) -> str:
        return self("Cast", value, to=self.real_type)

    def column(self, vector: str) -> str:
        return self("Unsqueeze", vector, np.array([1], np.int64))


class _GraphOperations(Operations):
    """Adds nodes to a graph. Each value is a matrix with a row for each row of the table."""

    def __init__(self, graph: _Graph) -> None:
        self.g = graph

    def is_nan(self, value: str) -> str:
        """Infinity is a gap too, as in C. It may be a marker that a float cannot hold."""
        return self.either(self.g("IsNaN", value), self.g("IsInf", value))

    def equals(self, value: str, constant: float) -> str:
        return self.g("Equal", value, constant)

    def is_outside(self, value: str, low: float, high: float) -> str:
        return self.either(self.g("Less", value, low), self.g("Greater", value, high))

    def either(self, first: str, second: str) -> str:
        return self.g("Or", first, second)

    def where(self, condition: str, constant: float, otherwise: str) -> str:
        return self.g("Where", condition, constant, otherwise)

    def standardise(self, value: str, centre: float, scale: float) -> str:
        return self.g("Div", self.g.plus(value, -centre), scale)

    def asinh(self, value: str) -> str:
        """Runtimes have Asinh for floats only. A large value's square would overflow."""
        g = self.g
        size = g("Min", g("Abs", value), _LARGEST_DOUBLE)
        near = g("Min", size, _FAR)
        root = g("Sqrt", g("Add", g("Mul", near, near), 1.0))
        beyond = g("Log", g("Div", g("Max", size, _FAR), _FAR))
        return g("Mul", g("Sign", value), g("Add", g("Log", g("Add", near, root)), beyond))

    def clip(self, value: str, low: float, high: float) -> str:
        return self.g("Clip", value, low, high)

    def hold(self, value: str, limits: tuple[float, float], ends: tuple[float, float]) -> str:
        held = self.where(self.g("Greater", value, limits[1]), ends[1], value)
        return self.where(self.g("Less", value, limits[0]), ends[0], held)

    def sine_and_cosine(self, seconds: str, step: int, period: int) -> tuple[str, str]:
        """Runtimes have Cos for floats only."""
        g = self.g
        # Remainders are exact, where a float would round a quotient up to the next day.
        rest = g("Mod", seconds, float(step), fmod=1)
        steps = g("Round", g("Div", g("Sub", seconds, rest), float(step)))
        steps = g("Sub", steps, g.reals(g("Less", rest, 0.0)))
        angle = g("Mul", g("Mod", steps, period / step, fmod=1), 2 * math.pi * step / period)
        return g("Sin", angle), g("Sin", g("Add", angle, math.pi / 2))

    def one_hot(self, position: str, count: int) -> str:
        return self.g("Equal", self.g.column(position), np.arange(count, dtype=np.int64))

    def look_up(self, position: str, table: list[list[float]]) -> str:
        """The position −1 gets a last row of zeros."""
        return self.g("Gather", np.pad(np.array(table, np.float32), [(0, 1), (0, 0)]), position)


def _category_positions(g: _Graph, encoder: Encoder, name: str) -> str:
    known = spellings(encoder, name)
    return g(
        "LabelEncoder",
        name,
        domain="ai.onnx.ml",
        keys_strings=list(known),
        values_int64s=list(known.values()),
        default_int64=-1,
    )


def _network(g: _Graph, model: SavedModel) -> str:
    encoder = model.encoder
    columns = {name: g.column(name) for name in (*encoder.numeric, *encoder.dates)}
    columns |= {name: _category_positions(g, encoder, name) for name in encoder.known_categories}
    blocks = encoder.blocks(columns, _GraphOperations(g))
    x = g("Concat", *(g.reals(block.value) for block in blocks), axis=1)
    x = g.reals(g("Cast", x, to=TensorProto.FLOAT))  # the network was trained on floats
    for number, (weights, biases) in enumerate(model.layers):
        x = g("Relu", x) if number else x
        x = g("Add", g("MatMul", x, g.reals(weights.T)), g.reals(biases))
    return x


def _outputs(g: _Graph, outputs: str, model: SavedModel) -> list[onnx.ValueInfoProto]:
    encoder, prediction = model.encoder, g.name("prediction")
    if encoder.classes is None:
        values = g.plus(g("Mul", outputs, encoder.target_scale), encoder.target_mean)
        g("Squeeze", values, np.array([1], np.int64), out=prediction)
        return [helper.make_tensor_value_info(prediction, g.real_type, ["rows"])]
    probabilities = g("Softmax", outputs, out=g.name("probabilities"), axis=1)
    merits = g("Sub", outputs, np.log(model.thresholds or 1))
    names = np.array(encoder.classes, object)
    g("Gather", names, g("ArgMax", merits, axis=1, keepdims=0), out=prediction)
    return [
        helper.make_tensor_value_info(prediction, TensorProto.STRING, ["rows"]),
        helper.make_tensor_value_info(probabilities, g.real_type, ["rows", len(names)]),
    ]


def onnx_model(model: SavedModel, in_floats: bool = False) -> onnx.ModelProto:
    encoder = model.encoder
    g = _Graph(encoder.features, in_floats)
    kinds = dict.fromkeys([*encoder.numeric, *encoder.dates], g.real_type)
    kinds |= dict.fromkeys(encoder.known_categories, TensorProto.STRING)
    inputs = [helper.make_tensor_value_info(name, kind, ["rows"]) for name, kind in kinds.items()]
    outputs = _outputs(g, _network(g, model), model)
    graph = helper.make_graph(g.nodes, "network", inputs, outputs, g.constants)
    made = helper.make_model(
        graph, producer_name="depthsep", opset_imports=_OPSETS, ir_version=_IR_VERSION
    )
    facts = {
        "target": encoder.target,
        "classes": encoder.classes,
        "bytes": model.bytes,
        "multiply_adds": model.multiply_adds,
    }
    helper.set_model_props(made, {name: json.dumps(value) for name, value in facts.items()})
    return made
