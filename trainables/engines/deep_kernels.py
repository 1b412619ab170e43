"""Whole steps of a network, compiled: Python's calls would outlast a small one's sums.

A network is a flat array of its matrices. A row of `layout` says where one layer's parts lie, in it
and in `work`, which holds the transposed matrices and a tile of units for the input and each layer.
"""

import numpy as np
from numba import njit

from trainables.data.arrays import Array
from trainables.engines import block_kernels
from trainables.engines.compiling import kernel
from trainables.engines.kernels import (
    ADD,
    CONTINUE,
    MASK,
    RELU,
    SET,
    adam,
    cross_entropy,
    product,
    soft_cross_entropy,
    squared_error,
)
from trainables.engines.simd import LANES

# The columns of `layout`: four sizes, and where four things begin. Then, for a block, its
# activation, whether it has a skip, and where five more things begin. Those that it lacks are NONE.
TILE, FAN_IN, WIDTH, PADDED, MATRIX, TRANSPOSED, BELOW, UNITS = range(8)
ACTIVATION, SKIPS, SUMS, SLOPES, NORM, LIVE, STANDARD = range(8, 15)
COLUMNS, NONE = 15, -1

NARROW = 3
"""A last layer with at most this many outputs is not worth a vector's lanes."""

_FLAT, _DENSE, _LAYOUT = "float32[::1]", "float32[:, ::1]", "int64[:, ::1]"
_DATA = f"Tuple((Array(float32, 2, 'C', readonly=True), {_DENSE}, int64[::1], {_FLAT}))"


@njit(inline="always")
def _view(flat: Array, start: int, rows: int, columns: int) -> Array:
    return flat[start : start + rows * columns].reshape((rows, columns))


