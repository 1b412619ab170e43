"""The matrix of the ReLU kernel on unit vectors: √(1 − c²) + c·arccos(−c) of their cosines c."""

import numpy as np

from trainables.data.arrays import Array
from trainables.theory import loops
from trainables.theory.tiles import tiles

_TILE = 128


def shapes(first: Array, second: Array) -> Array:
    """For each row of `first` and each of `second`. Both may be stacks of matrices."""
    values: Array = first @ second.swapaxes(-1, -2).copy()
    loops.shape(values)
    return values


def apply_shapes(directions: Array, weights: Array, first: int | None = None) -> Array:
    """The matrix times `weights`, without holding it.

    With `first`, entries count only if their row or their column is among the first so many.
    """
    rows, sums = len(weights), np.zeros(len(weights))
    first = first or rows
    for across in tiles(first, _TILE):
        columns, left = directions[across].T.copy(), across.start
        loops.add_tile(directions[across] @ columns, left, left, weights, sums)
        for top in range(across.stop, rows, 2 * _TILE):
            loops.add_tile(directions[top : top + 2 * _TILE] @ columns, top, left, weights, sums)
    return sums
