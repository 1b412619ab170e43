"""Real numbers as integers, and functions of them by interpolation in small tables."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from trainables.data.arrays import Array

GAP, MOST = -(2**31), 2**31 - 1
INPUT_ONE = 512
"""The integer that stands for an input of 1, which is one standard deviation."""
LOG_ONE, ASINH_ONE = 1024, 2048

LOG_TABLE = np.round(LOG_ONE * np.log2(1 + np.arange(17) / 16)).astype(np.int64)
ASINH_TABLE = np.round(ASINH_ONE * np.arcsinh(2 ** (np.arange(65) / 4 - 11))).astype(np.int64)
"""asinh of 2^t, for t from −11 to 5. Above that it is a straight line in t."""
SINE_TABLE = np.round(INPUT_ONE * np.sin(np.arange(33) * np.pi / 16)).astype(np.int64)

_ROOM = 2**30


@dataclass(frozen=True)
class Scale:
    """A value is passed as the whole number nearest to (value − origin) × factor."""

    origin: float
    factor: float

    @classmethod
    def decimal(cls, low: float, high: float, step: float) -> Self:
        """Choose a power of ten that resolves `step`, as far as the values' range allows."""
        wanted = math.ceil(-math.log10(step))
        possible = math.floor(math.log10(_ROOM / max(high - low, step)))
        power = min(max(wanted, 0), possible)
        is_far = max(abs(low), abs(high)) * 10.0**power > 2 * _ROOM - 2
        return cls(round((low + high) / 2, power) if is_far else 0.0, 10.0**power)

    def whole(self, values: Array | float) -> Array:
        """Round values, holding those that are too large. NaN becomes `GAP`."""
        with np.errstate(over="ignore"):
            scaled = np.floor((np.asarray(values, float) - self.origin) * self.factor + 0.5)
        return np.asarray(np.nan_to_num(scaled.clip(-MOST, MOST), nan=GAP), np.int64)

    def real(self, whole: Array | int) -> Array:
        return np.asarray(whole / self.factor + self.origin)


def _interpolate(table: Array, place: Array) -> Array:
    """`place` counts 256ths of the step between two entries."""
    low, high = table[place >> 8], table[np.minimum((place >> 8) + 1, len(table) - 1)]
    return np.asarray(low + (((high - low) * (place & 255) + 128) >> 8))


def asinh(size: Array, log_spread: int) -> Array:
    """Compute asinh(size / spread), from the difference of their logarithms to base 2."""
    exponent = np.frexp(np.maximum(size, 1))[1].astype(np.int64) - 1
    fraction = (size << (31 - exponent)) >> 19 & 4095
    place = exponent * LOG_ONE + _interpolate(LOG_TABLE, fraction) - log_spread + 11 * LOG_ONE
    top = 16 * LOG_ONE
    beyond = ASINH_TABLE[-1] + ((place - top) * 1420 >> 10)  # 1420 / 1024 is 2 ln 2
    found = np.where(place < top, _interpolate(ASINH_TABLE, place.clip(0, top)), beyond)
    return np.where((size == 0) | (place < 0), 0, np.minimum(found, 65535))


def sine(turn: Array) -> Array:
    """`turn` counts 2^32 to the circle."""
    return _interpolate(SINE_TABLE, turn % 2**32 >> 19)
