"""A model as an ONNX graph with an input for each raw column. Its sums are in doubles."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from depthsep.exporting.columns import LabelColumn, NumberColumn, raw_columns
from depthsep.saved_model import SavedModel
from study.tabular.encoder import Squash

_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
_IR_VERSION = 8  # the oldest that has these opsets, so that old runtimes load the file

Inputs = Iterator[tuple[int, str]]
"""Blocks of the network's inputs, each with the position of its first."""


class _Graph:
    """Collects nodes. An operand is the name of a value, or a constant."""

    def __init__(self, columns: list[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = set(columns)

    def name(self, wanted: str) -> str:
        """One that no column has taken."""
        while wanted in self._names:
            wanted += "_"
        self._names.add(wanted)
        return wanted

    def _operand(self, value: ArrayLike) -> str:
        if isinstance(value, str):
            return value
        name = self.name(f"constant_{len(self.constants)}")
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def __call__(self, op: str, *operands: ArrayLike, out: str = "", **attributes: Any) -> str:
        out = out or self.name(f"{op}_{len(self.nodes)}")
        self.nodes.append(
            helper.make_node(op, [*map(self._operand, operands)], [out], **attributes)
        )
        return out

    def doubles(self, value: ArrayLike) -> str:
        return self("Cast", value, to=TensorProto.DOUBLE)

    def column(self, vector: str) -> str:
        return self("Unsqueeze", vector, np.array([1], np.int64))


def _squashed(g: _Graph, value: str, squash: Squash) -> str:
    """Runtimes have Asinh for floats only."""
    z = g("Div", g("Sub", value, squash.centre), squash.spread)
    root = g("Sqrt", g("Add", g("Mul", z, z), 1.0))
    return g("Mul", g("Sign", z), g("Log", g("Add", g("Abs", z), root)))


def _waves(g: _Graph, seconds: str, column: NumberColumn) -> Inputs:
    for wave in column.waves:
        steps = g("Floor", g("Div", seconds, float(wave.step)))
        angle = g("Mul", steps, 2 * math.pi * wave.step / wave.period)
        both = g("Sin", g("Add", angle, [0, math.pi / 2]))
        yield wave.input, g("Where", g("IsNaN", both), 0.0, both)


def _number_inputs(g: _Graph, column: NumberColumn) -> Inputs:
    how, value = column.how, g.column(column.name)
    yield from _waves(g, value, column)
    gap = g("IsNaN", value)
    for marker in column.markers:
        gap = g("Or", gap, g("Equal", value, marker))
    if how.limits:
        gap = g(
            "Or", gap, g("Or", g("Less", value, how.limits[0]), g("Greater", value, how.limits[1]))
        )
    value = g("Where", gap, how.fill, value)
    if how.squash:
        value = _squashed(g, value, how.squash)
    value = g("Div", g("Sub", value, how.mean), how.scale)
    yield column.input, g("Clip", value, *how.bounds) if how.bounds else value
    if column.gap_input is not None:
        yield column.gap_input, g.doubles(gap)


def _label_inputs(g: _Graph, column: LabelColumn) -> Inputs:
    spellings = {text: position for text, position in column.spellings.items() if position >= 0}
    count = len(column.categories)
    position = g(
        "LabelEncoder",
        column.name,
        domain="ai.onnx.ml",
        keys_strings=list(spellings),
        values_int64s=list(spellings.values()),
        default_int64=count,
    )
    if column.values is None:
        yield (
            column.input,
            g.doubles(g("Equal", g.column(position), np.arange(count, dtype=np.int64))),
        )
    else:
        # A last row of zeros is for the unseen.
        table = np.pad(np.array(column.values, np.float32), [(0, 1), (0, 0)])
        yield column.input, g.doubles(g("Gather", table, position))


def _network(g: _Graph, blocks: dict[int, str], model: SavedModel) -> str:
    x = g("Concat", *(blocks[position] for position in sorted(blocks)), axis=1)
    x = g.doubles(g("Cast", x, to=TensorProto.FLOAT))  # the network was trained on floats
    for number, (weights, biases) in enumerate(model.layers):
        x = g("Relu", x) if number else x
        x = g("Add", g("MatMul", x, g.doubles(weights.T)), g.doubles(biases))
    return x


def _outputs(g: _Graph, outputs: str, model: SavedModel) -> list[onnx.ValueInfoProto]:
    encoder, prediction = model.encoder, g.name("prediction")
    if encoder.classes is None:
        values = g("Add", g("Mul", outputs, encoder.target_scale), encoder.target_mean)
        g("Squeeze", values, np.array([1], np.int64), out=prediction)
        return [helper.make_tensor_value_info(prediction, TensorProto.DOUBLE, ["rows"])]
    probabilities = g("Softmax", outputs, out=g.name("probabilities"), axis=1)
    merits = g("Sub", outputs, np.log(model.thresholds or 1))
    names = np.array(encoder.classes, object)
    g("Gather", names, g("ArgMax", merits, axis=1, keepdims=0), out=prediction)
    return [
        helper.make_tensor_value_info(prediction, TensorProto.STRING, ["rows"]),
        helper.make_tensor_value_info(probabilities, TensorProto.DOUBLE, ["rows", len(names)]),
    ]


def onnx_model(model: SavedModel) -> onnx.ModelProto:
    encoder = model.encoder
    numbers, labels = raw_columns(encoder)
    g, blocks, inputs = _Graph(encoder.features), dict[int, str](), []
    for number in numbers:
        inputs.append(helper.make_tensor_value_info(number.name, TensorProto.DOUBLE, ["rows"]))
        blocks.update(_number_inputs(g, number))
    for label in labels:
        inputs.append(helper.make_tensor_value_info(label.name, TensorProto.STRING, ["rows"]))
        blocks.update(_label_inputs(g, label))
    outputs = _outputs(g, _network(g, blocks, model), model)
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
