"""A saved model as a C header or an ONNX graph computes it, in floats or in doubles."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from depthsep.fitting.saved_model import SavedModel, class_table
from trainables.data.arrays import Array
from trainables.data.tabular.encoder import as_seconds
from trainables.data.tabular.operations import Operations


class _Rounded(Operations):
    """Computes in one floating-point type, with the constants that an export would hold."""

    def __init__(self, real: type[np.floating]) -> None:
        self.real, self.limits = real, np.finfo(real)

    def given(self, values: ArrayLike) -> Array:
        """Subnormal numbers count as 0, as they do on many chips and under fast maths."""
        return np.where(np.abs(values) < self.limits.tiny, 0, values).astype(self.real)

    def held(self, values: ArrayLike) -> Array:
        return self.given(np.clip(values, float(self.limits.min), float(self.limits.max)))

    def is_nan(self, value: Array) -> Array:
        return np.asarray(~np.isfinite(value))

    def equals(self, value: Array, constant: float) -> Array:
        return np.asarray(value == self.held(constant))

    def is_outside(self, value: Array, low: float, high: float) -> Array:
        return np.asarray((value < self.held(low)) | (value > self.held(high)))

    def where(self, condition: Array, constant: float, otherwise: Array) -> Array:
        return np.where(condition, self.held(constant), otherwise)

    def standardise(self, value: Array, centre: float, scale: float) -> Array:
        return np.asarray((value - self.held(centre)) / self.held(scale))

    def asinh(self, value: Array) -> Array:
        return np.asarray(np.arcsinh(self.held(value)))

    def clip(self, value: Array, low: float, high: float) -> Array:
        return np.asarray(value.clip(self.held(low), self.held(high)))

    def hold(self, value: Array, limits: tuple[float, float], ends: tuple[float, float]) -> Array:
        (low, high), (first, last) = map(self.held, limits), ends
        return self.where(value < low, first, self.where(value > high, last, value))

    def sine_and_cosine(self, seconds: Array, step: int, period: int) -> tuple[Array, Array]:
        """The exports take whole periods off first, so only the date's own rounding counts."""
        return super().sine_and_cosine(seconds.astype(float), step, period)


class FloatingModel:
    def __init__(self, model: SavedModel, precision: str) -> None:
        self._model = model
        self._ops = _Rounded(np.float32 if precision == "float" else np.float64)

    @np.errstate(all="ignore")
    def encode(self, rows: pd.DataFrame) -> Array:
        """The network's inputs for typed rows."""
        encoder, given = self._model.encoder, self._ops.given
        columns = {name: given(rows[name].to_numpy()) for name in encoder.numeric}
        columns |= {name: given(as_seconds(rows[name])) for name in encoder.dates}
        for name, known in encoder.known_categories.items():
            columns[name] = encoder.codes(rows[name], known)
        blocks = encoder.blocks(columns, self._ops)
        return np.column_stack([block.value for block in blocks]).astype(np.float32)

    @np.errstate(all="ignore")
    def predict_typed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """As for a `SavedModel`."""
        model, encoder, held = self._model, self._model.encoder, self._ops.held
        x = self._ops.given(self.encode(rows))
        for number, (weights, biases) in enumerate(model.layers):
            x = (np.maximum(x, 0) if number else x) @ held(weights.T) + held(biases)
        if encoder.classes:
            return class_table(encoder.classes, x, x - np.log(model.thresholds or 1))
        quantities = x[:, 0] * held(encoder.target_scale) + held(encoder.target_mean)
        return pd.DataFrame({"prediction": quantities.astype(float)})
