"""The operations in which an encoder describes a network's inputs, here computed with NumPy.

The C and ONNX exports override each method to write code instead. So all three follow the one
description in encoder.py.
"""

from typing import Any

import numpy as np

Value = Any
"""A column with a value for each row: an array, a C expression, or the name of an ONNX value."""


class Operations:
    def is_nan(self, value: Value) -> Value:
        return np.isnan(value)

    def equals(self, value: Value, constant: float) -> Value:
        return value == constant

    def is_outside(self, value: Value, low: float, high: float) -> Value:
        return (value < low) | (value > high)

    def either(self, first: Value, second: Value) -> Value:
        return first | second

    def where(self, condition: Value, constant: float, otherwise: Value) -> Value:
        return np.where(condition, constant, otherwise)

    def standardise(self, value: Value, centre: float, scale: float) -> Value:
        return (value - centre) / scale

    def asinh(self, value: Value) -> Value:
        return np.arcsinh(value)

    def clip(self, value: Value, low: float, high: float) -> Value:
        return np.clip(value, low, high)

    def hold(self, value: Value, limits: tuple[float, float], ends: tuple[float, float]) -> Value:
        """Replace a value beyond one of the `limits` with the one of the `ends` on that side."""
        return np.where(value < limits[0], ends[0], np.where(value > limits[1], ends[1], value))

    def sine_and_cosine(self, seconds: Value, step: int, period: int) -> tuple[Value, Value]:
        """The angle is the time's place in its period, after rounding it down to a whole step."""
        angle = 2 * np.pi * (seconds // step * step % period) / period
        return np.sin(angle), np.cos(angle)

    def one_hot(self, position: Value, count: int) -> Value:
        """Give `count` inputs, of which only the one at `position` is 1. With −1, none is."""
        return position[:, None] == np.arange(count)

    def look_up(self, position: Value, table: list[list[float]]) -> Value:
        """Give the table's row at `position`, or zeros for −1."""
        return np.pad(table, [(0, 1), (0, 0)])[position]


NUMPY = Operations()
