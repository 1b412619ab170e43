"""The mixture of ReLU units through given rows that has the least squared weights."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh
from scipy.sparse.linalg import LinearOperator, cg

from trainables.data.arrays import Array

_TILE = 512
_LANDMARKS = 1536
_MOST_ITERATIONS = 30


def tiles(rows: int, size: int = _TILE) -> Iterator[slice]:
    return (slice(top, min(top + size, rows)) for top in range(0, rows, size))


def lower_blocks(rows: int, size: int = _TILE) -> Iterator[tuple[slice, slice]]:
    return ((down, across) for down in tiles(rows, size) for across in tiles(down.stop, size))


def _shape(cosine: Array) -> Array:
    """√(1 − c²) + c·arccos(−c). It works in place, as there are billions to compute."""
    np.clip(cosine, -1, 1, out=cosine)
    values: Array = np.arcsin(cosine)
    values += math.pi / 2
    values *= cosine
    np.square(cosine, out=cosine)
    np.subtract(1, cosine, out=cosine)
    values += np.sqrt(cosine, out=cosine)
    return values


def _polar(inputs: Array) -> tuple[Array, Array]:
    """Directions and scales, so that the kernel is two scales times the shape of their cosine."""
    norms = np.linalg.norm(inputs, axis=1)
    return inputs / norms[:, None], norms / math.sqrt(2 * math.pi * inputs.shape[1])


def kernel(first: Array, second: Array) -> Array:
    """The mean of [u·a]₊[u·b]₊ over unit vectors u, for each row a of `first` and b of `second`."""
    (down, row_scales), (across, column_scales) = _polar(first), _polar(second)
    values: Array = np.outer(row_scales, column_scales) * _shape(down @ across.T)
    return values


def apply_kernel(inputs: Array, weights: Array) -> Array:
    """The kernel's matrix times `weights`, in the precision of `inputs`, without holding it."""
    directions, scales = _polar(inputs)
    scaled, sums = (scales * weights).astype(inputs.dtype), np.zeros(len(inputs))
    for rows, columns in lower_blocks(len(inputs), _TILE // 2):
        block = _shape(directions[rows] @ directions[columns].T)
        sums[rows] += block @ scaled[columns]
        if rows != columns:
            sums[columns] += scaled[rows] @ block
    values: Array = scales * sums
    return values


def solve_in_place(gram: Array, y: Array) -> Array:
    """Solve from the lower triangle. A faint ridge keeps near twins factorable."""
    gram[np.diag_indices_from(gram)] += 1e-12 * gram.diagonal().max()
    factor = cho_factor(gram, lower=True, overwrite_a=True, check_finite=False)
    solution: Array = cho_solve(factor, y, check_finite=False)
    return solution


def direct_weights(inputs: Array, y: Array) -> Array:
    gram = np.zeros((len(y), len(y)), order="F")
    for rows, columns in lower_blocks(len(y)):
        gram[rows, columns] = kernel(inputs[columns], inputs[rows]).T
    return solve_in_place(gram, y)


def _preconditioner(inputs: Array) -> LinearOperator:
    """Invert Nyström's low-rank approximation of the kernel, plus its mean shortfall."""
    landmarks = inputs[:_LANDMARKS]
    values, vectors = eigh(kernel(landmarks, landmarks))
    kept = values > 1e-9 * values[-1]
    whitening = vectors[:, kept] / np.sqrt(values[kept])
    factor, gram = np.empty((len(inputs), kept.sum()), np.float32), np.zeros(2 * [kept.sum()])
    for rows in tiles(len(inputs)):
        factor[rows] = kernel(inputs[rows], landmarks) @ whitening
        rounded = factor[rows].astype(np.float64)
        gram += rounded.T @ rounded
    trace = np.square(inputs).sum() / (2 * inputs.shape[1])
    shortfall = max(trace - np.trace(gram), 1e-6 * trace) / len(inputs)
    inner = cho_factor(gram + shortfall * np.eye(len(gram)))

    def solve(vector: Array) -> Array:  # by Woodbury's identity
        shares = cho_solve(inner, sum(vector[rows] @ factor[rows] for rows in tiles(len(vector))))
        explained = np.concatenate([factor[rows] @ shares for rows in tiles(len(vector))])
        solution: Array = (vector - explained) / shortfall
        return solution

    return LinearOperator((len(inputs), len(inputs)), solve, dtype=np.float64)


def iterated_weights(inputs: Array, y: Array, tolerance: float) -> Array:
    """Solve by conjugate gradients, until this share of y is left or the iterations run out."""
    single = inputs.astype(np.float32)
    matrix = LinearOperator((len(y), len(y)), lambda w: apply_kernel(single, w), dtype=np.float64)
    weights: Array = cg(
        matrix, y, rtol=tolerance, maxiter=_MOST_ITERATIONS, M=_preconditioner(inputs)
    )[0]
    return weights