@njit(inline="always")
def _whole_vectors(columns: int) -> int:
    return -(-columns // LANES) * LANES


@njit(inline="always")
def _matrix(flat: Array, layer: Array) -> Array:
    return _view(flat, layer[MATRIX], 1 + layer[FAN_IN], layer[PADDED])


@njit(inline="always")
def _transposed(work: Array, layer: Array) -> Array:
    return _view(work, layer[TRANSPOSED], layer[WIDTH], _whole_vectors(layer[FAN_IN]))


@njit(inline="always")
def _below(work: Array, layer: Array, rows: int) -> Array:
    """The tile under a layer. Before a row's units is a vector that ends in a 1, for the bias."""
    return _view(work, layer[BELOW], rows, LANES + _whole_vectors(layer[FAN_IN]))


@njit(inline="always")
def _inputs(work: Array, layer: Array, rows: int) -> Array:
    return _below(work, layer, rows)[:, LANES - 1 : LANES + layer[FAN_IN]]


@njit(inline="always")
def _units(work: Array, layer: Array, rows: int) -> Array:
    return _view(work, layer[UNITS], rows, LANES + layer[PADDED])[:, LANES:]


@njit(inline="always")
def _part(flat: Array, layer: Array, start: int, rows: int) -> Array:
    """So many rows as wide as the layer, from where the column `start` of the layout says."""
    return _view(flat, layer[start], rows, layer[PADDED])


@njit(inline="always")
def _skip(work: Array, layer: Array, rows: int) -> Array:
    return _below(work, layer, rows if layer[SKIPS] == 1 else 0)[:, LANES:]


@njit(inline="always")
def _norm(weights: Array, work: Array, layer: Array, rows: int) -> tuple[Array, Array, int, Array]:
    """The arguments that a normalisation takes both ways."""
    standard = _view(work, layer[STANDARD], rows, layer[PADDED] + LANES)
    return _part(weights, layer, NORM, 2), _part(work, layer, LIVE, 1), layer[WIDTH], standard


@kernel()
def _block_forward(weights: Array, work: Array, layer: Array, rows: int) -> None:
    z, slopes = _part(work, layer, SUMS, rows), _part(work, layer, SLOPES, rows)
    product(_inputs(work, layer, rows), _matrix(weights, layer), z, SET)
    if layer[NORM] != NONE:
        block_kernels.normalise(z, *_norm(weights, work, layer, rows))
    units, skip = _units(work, layer, rows), _skip(work, layer, rows)
    block_kernels.activate(layer[ACTIVATION], z, slopes, units, skip)


@kernel(f"void({_FLAT}, {_LAYOUT}, {_FLAT}, intp)")
def forward(weights: Array, layout: Array, work: Array, rows: int) -> None:
    """`transpose` must have seen these weights."""
    has_blocks = layout[0, ACTIVATION] != NONE
    for number, layer in enumerate(layout):
        matrix, units = _matrix(weights, layer), _units(work, layer, rows)
        if layer[ACTIVATION] != NONE:
            _block_forward(weights, work, layer, rows)
        elif has_blocks and layer[WIDTH] <= NARROW:
            below = _below(work, layer, rows)[:, LANES:]
            block_kernels.narrow_head(below, _transposed(work, layer), matrix[0], units)
        else:
            finish = SET if number == len(layout) - 1 else RELU
            product(_inputs(work, layer, rows), matrix, units, finish)


@njit(inline="always")
def _copy_transposed(source: Array, target: Array) -> None:
    for j in range(source.shape[1]):
        for i in range(source.shape[0]):
            target[j, i] = source[i, j]


@kernel(f"void({_FLAT}, {_LAYOUT}, {_FLAT})")
def transpose(weights: Array, layout: Array, work: Array) -> None:
    for layer in layout[1:]:
        _copy_transposed(_matrix(weights, layer)[1:, : layer[WIDTH]], _transposed(work, layer))


@kernel()
def _add_gradient(gradient: Array, work: Array, layer: Array, delta: Array) -> None:
    matrix, rows = _matrix(gradient, layer), len(delta)
    if layer[WIDTH] > NARROW:
        product(_inputs(work, layer, rows).T, delta, matrix, CONTINUE)
        return
    below = _below(work, layer, rows)  # the very same sums, with the lanes along the inputs
    sums = np.zeros((layer[WIDTH], below.shape[1]), np.float32)
    own = sums[:, LANES - 1 : LANES + layer[FAN_IN]]
    _copy_transposed(matrix[:, : layer[WIDTH]], own)
    product(delta[:, : layer[WIDTH]].T, below, sums, CONTINUE)
    _copy_transposed(own, matrix)


@kernel()
def _block_backward(weights: Array, gradient: Array, work: Array, layer: Array, rows: int) -> Array:
    """Take the gradient of a block's units back to its linear part, and return it."""
    delta = _part(work, layer, SLOPES, rows)
    block_kernels.multiply(delta, _units(work, layer, rows))
    if layer[NORM] != NONE:
        of_norm = _part(gradient, layer, NORM, 2)
        block_kernels.normalise_back(delta, *_norm(weights, work, layer, rows), of_norm)
    return delta


@kernel()
def _backward(weights: Array, gradient: Array, layout: Array, work: Array, rows: int) -> None:
    """Add a tile's gradient. Each layer's units are overwritten by their own gradient."""
    finish = MASK if layout[0, ACTIVATION] == NONE else SET
    for number in range(len(layout) - 1, -1, -1):
        layer = layout[number]
        delta = units = _units(work, layer, rows)
        if layer[ACTIVATION] != NONE:
            delta = _block_backward(weights, gradient, work, layer, rows)
        _add_gradient(gradient, work, layer, delta)
        if number > 0:
            below, skips = _below(work, layer, rows)[:, LANES:], layer[SKIPS] == 1
            if skips:
                block_kernels.copy(below, units)
            own = delta[:, : layer[WIDTH]]
            product(own, _transposed(work, layer), below, ADD if skips else finish)


@kernel()
def _loss(out: Array, data: tuple[Array, Array, Array, Array], rows: Array, scale: float) -> float:
    _, targets, labels, row_weights = data
    if len(row_weights):
        row_weights = row_weights[rows]
    if len(labels):
        return cross_entropy(out, labels[rows], row_weights, scale)
    chosen = np.empty((len(rows), targets.shape[1]), np.float32)
    for i, row in enumerate(rows):
        for j in range(targets.shape[1]):
            chosen[i, j] = targets[row, j]
    if targets.shape[1] == 1:
        return squared_error(out, chosen[:, 0], row_weights, scale)
    return soft_cross_entropy(out, chosen, row_weights, scale)


@kernel(nogil=True)
def backpropagate(
    weights: Array,
    gradient: Array,
    layout: Array,
    work: Array,
    data: tuple[Array, Array, Array, Array],
    batch: Array,
) -> float:
    x, head, loss = data[0], layout[-1], 0.0
    gradient[:] = 0
    transpose(weights, layout, work)
    for top in range(0, len(batch), head[TILE]):
        rows = batch[top : top + head[TILE]]
        tile = _below(work, layout[0], len(rows))
        for i, row in enumerate(rows):
            for j in range(x.shape[1]):
                tile[i, LANES + j] = x[row, j]
        forward(weights, layout, work, len(rows))
        out = _units(work, head, len(rows))[:, : head[WIDTH]]
        loss += _loss(out, data, rows, np.float32(1 / len(batch)))
        _backward(weights, gradient, layout, work, len(rows))
    return loss


# With a signature it is compiled on import, and not within a run's time limit. Without the GIL, a
# worker goes on answering Ray.
@kernel(
    f"({_DENSE}, {_FLAT}, {_FLAT}, {_LAYOUT}, {_FLAT}, {_DATA}, UniTuple(int64[::1], 2), {_DENSE})",
    nogil=True,
)
def train(
    state: Array,
    gradient: Array,
    scales: Array,
    layout: Array,
    work: Array,
    data: tuple[Array, Array, Array, Array],
    batches: tuple[Array, Array],
    settings: Array,
) -> Array:
    """Take a step for each row of `settings`, which holds the numbers that `adam` takes.

    `data` is the inputs, the targets as columns, the class numbers if those are given instead, and
    the rows' weights, if any.
    `batches` is the rows of one step after another, and where each step's begin and end.
    """
    (order, bounds), losses = batches, np.empty(len(settings))
    for step in range(len(settings)):
        batch = order[bounds[step] : bounds[step + 1]]
        losses[step] = backpropagate(state[0], gradient, layout, work, data, batch)
        adam(state, gradient, scales, settings[step])
    return losses
