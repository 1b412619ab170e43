"""The certificate's compiled loops. Each compiles on first use."""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import hyp2f1

from trainables.data.arrays import Array
from trainables.engines.compiling import kernel

SHAPE_ERROR = 1e-14
"""`shape` is this close to the truth, rounding included."""


def _smooth_factor(gap: Array) -> Array:
    """(sin ϑ − ϑ cos ϑ)/gap^1.5 for gap = 1 − cos ϑ, in a form that loses no digits near 0."""
    values: Array = math.sqrt(8) / 3 * hyp2f1(0.5, 0.5, 2.5, gap / 2)
    return values


_FIT = Chebyshev.interpolate(_smooth_factor, 15, domain=[0, 1]).convert(kind=Polynomial).coef
_EVEN, _ODD = tuple(_FIT[-2::-2]), tuple(_FIT[::-2])
_FAST = {"contract", "reassoc", "nnan", "nsz"}


@kernel(fastmath=_FAST - {"reassoc"})
def _shape(cosine: float) -> float:
    gap = abs(1 - abs(cosine))
    square, even, odd = gap * gap, _EVEN[0], _ODD[0]
    for power in range(1, len(_EVEN)):  # two short chains run faster than one long one
        even, odd = even * square + _EVEN[power], odd * square + _ODD[power]
    curved: float = gap * math.sqrt(gap) * (even + gap * odd)
    return math.pi / 2 * (cosine + abs(cosine)) + curved


@kernel(fastmath=_FAST)
def shape(cosines: Array) -> None:
    """Replace each c by √(1 − c²) + c·arccos(−c)."""
    flat = cosines.reshape(-1)
    for i in range(len(flat)):
        flat[i] = _shape(flat[i])


@kernel(fastmath=_FAST)
def add_tile(cosines: Array, top: int, left: int, weights: Array, sums: Array) -> None:
    """Add a tile's part of a symmetric matrix of shapes times `weights`, and its mirror image's."""
    width = cosines.shape[1]
    across, mirrored = weights[left : left + width], sums[left : left + width]
    for i in range(len(cosines)):
        row, weight, total = cosines[i], weights[top + i] if top != left else 0.0, 0.0
        for j in range(width):
            value = _shape(row[j])
            total += value * across[j]
            mirrored[j] += value * weight
        sums[top + i] += total


@kernel(fastmath=_FAST)
def keep_largest(products: Array, top: int, left: int, largest: Array, columns: Array) -> None:
    """Update each row's largest products, in rising order, from a tile below the diagonal."""
    for i in range(len(products)):
        values, kept, places = products[i, : top + i - left], largest[top + i], columns[top + i]
        for start in range(0, len(values), 64):
            part, least, larger = values[start : start + 64], kept[0], np.int32(0)
            for j in range(len(part)):  # most parts hold nothing larger, and this loop is quick
                larger = np.int32(larger | (part[j] > least))
            for j in range(len(part) if larger else 0):
                if part[j] > kept[0]:
                    k = 0
                    while k + 1 < len(kept) and kept[k + 1] < part[j]:
                        kept[k], places[k] = kept[k + 1], places[k + 1]
                        k += 1
                    kept[k], places[k] = part[j], left + start + j


@kernel(error_model="numpy")
def raise_orders(values: Array, lowest: float, x: Array) -> None:
    """Fill in Bessel's J at x, with a row for each order from `lowest`, given the first two rows.

    The recurrence is stable upwards while the order is under x. Beyond that, it is stable downwards
    for the ratios of consecutive orders, which soon forget where they began.
    """
    rows = len(values)
    for j in range(len(x)):
        if x[j] < lowest + rows:
            ratio, row = 0.0, rows + 10 + int(8 * (lowest + rows) ** (1 / 3))
            while row > 1 and x[j] < lowest + row - 1:
                ratio = x[j] / (2 * (lowest + row) - x[j] * ratio)
                if row < rows:
                    values[row, j] = ratio
                row -= 1
    for row in range(2, rows):
        order = lowest + row - 1
        for j in range(len(x)):
            last = values[row - 1, j]
            rising = 2 * order / x[j] * last - values[row - 2, j]
            values[row, j] = values[row, j] * last if x[j] < order else rising
