"""The compiled steps of SGD, Muon and SOAP. Their rules are explained in `optimizers`.

A layer's `gradient` may have any strides, and is replaced by the direction of its step. All other
matrices have rows that are padded with zeros to whole vectors.
"""

import numpy as np

from trainables.data.arrays import Array
from trainables.engines.compiling import kernel
from trainables.engines.kernels import ADD, SET, product
from trainables.engines.simd import LANES, PAIRS_FIT, load, repeat, store, sum_of_lanes, zeros

_FLAT, _MATRIX, _DENSE = "float32[::1]", "float32[:, :]", "float32[:, ::1]"
_STRIP = 2 * LANES if PAIRS_FIT else LANES
f32 = np.float32


@kernel(f"void({_DENSE}, {_FLAT}, {_FLAT}, float32, float32, float32, float32)")
def sgd(
    state: Array,
    gradient: Array,
    scales: Array,
    rate: float,
    momentum: float,
    decay: float,
    penalty: float,
) -> None:
    """One step on `state`, whose first rows are the weights and their velocity."""
    weights, velocity = state[0], state[1]
    for i in range(len(weights)):
        g = gradient[i] + penalty * weights[i]
        if len(scales):
            g *= scales[i]
        velocity[i] = momentum * velocity[i] + g + decay * weights[i]
        weights[i] -= rate * velocity[i]


@kernel(f"void({_FLAT}, {_FLAT}, {_FLAT}, float32, float32)", _nrt=False)
def descend(weights: Array, direction: Array, scales: Array, rate: float, shrink: float) -> None:
    for i in range(len(weights)):
        step = rate * scales[i] if len(scales) else rate
        weights[i] = weights[i] * shrink - step * direction[i]


@kernel(f"void({_MATRIX}, {_DENSE})", _nrt=False)
def _read(gradient: Array, x: Array) -> None:
    for i in range(gradient.shape[0]):
        for j in range(gradient.shape[1]):
            x[i, j] = gradient[i, j]


@kernel(f"void({_DENSE}, {_MATRIX}, float32)", _nrt=False)
def _write(x: Array, gradient: Array, factor: float) -> None:
    for i in range(gradient.shape[0]):
        for j in range(gradient.shape[1]):
            gradient[i, j] = factor * x[i, j]


@kernel(f"void({_DENSE}, float32, {_DENSE}, float32)", _nrt=False)
def _mix(target: Array, own: float, other: Array, share: float) -> None:
    """target = own × target + share × other"""
    for i in range(len(target)):
        for j in range(0, target.shape[1], LANES):
            kept = repeat(own) * load(target, i, j, zeros())
            store(target, i, j, kept + repeat(share) * load(other, i, j, zeros()))


@kernel(f"float32({_DENSE})", _nrt=False)
def _norm(x: Array) -> float:
    squares = zeros()
    for i in range(len(x)):
        for j in range(0, x.shape[1], LANES):
            lanes = load(x, i, j, zeros())
            squares = squares + lanes * lanes
    return np.sqrt(sum_of_lanes(squares))


@kernel(f"void({_DENSE}, {_DENSE}, intp)", _nrt=False)
def _upper_gram(x: Array, out: Array, finish: int) -> None:
    """xᵀx, on and above the diagonal."""
    for left in range(0, len(out), _STRIP):
        right = left + _STRIP
        product(x[:, : min(right, len(out))].T, x[:, left:right], out[:, left:right], finish)


@kernel(f"void({_DENSE})", _nrt=False)
def mirror(gram: Array) -> None:
    """Complete what `_upper_gram` left out."""
    for i in range(_STRIP, len(gram)):
        for j in range(i - i % _STRIP):
            gram[i, j] = gram[j, i]


@kernel(f"void({_MATRIX}, {', '.join([_DENSE] * 5)}, {_FLAT})", _nrt=False, error_model="numpy")
def muon(
    gradient: Array,
    momentum: Array,
    x: Array,
    y: Array,
    gram: Array,
    factor: Array,
    settings: Array,
) -> None:
    """For a tall `gradient`. `x` and `y` are room for such a matrix, the next two for a square."""
    beta, a, b, c = settings[0], settings[1], settings[2], settings[3]
    iterations, least_norm, size = int(settings[4]), settings[5], settings[6]
    _read(gradient, x)
    _mix(momentum, beta, x, f32(1) - beta)
    _mix(x, f32(1) - beta, momentum, beta)
    _mix(x, f32(1) / max(_norm(x), least_norm), x, f32(0))
    for _ in range(iterations):
        _upper_gram(x, gram, SET)
        mirror(gram)
        _upper_gram(gram, factor, SET)
        mirror(factor)
        _mix(factor, c, gram, b)
        for i in range(len(factor)):
            factor[i, i] += a
        product(x[:, : len(factor)], factor, y, SET)
        x, y = y, x
    _write(x, gradient, size)


@kernel(f"void({', '.join([_DENSE] * 3)}, {_FLAT})", _nrt=False, error_model="numpy")
def _adam(x: Array, mean: Array, square: Array, settings: Array) -> None:
    beta1, beta2, epsilon = settings[0], settings[1], settings[2]
    unbias_mean, unbias_root = settings[3], settings[4]
    for i in range(len(x)):
        for j in range(x.shape[1]):
            g = x[i, j]
            first = mean[i, j] + (f32(1) - beta1) * (g - mean[i, j])
            second = beta2 * square[i, j] + (f32(1) - beta2) * g * g
            mean[i, j], square[i, j] = first, second
            x[i, j] = first * unbias_mean / (np.sqrt(second) * unbias_root + epsilon)


@kernel(f"void({_MATRIX}, UniTuple({_DENSE}, 10), {_FLAT})", _nrt=False)
def soap(gradient: Array, arrays: tuple[Array, ...], settings: Array) -> None:
    """A side whose matrices are empty is not rotated. With neither, this is Adam."""
    mean, square, left_gram, left, right_gram, right, right_back, x, y, transposed = arrays
    beta2, rows, columns = settings[1], gradient.shape[0], gradient.shape[1]
    _read(gradient, x)
    if len(right):
        _mix(right_gram, beta2, right_gram, f32(0))
        _upper_gram(x, right_gram, ADD)
        product(x[:, :columns], right, y, SET)
        x, y = y, x
    if len(left):
        _read(gradient.T, transposed)
        _mix(left_gram, beta2, left_gram, f32(0))
        _upper_gram(transposed, left_gram, ADD)
        product(left[:, :rows].T, x, y, SET)
        x, y = y, x
    _adam(x, mean, square, settings)
    if len(left):
        product(left[:, :rows], x, y, SET)
        x, y = y, x
    if len(right):
        product(x[:, :columns], right_back, y, SET)
        x, y = y, x
    _write(x, gradient, f32(1))
