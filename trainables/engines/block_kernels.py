"""Compiled passes over a `Block`'s units: its normalisation, activation and skip, fused.

These are plain loops along a row, which LLVM turns into vector code. That needs functions without
branches or library calls, so exp and erf are written out; each is exact to about 2e-7.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from trainables.data.arrays import Array
from trainables.engines.compiling import kernel

ACTIVATIONS = ("relu", "gelu", "tanh", "silu")
RELU, GELU, TANH, SILU = range(len(ACTIVATIONS))
NORM_EPSILON = 1e-5

# Sums may be reordered, the same way every time. NaN and infinity still spread, to show divergence.
_FAST: dict[str, Any] = {"fastmath": {"contract", "reassoc"}, "error_model": "numpy"}
_DENSE = "float32[:, ::1]"
f32 = np.float32


@intrinsic
def _power_of_two(_: Any, exponent: Any) -> Any:
    """2 ** exponent, for a whole float32 from -126 to 127, put together from its bits."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = ir.IntType(32)
        biased = builder.add(builder.fptosi(args[0], whole), whole(127))
        return builder.bitcast(builder.shl(biased, whole(23)), ir.FloatType())

    return types.float32(types.float32), lower


@njit(inline="always", **_FAST)
def _decay(x: Any) -> Any:
    """exp(-x) for x ≥ 0: a power of two, times Taylor's series for what is left."""
    x = x if x < f32(80) else f32(80)
    halvings = np.floor(x * f32(1 / np.log(2)) + f32(0.5))
    r = halvings * f32(np.log(2)) - x
    tail = f32(1 / 6) + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720)))
    return _power_of_two(-halvings) * (f32(1) + r * (f32(1) + r * (f32(0.5) + r * tail)))


@njit(inline="always", **_FAST)
def _sigmoid(x: Any) -> Any:
    decay = _decay(abs(x))
    return (f32(1) if x >= 0 else decay) / (f32(1) + decay)


@njit(inline="always", **_FAST)
def _gelu(x: Any) -> tuple[Any, Any]:
    """The value and the slope. The normal tail is Abramowitz and Stegun's 7.1.26."""
    bell, t = _decay(f32(0.5) * x * x), f32(1) / (f32(1) + f32(0.3275911 / 2**0.5) * abs(x))
    series = f32(1.421413741) + t * (f32(-1.453152027) + t * f32(1.061405429))
    tail = f32(0.5) * bell * t * (f32(0.254829592) + t * (f32(-0.284496736) + t * series))
    below = f32(1) - tail if x >= 0 else tail
    return x * below, below + x * bell * f32((2 * np.pi) ** -0.5)


@njit(inline="always", **_FAST)
def _activate_row(kind: int, row: Array, slopes: Array) -> None:
    """Replace each value by its activation, and note the slope there."""
    if kind == RELU:
        for j in range(len(row)):
            shut = row[j] <= 0
            row[j], slopes[j] = (f32(0), f32(0)) if shut else (row[j], f32(1))
    elif kind == GELU:
        for j in range(len(row)):
            row[j], slopes[j] = _gelu(row[j])
    elif kind == TANH:
        for j in range(len(row)):
            value = f32(2) * _sigmoid(f32(2) * row[j]) - f32(1) + f32(0) * row[j]  # keeps a NaN
            row[j], slopes[j] = value, f32(1) - value * value
    else:
        for j in range(len(row)):
            x, gate = row[j], _sigmoid(row[j])
            row[j], slopes[j] = x * gate, gate * (f32(1) + x * (f32(1) - gate))


@kernel(f"void({_DENSE}, intp, intp, intp, intp, {_DENSE})", _nrt=False, **_FAST)
def activate(units: Array, first: int, rows: int, width: int, kind: int, slopes: Array) -> None:
    """Activate units[:rows, first : first + width] in place."""
    for i in range(rows):
        _activate_row(kind, units[i, first : first + width], slopes[i])


@kernel(
    f"void({_DENSE}, intp, intp, intp, {_DENSE}, {_DENSE}, float32[::1])",
    _nrt=False,
    **_FAST,
)
def normalise(
    units: Array, first: int, rows: int, width: int, norm: Array, standard: Array, scales: Array
) -> None:
    """Layer normalisation in place. `norm` holds the biases and the gains, as two rows.

    `standard` and `scales` keep the standardised units and 1/σ for the way back.
    """
    bias, gain = norm[0], norm[1]
    for i in range(rows):
        row, kept, total, squares = units[i, first : first + width], standard[i], f32(0), f32(0)
        for j in range(width):
            total += row[j]
        mean = total / f32(width)
        for j in range(width):
            squares += (row[j] - mean) * (row[j] - mean)
        scale = scales[i] = f32(1) / np.sqrt(squares / f32(width) + f32(NORM_EPSILON))
        for j in range(width):
            kept[j] = (row[j] - mean) * scale
            row[j] = kept[j] * gain[j] + bias[j]


@kernel(
    f"void({_DENSE}, intp, intp, {_DENSE}, {_DENSE}, float32[::1], {_DENSE})",
    _nrt=False,
    **_FAST,
)
def normalise_back(
    delta: Array,
    rows: int,
    width: int,
    norm: Array,
    standard: Array,
    scales: Array,
    gradient: Array,
) -> None:
    """Take `delta` back through the normalisation in place, and add to its two rows of gradient."""
    gain, of_bias, of_gain = norm[1], gradient[0], gradient[1]
    for i in range(rows):
        row, kept, total, along = delta[i], standard[i], f32(0), f32(0)
        for j in range(width):
            of_bias[j] += row[j]
            of_gain[j] += row[j] * kept[j]
        for j in range(width):
            total += row[j] * gain[j]
            along += row[j] * gain[j] * kept[j]
        mean, mean_along, scale = total / f32(width), along / f32(width), scales[i]
        for j in range(width):
            row[j] = (row[j] * gain[j] - mean - kept[j] * mean_along) * scale
