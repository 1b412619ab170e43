"""What one ReLU unit holds of each harmonic, and the unit that best matches a given function.

A unit is [s + ratio·s′ + bias]₊, scaled to cost 1, with s = ⟨u, x¹⟩ and s′ = ⟨v, x²⟩ for unit
vectors u and v at some angle. Only odd degrees are kept.
docs/findings/certificate.md has the derivation.
"""

import heapq
import math
from dataclasses import dataclass

import numpy as np
from scipy.fft import dct, next_fast_len
from scipy.special import gammaln, j0, j1

from trainables.data.arrays import Array
from trainables.theory.bounds import log_harmonics
from trainables.theory.profiles import orthonormal_polynomials
from trainables.theory.tiles import tiles

_REACH = 4.0
"""No unit's input is larger than this, so a cosine series of |z| on ±4 is exact."""
_SAMPLING_STEP = 0.25
_MOST_TERMS = 4096
_UNITS_A_RATIO = 3
_BIASES_IN_CACHE = 48


@dataclass(frozen=True, order=True)
class Unit:
    ratio: float
    """From 0 to 1."""
    bias: float
    """From 0 to 2, past which a unit is linear."""
    angle: float
    """From 0 to π. The angle π − ϑ gives the opposite of ϑ's odd part."""


def _bessel(d: int, highest: int, x: Array) -> Array:
    """J_(n + d/2 − 1) for each degree n. scipy is slow at all but the lowest orders."""
    from trainables.theory.loops import raise_orders  # loads numba, which planning need not

    skipped = (d - 1) // 2
    values = np.empty((skipped + highest + 1, len(x)))
    values[:2] = np.sqrt(2 / (math.pi * x)) * [np.cos(x), np.sin(x)] if d % 2 else [j0(x), j1(x)]
    raise_orders(values, d / 2 - 1 - skipped, x)
    return values[skipped:]


def transforms(d: int, degrees: Array, frequencies: Array) -> Array:
    """B_n(ω) = Γ(d/2) (2/ω)^(d/2 − 1) J_(n + d/2 − 1)(ω), with a row for each degree."""
    shift, x = d / 2 - 1, np.where(frequencies > 0, frequencies, 1)
    bessel = _bessel(d, degrees[-1], x)[degrees]
    values: Array = bessel * (np.exp(gammaln(d / 2) + shift * np.log(2 / x)) * (frequencies > 0))
    return values


def _envelope(d: int, degrees: Array, frequency: Array | float) -> Array:
    """Bound |B_n| from this frequency on, which must exceed the Bessel function's order."""
    shift = d / 2 - 1
    bessel = math.sqrt(2 / math.pi) * (frequency**2 - (degrees + shift) ** 2) ** -0.25
    bounds: Array = bessel * np.exp(gammaln(d / 2) + shift * np.log(2 / frequency))
    return bounds


def _peaks(d: int, degrees: Array) -> Array:
    """Bound |B_n| everywhere. By Bernstein's inequality, that bounds |B_n″| too."""
    end = 2.0 * (degrees[-1] + d)
    sampled = transforms(d, degrees, np.arange(0, end + _SAMPLING_STEP, _SAMPLING_STEP))
    between = np.abs(sampled).max(axis=1) / (1 - _SAMPLING_STEP**2 / 8)
    peaks: Array = np.maximum(between, _envelope(d, degrees, end))
    return peaks


class Harmonics:
    """The odd degrees up to a highest one, in one dimension d."""

    def __init__(self, d: int, highest: int) -> None:
        self.d, self.degrees = d, np.arange(1, highest + 1, 2)
        self.roots = np.exp(log_harmonics(d, self.degrees) / 2)
        self.peaks = _peaks(d, self.degrees)
        self.least_terms = math.ceil(self.degrees[-1] + d)

    def zonal(self, angles: Array) -> Array:
        """q_n(cos ϑ)/q_n(1), which lies within ±1, with a row for each degree."""
        polynomials = orthonormal_polynomials(self.d, np.cos(angles), np.ones_like(angles))
        rows = [next(polynomials) for _ in range(self.degrees[-1] + 1)]
        values: Array = np.array(rows[1::2]) / self.roots[:, None]
        return values

    def left_out(self, terms: int) -> Array:
        """Bound what the terms after the first so many add to each of a unit's coefficients."""
        first_left_out = (2 * terms + 1) * math.pi / _REACH
        weights = 2 * _REACH / math.pi**2 / (4 * terms)
        sizes = self.roots * self.peaks * _envelope(self.d, self.degrees, first_left_out)
        bounds: Array = weights * sizes
        return bounds


class Series:
    """The first terms of the series for a unit's coefficients."""

    def __init__(self, harmonics: Harmonics, terms: int) -> None:
        self.harmonics, odd = harmonics, 2 * np.arange(terms) + 1
        self.frequencies = odd * math.pi / _REACH
        first_half = transforms(harmonics.d, harmonics.degrees, self.frequencies)
        self.factors = 2 * _REACH / (math.pi * odd) ** 2 * harmonics.roots[:, None] * first_half

    def terms(self, ratio: float) -> Array:
        """Each degree's terms, before the bias and the angle come in."""
        d, degrees = self.harmonics.d, self.harmonics.degrees
        return self.factors * transforms(d, degrees, ratio * self.frequencies)

    def coefficients(self, units: list[Unit]) -> Array:
        """⟨unit, e_n⟩, with a column for each unit."""
        ratios, biases, angles = np.array([(u.ratio, u.bias, u.angle) for u in units]).T
        sums = np.empty((len(self.factors), len(units)))
        for ratio in np.unique(ratios):
            alike = ratios == ratio
            sums[:, alike] = self.terms(ratio) @ np.cos(np.outer(self.frequencies, biases[alike]))
        values: Array = sums * self.harmonics.zonal(angles) / np.sqrt(1 + ratios**2 + biases**2)
        return values


