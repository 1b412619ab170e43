"""Made-up rows that lie among a table's own."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from trainables.data.arrays import Array

_NEIGHBOURS = 20
_MOST_SOURCE_ROWS = 10_000
_MOST_RANDOM_SHARE = 0.25
_JITTER = 0.05
_FEW_VALUES = 20
_CHUNK = 8192


def _neighbours(x: Array) -> Array:
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(x) - 1), algorithm="brute")
    return np.asarray(search.fit(x).kneighbors(return_distance=False))


def _mixed(
    x: Array, columns: Array, near: Array, count: int, random: np.random.Generator
) -> tuple[Array, Array]:
    """Take each column from a row or one of its neighbours, and now and then from a random row.

    The random rows show the network which columns do not matter. The positions of the first rows
    are returned too.
    """
    own, random_row = random.integers(len(x), size=(2, count, 1))
    neighbour = near[own, random.integers(near.shape[1], size=(count, 1))]
    tosses = random.random((2, count, columns.max() + 1))
    sources = np.where(tosses[0] < 0.5, own, neighbour)
    sources = np.where(
        tosses[1] < _MOST_RANDOM_SHARE * random.random((count, 1)), random_row, sources
    )
    return np.take_along_axis(x, sources[:, columns], axis=0), own[:, 0]


def synthetic_rows(
    x: Array, columns: Array, count: int, random: np.random.Generator
) -> tuple[Array, Array]:
    """The new rows, and for each the position in `x` of the row that it was made from.

    `columns` says which inputs belong together, as the 0s and 1s of one category do.
    """
    used = random.permutation(len(x))[:_MOST_SOURCE_ROWS]
    x = x[used]
    near = _neighbours(x)
    continuous = np.array([len(np.unique(values)) > _FEW_VALUES for values in x.T])
    rows, origins = np.empty((count, x.shape[1]), np.float32), np.empty(count, int)
    for top in range(0, count, _CHUNK):
        chunk = rows[top : top + _CHUNK]
        chunk[:], origins[top : top + _CHUNK] = _mixed(x, columns, near, len(chunk), random)
        half = chunk[::2]  # which fills the space between the values that were seen
        half += _JITTER * continuous * random.standard_normal(half.shape, np.float32)
    return rows, used[origins]
