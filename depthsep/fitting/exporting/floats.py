"""A saved model as a C header or an ONNX graph computes it in 32-bit floats."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from depthsep.fitting.saved_model import SavedModel
from trainables.data.arrays import Array
from trainables.data.tabular.encoder import as_seconds
from trainables.data.tabular.operations import Operations


def _floats(values: ArrayLike) -> Array:
    """Subnormal numbers count as 0, as they do on many chips and under fast maths."""
    return np.where(np.abs(values) < np.finfo(np.float32).tiny, 0, values).astype(np.float32)


class _InFloats(Operations):
    """NumPy rounds a constant to the type of its array, as the exports do, so little differs."""

    def is_nan(self, value: Array) -> Array:
        return np.asarray(~np.isfinite(value))

    def standardise(self, value: Array, centre: float, scale: float) -> Array:
        return np.asarray((value - _floats(centre)) / _floats(scale))

    def sine_and_cosine(self, seconds: Array, step: int, period: int) -> tuple[Array, Array]:
        """The exports take whole periods off first, so only the date's own rounding counts."""
        return super().sine_and_cosine(seconds.astype(float), step, period)


def in_floats(model: SavedModel, rows: pd.DataFrame) -> tuple[Array, Array]:
    """The network's inputs for typed rows, and the probabilities or the target in its own units."""
    encoder = model.encoder
    columns = {name: _floats(rows[name].to_numpy()) for name in encoder.numeric}
    columns |= {name: _floats(as_seconds(rows[name])) for name in encoder.dates}
    for name, known in encoder.known_categories.items():
        columns[name] = encoder.codes(rows[name], known)
    x = _floats(np.column_stack([block.value for block in encoder.blocks(columns, _InFloats())]))
    outputs = model.outputs(x, np.float32)
    if encoder.classes:
        return x, softmax(outputs, axis=1)
    return x, outputs[:, 0] * _floats(encoder.target_scale) + _floats(encoder.target_mean)
