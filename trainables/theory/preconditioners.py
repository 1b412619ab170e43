"""Cheap approximate inverses of the kernel's matrix. No bound rests on their accuracy."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.sparse import csr_array

from trainables.data.arrays import Array
from trainables.theory import loops
from trainables.theory.shapes import apply_shapes, shapes
from trainables.theory.tiles import lower_blocks, tiles

Solve = Callable[[Array], Array]

_DIRECT_ROWS = 4096
"""Up to this many rows, the exact inverse is quick."""
_MOST_INPUTS = 12
"""With more inputs than this, neighbours are too far off to help."""
_NEIGHBOURS, _MORE_NEIGHBOURS, _MANY_ROWS = 80, 130, 100_000
_ROWS_A_COARSE_ONE, _MOST_COARSE = 8, 16_384
_LANDMARKS = 1536
_RIDGE = 1e-11
"""It keeps near twins factorable."""


def _exact(directions: Array) -> Solve:
    gram = shapes(directions, directions)
    gram.flat[:: len(gram) + 1] += _RIDGE
    factor = dpotrf(gram.T, lower=True, clean=False, overwrite_a=True)[0]  # cho_factor is slower
    return lambda vector: dpotrs(factor, vector, lower=True)[0]


def _groups(directions: Array, neighbours: int) -> Array:
    """Each row's nearest earlier rows, and then itself. Where they are too few, −1 stands in."""
    rows, single = len(directions), directions.astype(np.float32)
    largest, nearest = np.full((rows, neighbours), -2, np.float32), np.full((rows, neighbours), -1)
    for down, across in lower_blocks(rows):
        products = single[down] @ single[across].T
        loops.keep_largest(products, down.start, across.start, largest, nearest)
    return np.column_stack([nearest, np.arange(rows)])


def _whitening(directions: Array) -> csr_array:
    """Vecchia's: what is new in each row, given its nearest earlier ones, at a variance of 1."""
    groups = _groups(directions, _NEIGHBOURS if len(directions) < _MANY_ROWS else _MORE_NEIGHBOURS)
    (rows, size), combinations = groups.shape, np.zeros(groups.shape)
    last = np.eye(size)[-1]
    for row, group in enumerate(groups):
        members = group[group >= 0]
        solved = _exact(directions[members])(last[-len(members) :])
        combinations[row, -len(members) :] = solved / np.sqrt(solved[-1])
    starts = size * np.arange(rows + 1)
    return csr_array((combinations.ravel(), groups.clip(min=0).ravel(), starts), (rows, rows))


def _by_neighbours(directions: Array) -> Solve:
    """Neighbours get a residual's smooth part wrong, so the first rows are solved for exactly."""
    coarse = min(len(directions) // _ROWS_A_COARSE_ONE, _MOST_COARSE)
    exact, whitening = _exact(directions[:coarse]), _whitening(directions)

    def solve(vector: Array) -> Array:
        if np.abs(vector[:coarse]).max() > 1e-3 * np.abs(vector).max():  # as in the first step
            return np.append(exact(vector[:coarse]), np.zeros(len(vector) - coarse))
        solution: Array = whitening.T @ (whitening @ vector)
        solution[:coarse] += exact((vector - apply_shapes(directions, solution, coarse))[:coarse])
        return solution

    return solve


def _by_landmarks(directions: Array) -> Solve:
    """Invert Nyström's low-rank approximation of the matrix, plus its mean shortfall."""
    rows, landmarks = len(directions), directions[:_LANDMARKS]
    values, vectors = eigh(shapes(landmarks, landmarks), driver="evd")
    kept = values > 1e-9 * values[-1]
    whitening = vectors[:, kept] / np.sqrt(values[kept])
    factor, gram = np.empty((rows, kept.sum()), np.float32), np.zeros(2 * [kept.sum()])
    for tile in tiles(rows):
        factor[tile] = shapes(directions[tile], landmarks) @ whitening
        rounded = factor[tile].astype(np.float64)
        gram += rounded.T @ rounded
    shortfall = max(np.pi - np.trace(gram) / rows, 1e-6)
    inner = cho_factor(gram + shortfall * np.eye(len(gram)))

    def solve(vector: Array) -> Array:  # by Woodbury's identity
        shares = cho_solve(inner, sum(vector[tile] @ factor[tile] for tile in tiles(rows)))
        explained = np.concatenate([factor[tile] @ shares for tile in tiles(rows)])
        solution: Array = (vector - explained) / shortfall
        return solution

    return solve


def preconditioner(directions: Array) -> Solve:
    """For unit vectors whose first entry is the bias's."""
    if len(directions) <= _DIRECT_ROWS:
        return _exact(directions)
    has_neighbours = directions.shape[1] - 1 <= _MOST_INPUTS
    return _by_neighbours(directions) if has_neighbours else _by_landmarks(directions)
