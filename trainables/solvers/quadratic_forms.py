"""Quadratic forms of the training rows, in coordinates in which they are white."""

from collections.abc import Iterator

import numpy as np

from trainables.data.arrays import Array

_TILE = 2048


class Forms:
    """The matrix Z of whitened products x_i x_j, which is never held whole.

    A direction v stands for a form whose values Zv have mean 0 and variance ‖v‖². Multiplying by Z
    goes through the form's own small matrix, so it reads only the rows.
    """

    def __init__(self, x: Array) -> None:
        self._x = np.ascontiguousarray(x, np.float32)
        self._upper = np.triu_indices(x.shape[1])
        self._mean = (x.T.astype(np.float64) @ x / len(x))[self._upper]
        covariance = sum(tile.T @ tile for _, tile in self._products(np.float64)) / len(x)
        variances, axes = np.linalg.eigh(covariance)
        kept = variances > 1e-8 * variances.max()
        self._whiten = axes[:, kept] / np.sqrt(variances[kept])

    def _products(self, precision: type) -> Iterator[tuple[slice, Array]]:
        for top in range(0, len(self._x), _TILE):
            rows = slice(top, top + _TILE)
            columns: Array = self._x[rows].T.astype(precision, order="C")
            products = columns[self._upper[0]] * columns[self._upper[1]]
            products -= self._mean[:, None].astype(precision)
            yield rows, products.T

    def form(self, direction: Array) -> tuple[Array, float]:
        """The symmetric A and the constant c for which Zv is xᵀAx + c."""
        coefficients = self._whiten @ direction
        matrix = np.zeros((self._x.shape[1], self._x.shape[1]))
        matrix[self._upper] = coefficients
        return (matrix + matrix.T) / 2, -float(self._mean @ coefficients)

    def values(self, direction: Array) -> Array:
        """Zv"""
        matrix, constant = self.form(direction)
        values = np.einsum("ij,ij->i", self._x @ matrix.astype(np.float32), self._x)
        centred: Array = values.astype(np.float64) + constant
        return centred

    def correlate(self, weights: Array) -> Array:
        """Zᵀw"""
        moments = (self._x * weights.astype(np.float32)[:, None]).T @ self._x
        sums: Array = (moments[self._upper] - weights.sum() * self._mean) @ self._whiten
        return sums

    def covariances(self, weightings: list[Array]) -> list[Array]:
        """Zᵀ diag(w) Z for each w, in one pass over the rows."""
        totals = [np.zeros((len(self._mean), len(self._mean))) for _ in weightings]
        for rows, tile in self._products(np.float32):
            for total, weights in zip(totals, weightings, strict=True):
                total += tile.T @ (tile * weights[rows, None].astype(np.float32))
        return [self._whiten.T @ total @ self._whiten for total in totals]