class UnitSearch:
    """Bound |⟨r, unit⟩| over all units, for the function r with these coefficients.

    A function on an interval of length h exceeds its larger end by at most h²/8 times the size of
    its second derivative. Each grid is fine enough for that to be at most `slack`, and so is the
    sum of the series' terms that are left out.
    """

    def __init__(self, harmonics: Harmonics, r: Array, slack: float) -> None:
        terms = harmonics.least_terms
        while np.abs(r) @ harmonics.left_out(terms) > slack and terms < _MOST_TERMS:
            terms = math.ceil(1.2 * terms)
        self.series, self._r, self._slack = Series(harmonics, terms), r, slack
        self._left_out = float(np.abs(r) @ harmonics.left_out(terms))
        self._zonal: dict[int, Array] = {}
        self._best = 0.0
        self.found: list[tuple[float, Unit]] = []
        """Units that match r well, each with its ⟨r, unit⟩."""

    def _grid(self, length: float, curvature: float) -> tuple[int, float]:
        """The steps of a grid, and how far the function can rise between its points."""
        steps = 2 ** math.ceil(2 * math.log2(1 + length * math.sqrt(curvature / 8 / self._slack)))
        steps = math.ceil(math.sqrt(steps))  # few sizes, so that their tables can be shared
        return steps, curvature * (length / steps) ** 2 / 8

    def _over_biases(self, ratio: float) -> tuple[Array, Array, float]:
        """A grid of biases, each degree's part of ⟨r, unit⟩ there, and the rise in between."""
        terms = self._r[:, None] * self.series.terms(ratio)
        steps, rise = self._grid(_REACH / 2, np.abs(terms).sum(axis=0) @ self.series.frequencies**2)
        steps = next_fast_len(max(steps, terms.shape[1], 64), real=True)
        # The cosine transform sums the series at every bias of the grid. It is zero at the end.
        sums = dct(terms, type=2, n=steps, axis=1) / 2
        biases = _REACH / 2 * np.arange(steps) / steps
        return biases, sums / np.sqrt(1 + ratio**2 + biases**2), rise

    def _over_angles(self, ratio: float, biases: Array, parts: Array) -> float:
        harmonics = self.series.harmonics
        steps, rise = self._grid(math.pi / 2, (harmonics.degrees**2 @ np.abs(parts)).max())
        angles = np.linspace(0, math.pi / 2, steps + 1)
        if steps not in self._zonal:
            self._zonal[steps] = harmonics.zonal(angles)
        zonal, pieces = self._zonal[steps], tiles(len(biases), _BIASES_IN_CACHE)
        sizes = np.concatenate([np.abs(parts.T[piece] @ zonal).max(axis=1) for piece in pieces])
        padded = np.pad(sizes, 1)
        tops = np.flatnonzero((sizes >= padded[:-2]) & (sizes >= padded[2:]))
        for row in tops[np.argsort(-sizes[tops])[:_UNITS_A_RATIO]]:
            values = parts[:, row] @ zonal
            column = np.abs(values).argmax()
            angle = angles[column] if values[column] > 0 else math.pi - angles[column]
            self.found.append((sizes[row], Unit(ratio, biases[row], angle)))
        self._best = max(self._best, sizes.max())
        return float(sizes.max() + rise)

    def _at(self, ratio: float) -> float:
        """Bound the match of the units with this ratio."""
        biases, parts, rise = self._over_biases(ratio)
        at_any_angle = np.abs(parts).sum(axis=0)
        promising = at_any_angle > self._best / 2
        bound = at_any_angle[~promising].max(initial=0)
        if promising.any():
            bound = max(bound, self._over_angles(ratio, biases[promising], parts[:, promising]))
        return float(bound * (1 + biases[1] ** 2 / 8) + rise)  # the cost bends too, by at most 1

    def bound(self) -> float:
        """Halve the interval of ratios with the largest bound, until it is close to its ends'."""
        harmonics, series = self.series.harmonics, self.series
        curvature = (np.abs(self._r) * harmonics.peaks) @ np.abs(series.factors)
        curvature = float(curvature @ series.frequencies**2)
        at = {1.0: self._at(1.0), 0.0: 0.0}

        def interval(low: float, high: float) -> tuple[float, float, float]:
            ends = max(at[low], at[high])
            return -(ends + (ends + curvature) * (high - low) ** 2 / 8), low, high

        intervals = [interval(0.0, 1.0)]
        while -intervals[0][0] > max(at.values()) + self._slack:
            _, low, high = heapq.heappop(intervals)
            middle = (low + high) / 2
            at[middle] = self._at(middle)
            heapq.heappush(intervals, interval(low, middle))
            heapq.heappush(intervals, interval(middle, high))
        return self._left_out - intervals[0][0]
