"""The compiled inner loops: a matrix product with the activation fused in, losses and Adam.

Layers this narrow spend more time in a BLAS's packing and in separate activation passes than
in arithmetic. Sums here run in one fixed order, so no result depends on threads or timing.
"""

from typing import Any

import numpy as np
from numba import njit

from trainables.data.arrays import Array
from trainables.engines.compiling import kernel
from trainables.engines.simd import (
    LANES,
    PAIRS_FIT,
    load,
    multiply_add,
    ones,
    paired_zeros,
    splat,
    store,
    where_positive,
    zeros,
)

# What `product` does with z = a @ b.
SET = 0  # out = z
ADD = 1  # out += z
RELU = 2  # out = max(z, 0)
MASK = 3  # out = z where out was positive, else 0
CONTINUE = 4  # the sums go on from out, so a product taken in parts gives the same bits

UNWEIGHTED = np.zeros(0, np.float32)
"""In place of the rows' weights, this counts every row once."""

_FLOATS_IN_CACHE, _FLOATS_A_PANEL = 2**20, 2**16

_MATRIX = "float32[:, :]"
_DENSE = "float32[:, ::1]"


def padded(columns: int) -> int:
    return -(-columns // LANES) * LANES


def aligned(*shape: int) -> Array:
    """Float32 zeros that start on a cache line."""
    size = int(np.prod(shape))
    raw = np.zeros(size + LANES, np.float32)
    start = -raw.ctypes.data % 64 // 4
    return raw[start : start + size].reshape(shape)


@njit(inline="always")
def _end_of_pairs(left: int, right: int) -> int:
    """Columns are taken two vectors at a time up to here, and one at a time from here."""
    return right - (right - left) % (2 * LANES) if PAIRS_FIT else left


@njit(inline="always")
def _block(
    a: Array, b: Array, out: Array, finish: int, top: int, column: int, zero: Any
) -> tuple[Any, ...]:
    """Six rows of a @ b, as wide as `zero`, in registers. Rows past the end repeat the last."""
    last = a.shape[0] - 1
    r1, r2, r3 = min(top + 1, last), min(top + 2, last), min(top + 3, last)
    r4, r5 = min(top + 4, last), min(top + 5, last)
    z0 = z1 = z2 = z3 = z4 = z5 = zero
    if finish == CONTINUE:
        z0, z1 = load(out, top, column, zero), load(out, r1, column, zero)
        z2, z3 = load(out, r2, column, zero), load(out, r3, column, zero)
        z4, z5 = load(out, r4, column, zero), load(out, r5, column, zero)
    tall = top + 3 <= last
    for k in range(a.shape[1]):
        lanes = load(b, k, column, zero)
        z0 = multiply_add(splat(a, top, k, zero), lanes, z0)
        z1 = multiply_add(splat(a, r1, k, zero), lanes, z1)
        z2 = multiply_add(splat(a, r2, k, zero), lanes, z2)
        if tall:
            z3 = multiply_add(splat(a, r3, k, zero), lanes, z3)
            z4 = multiply_add(splat(a, r4, k, zero), lanes, z4)
            z5 = multiply_add(splat(a, r5, k, zero), lanes, z5)
    return z0, z1, z2, z3, z4, z5


@njit(inline="always")
def _put(block: tuple[Any, ...], out: Array, row: int, column: int, finish: int) -> None:
    for z in block:
        if row < out.shape[0]:
            if finish == ADD:
                z = multiply_add(load(out, row, column, z), ones(z), z)
            elif finish == RELU:
                z = where_positive(z, z)
            elif finish == MASK:
                z = where_positive(load(out, row, column, z), z)
            store(out, row, column, z)
        row += 1


@njit(inline="always")
def _panel(a: Array, b: Array, out: Array, finish: int, left: int, right: int) -> None:
    middle = _end_of_pairs(left, right)
    out = out[: a.shape[0]]
    for top in range(0, a.shape[0], 6):
        for column in range(left, middle, 2 * LANES):
            _put(_block(a, b, out, finish, top, column, paired_zeros()), out, top, column, finish)
        for column in range(middle, right, LANES):
            _put(_block(a, b, out, finish, top, column, zeros()), out, top, column, finish)


@kernel(f"void({_MATRIX}, {_MATRIX}, {_MATRIX}, intp)", _nrt=False)
def product(a: Array, b: Array, out: Array, finish: int) -> None:
    """a @ b into `out`. `a` may have any strides; `b` and `out` have padded, contiguous rows."""
    depth, columns = b.shape
    width = max(columns, LANES)
    if depth * columns > _FLOATS_IN_CACHE:  # a panel at a time, which changes no sum
        width = max(1, _FLOATS_A_PANEL // (depth * LANES)) * LANES
    for left in range(0, columns, width):
        _panel(a, b, out, finish, left, min(left + width, columns))


@njit(inline="always")
def _open(mask: Array, row: int, column: int, z: Any, head: Any, total: Any) -> Any:
    store(mask, row, column, where_positive(z, ones(z)))
    return multiply_add(where_positive(z, z), head, total)


@njit(inline="always")
def _gate_block(arrays: tuple[Array, ...], rows: Any, column: int, zero: Any, sums: Any) -> Any:
    """Four rows of `gate`, as wide as `zero`."""
    (x, weights, head, mask), (r0, r1, r2, r3) = arrays, rows
    z0 = z1 = z2 = z3 = load(weights, 0, column, zero)
    for k in range(1, x.shape[1]):
        lanes = load(weights, k, column, zero)
        z0 = multiply_add(splat(x, r0, k, zero), lanes, z0)
        z1 = multiply_add(splat(x, r1, k, zero), lanes, z1)
        z2 = multiply_add(splat(x, r2, k, zero), lanes, z2)
        z3 = multiply_add(splat(x, r3, k, zero), lanes, z3)
    outer = load(head, 0, column, zero)
    return (
        _open(mask, r0, column, z0, outer, sums[0]),
        _open(mask, r1, column, z1, outer, sums[1]),
        _open(mask, r2, column, z2, outer, sums[2]),
        _open(mask, r3, column, z3, outer, sums[3]),
    )


@kernel(f"void({', '.join([_DENSE] * 5)})", _nrt=False)
def gate(x: Array, weights: Array, head: Array, mask: Array, sums: Array) -> None:
    """With z = x @ weights: mask = (z > 0), and each row of `sums` adds up to relu(z) @ head[0].

    The first column of `x` is taken to be ones.
    """
    arrays, last = (x, weights, head, mask), x.shape[0] - 1
    middle = _end_of_pairs(0, weights.shape[1])
    for top in range(0, x.shape[0], 4):
        rows = top, min(top + 1, last), min(top + 2, last), min(top + 3, last)
        totals = zeros(), zeros(), zeros(), zeros()
        for column in range(0, middle, 2 * LANES):
            totals = _gate_block(arrays, rows, column, paired_zeros(), totals)
        for column in range(middle, weights.shape[1], LANES):
            totals = _gate_block(arrays, rows, column, zeros(), totals)
        for i in range(4):
            store(sums, rows[i], 0, totals[i])


@njit(inline="always")
def _weight(row_weights: Array, row: int) -> Any:
    return row_weights[row] if len(row_weights) else np.float32(1)


@kernel(f"float64({_MATRIX}, float32[:], float32[:], float32)")
def squared_error(out: Array, y: Array, row_weights: Array, scale: float) -> float:
    """Return scale × the weighted sum of the losses, and replace `out` by its gradient."""
    total = 0.0
    for row in range(len(y)):
        weight, residual = _weight(row_weights, row), out[row, 0] - y[row]
        total += weight * residual * residual
        out[row, 0] = 2 * scale * weight * residual
    return total * scale


@kernel(f"float64({_MATRIX}, int64[:], float32[:], float32)", error_model="numpy")
def cross_entropy(out: Array, y: Array, row_weights: Array, scale: float) -> float:
    """Return scale × the weighted sum of the losses, and replace `out` by its gradient."""
    total = 0.0
    for row in range(len(y)):
        weight, top, mass = _weight(row_weights, row), out[row, 0], np.float32(0)
        for k in range(1, out.shape[1]):
            top = max(top, out[row, k])
        total += weight * (top - out[row, y[row]])
        for k in range(out.shape[1]):
            out[row, k] = np.exp(out[row, k] - top)
            mass += out[row, k]
        total += weight * np.log(mass)
        out[row, y[row]] -= mass
        for k in range(out.shape[1]):
            out[row, k] *= scale * weight / mass
    return total * scale


@kernel(f"float64({_MATRIX}, {_MATRIX}, float32[:], float32)", error_model="numpy")
def soft_cross_entropy(out: Array, y: Array, row_weights: Array, scale: float) -> float:
    """Do what `cross_entropy` does, against a probability for each class."""
    total = 0.0
    for row in range(len(y)):
        weight, top, mass = _weight(row_weights, row), out[row, 0], np.float32(0)
        for k in range(1, out.shape[1]):
            top = max(top, out[row, k])
        for k in range(out.shape[1]):
            total += weight * y[row, k] * (top - out[row, k])
            out[row, k] = np.exp(out[row, k] - top)
            mass += out[row, k]
        total += weight * np.log(mass)
        for k in range(out.shape[1]):
            out[row, k] = scale * weight * (out[row, k] / mass - y[row, k])
    return total * scale


@kernel(f"void({_DENSE}, float32)", _nrt=False)
def follow(state: Array, share: float) -> None:
    """Move the running average, which is the fourth row if there is one, towards the weights."""
    if len(state) > 3:
        weights, average = state[0], state[3]
        for i in range(len(weights)):
            average[i] += share * (weights[i] - average[i])


@kernel(f"void({_DENSE}, {', '.join(['float32[::1]'] * 3)})", error_model="numpy")
def adam(state: Array, gradient: Array, scales: Array, settings: Array) -> None:
    """One step on `state`, whose rows are the weights, Adam's two moments and any average.

    `scales` is empty, or has a factor on the rate for each weight.
    """
    rate, unbias, beta1, beta2, epsilon, shrink, penalty, share = settings
    weights, mean, square = state[0], state[1], state[2]
    one = np.float32(1)
    for i in range(len(weights)):
        g = gradient[i] + penalty * weights[i]
        mean[i] += (one - beta1) * (g - mean[i])
        square[i] = beta2 * square[i] + (one - beta2) * g * g
        step = rate * scales[i] if len(scales) else rate
        weights[i] = weights[i] * shrink - step * mean[i] / (np.sqrt(square[i]) * unbias + epsilon)
    follow(state, share)
