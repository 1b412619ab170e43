"""A saved model as a device computes it."""

import math

import numpy as np
import pandas as pd

from depthsep.fitting.int8.fixed_point import INPUT_ONE, Scale
from depthsep.fitting.int8.inputs import IntegerEncoder
from depthsep.fitting.int8.layers import quantise
from depthsep.fitting.saved_model import SavedModel, class_table
from trainables.data.arrays import Array

_OUTPUT_STEPS = 2000
"""A quantity is resolved to at least this many steps in its standard deviation, where possible."""
_TILE = 2048
_ROOM = 2**29


class Int8Model:
    def __init__(self, model: SavedModel) -> None:
        self.encoder, self.inputs = model.encoder, IntegerEncoder(model.encoder)
        (weights, biases), *others = model.layers
        layers, ranges = [(weights[:, self.inputs.order], biases), *others], self.inputs.ranges()
        if self.encoder.classes:
            self.layers, step = quantise(layers, ranges, None)
            self.output = Scale(0.0, 1 / step)
            handicaps = np.log(model.thresholds or np.ones(len(self.encoder.classes)))
            self.offsets = -self.output.whole(handicaps - handicaps.min()).clip(max=_ROOM)
            return
        mean, deviation = self.encoder.target_mean, self.encoder.target_scale
        wanted = 10.0 ** math.floor(math.log10(deviation / _OUTPUT_STEPS))
        self.layers, step = quantise(layers, ranges, wanted / deviation)
        power = round(-math.log10(step * deviation))
        is_far = abs(mean) * 10.0**power > _ROOM
        self.output = Scale(round(mean, power) if is_far else 0.0, 10.0**power)
        self.offsets = self.output.whole(np.array([mean]))

    def outputs(self, numbers: Array, labels: Array) -> Array:
        """The last layer's integers. Plus `offsets`, they are the target or the classes' merits."""
        x = self.inputs.encode(numbers, labels)
        *hidden, last = self.layers
        for layer in hidden:
            x = layer.units(x)
        return last.sums(x) >> last.shift

    def predict_typed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """As for a `SavedModel`."""
        numbers, labels = self.inputs.whole_values(rows)
        tiles = [slice(top, top + _TILE) for top in range(0, len(rows), _TILE)]
        outputs = np.vstack([self.outputs(numbers[tile], labels[tile]) for tile in tiles])
        if self.encoder.classes is None:
            return pd.DataFrame({"prediction": self.output.real(outputs[:, 0] + self.offsets)})
        return class_table(self.encoder.classes, self.output.real(outputs), outputs + self.offsets)


def in_int8(model: SavedModel, rows: pd.DataFrame) -> tuple[Array, Array]:
    """What its inputs stand for, and the probabilities or the target in its own units."""
    int8 = Int8Model(model)
    x = int8.inputs.encode(*int8.inputs.whole_values(rows))[:, np.argsort(int8.inputs.order)]
    table = int8.predict_typed(rows)
    predictions = table.pop("prediction")
    return x / INPUT_ONE, (table if model.encoder.classes else predictions).to_numpy()
