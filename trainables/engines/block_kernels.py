"""What a `Block` adds to a linear layer, over a tile of rows: normalisation, activation and skip.

An activation is a plain loop, which LLVM turns into vector code. That needs functions without
branches or library calls, so exp and erf are written out; each is exact to about 2e-7.
Rows are padded to whole vectors, and the padding stays zero.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from trainables.data.arrays import Array
from trainables.engines.compiling import kernel
from trainables.engines.simd import LANES, load, repeat, store, sum_of_lanes, where_positive, zeros

ACTIVATIONS = ("relu", "gelu", "tanh", "silu")
RELU, GELU, TANH, SILU = range(len(ACTIVATIONS))
NORM_EPSILON = 1e-5

# NaN and infinity still spread, to show divergence.
_FAST: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}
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


@njit(inline="always")
def _at(matrix: Array, row: int, column: int) -> Any:
    return load(matrix, row, column, zeros())


@kernel(_nrt=False, **_FAST)
def _smooth(kind: int, values: Array, slopes: Array) -> None:
    """Replace each value of a flat array by its activation, and note the slope there."""
    if kind == GELU:
        for j in range(len(values)):
            values[j], slopes[j] = _gelu(values[j])
    elif kind == TANH:
        for j in range(len(values)):
            x = values[j]
            value = f32(2) * _sigmoid(f32(2) * x) - f32(1) + f32(0) * x  # keeps a NaN
            values[j], slopes[j] = value, f32(1) - value * value
    else:
        for j in range(len(values)):
            x, gate = values[j], _sigmoid(values[j])
            values[j], slopes[j] = x * gate, gate * (f32(1) + x * (f32(1) - gate))


@kernel()
def activate(kind: int, z: Array, slopes: Array, units: Array, skip: Array) -> None:
    """units = activation(z), plus `skip` unless that is empty. `z` is used up."""
    if kind != RELU:
        _smooth(kind, z.ravel(), slopes.ravel())
    for i in range(len(z)):
        for j in range(0, z.shape[1], LANES):
            value = _at(z, i, j)
            if kind == RELU:
                store(slopes, i, j, where_positive(value, repeat(1)))
                value = where_positive(value, value)
            store(units, i, j, value + _at(skip, i, j) if len(skip) else value)


@kernel(_nrt=False)
def multiply(target: Array, factor: Array) -> None:
    for i in range(len(target)):
        for j in range(0, target.shape[1], LANES):
            store(target, i, j, _at(target, i, j) * _at(factor, i, j))


@kernel(_nrt=False)
def copy(target: Array, source: Array) -> None:
    for i in range(len(target)):
        for j in range(0, target.shape[1], LANES):
            store(target, i, j, _at(source, i, j))


@kernel(_nrt=False, **_FAST)
def normalise(z: Array, norm: Array, live: Array, width: int, standard: Array) -> None:
    """Layer normalisation in place.

    `norm` has a row of biases and one of gains, and `live` a row with a 1 for each true unit. For
    the way back, a row of `standard` keeps the standardised units, and after them 1/σ.
    """
    columns = z.shape[1]
    for i in range(len(z)):
        sums = squares = zeros()
        for j in range(0, columns, LANES):
            sums = sums + _at(z, i, j)
        mean = repeat(sum_of_lanes(sums) / f32(width))
        for j in range(0, columns, LANES):
            centred = _at(z, i, j) - mean * _at(live, 0, j)
            squares = squares + centred * centred
            store(standard, i, j, centred)
        variance = sum_of_lanes(squares) / f32(width)
        standard[i, columns] = f32(1) / np.sqrt(variance + f32(NORM_EPSILON))
    for i in range(len(z)):  # apart, so that no row waits for its square root
        scale = repeat(standard[i, columns])
        for j in range(0, columns, LANES):
            unit = _at(standard, i, j) * scale
            store(standard, i, j, unit)
            store(z, i, j, unit * _at(norm, 1, j) + _at(norm, 0, j))


@kernel(_nrt=False, **_FAST)
def normalise_back(
    delta: Array, norm: Array, live: Array, width: int, standard: Array, gradient: Array
) -> None:
    """Take `delta` back through the normalisation in place, and add to its two rows of gradient."""
    columns = delta.shape[1]
    for i in range(len(delta)):
        sums = along = zeros()
        for j in range(0, columns, LANES):
            above, unit, gain = _at(delta, i, j), _at(standard, i, j), _at(norm, 1, j)
            store(gradient, 0, j, _at(gradient, 0, j) + above)
            store(gradient, 1, j, _at(gradient, 1, j) + above * unit)
            sums, along = sums + above * gain, along + above * gain * unit
        mean = repeat(sum_of_lanes(sums) / f32(width))
        mean_along, scale = repeat(sum_of_lanes(along) / f32(width)), repeat(standard[i, columns])
        for j in range(0, columns, LANES):
            shared = mean * _at(live, 0, j) + mean_along * _at(standard, i, j)
            store(delta, i, j, (_at(delta, i, j) * _at(norm, 1, j) - shared) * scale)


@kernel(_nrt=False)
def narrow_head(units: Array, transposed: Array, biases: Array, out: Array) -> None:
    """A linear layer with so few outputs that `product` would spend its lanes on their padding."""
    for i in range(len(units)):
        for output in range(len(transposed)):
            sums = zeros()
            for j in range(0, units.shape[1], LANES):
                sums = sums + _at(units, i, j) * _at(transposed, output, j)
            out[i, output] = biases[output] + sum_of_lanes(sums)
