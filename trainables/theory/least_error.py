"""The least error of a depth-2 network at a given cost, from both sides.

Averaging a network over the target's symmetries raises neither its error nor its
cost, which leaves a small convex program. docs/findings/certificate.md has the derivation.
"""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass

import numpy as np
import scipy  # it loads `optimize` on first use, which most workers never make

from trainables.data.arrays import Array
from trainables.data.tasks.profile import Profile
from trainables.quantities import rounded
from trainables.theory.floor import Floor, log_kappa
from trainables.theory.profiles import expand
from trainables.theory.units import Harmonics, Series, Unit, UnitSearch

NEARLY_EXACT = 0.95
"""The exact error can add little to a floor this high."""
_HIGHEST_FREQUENCY, _HIGHEST_D = 80, 64
"""Past these the program is too large, or its Bessel functions underflow. The floor stands in."""
_QUICK_FREQUENCY = 20
_PAST_THE_FLOOR = 20
"""At a small error, the true cost is within about this factor of what the floor allows."""
_GAP, _ROUGH_GAP = 0.004, 0.02
"""The search ends with its sides this close. A certificate at a high frequency takes the second."""
_PAST_THE_WAVE = 1.3
"""A target has little above this multiple of its frequency, and higher degrees are slow."""
_MOST_ROUNDS, _MOST_SMALLER_COSTS = 100, 5
_UNITS_A_ROUND = 200
_POLISHING_STEPS, _POLISHED_FROM = np.geomspace(2, 0.03, 12), 100
"""From this degree on, a search is slow enough for polishing to pay."""


@dataclass(frozen=True)
class LeastError:
    """Errors are mean squared errors over the target's variance."""

    lower: float
    """No depth-2 network of this cost does better: proved, and evaluated in floating point."""
    upper: float
    """`mixture` does this well, once it is averaged over the target's symmetries."""
    mixture: dict[Unit, float]
    """Units with their costs."""


@dataclass(frozen=True)
class Tangent:
    """A floor under the error in the degrees up to `highest`, at every cost, but tight near one."""

    highest: int
    start: float = 0.0
    slope: float = 0.0

    def error(self, cost: float) -> float:
        return max(self.start - self.slope * cost, 0) ** 2


def _nearest_mixture(columns: Array, target: Array, cost: float) -> Array:
    """Minimise ‖target − columns·w‖ over w ≥ 0 with Σw ≤ cost.

    That asks for the point of a convex hull nearest to 0, which non-negative least squares finds.
    """
    corners = np.column_stack([cost * columns - target[:, None], -target])
    system = np.vstack([corners, np.ones(corners.shape[1])])
    shares = scipy.optimize.nnls(
        system, np.append(np.zeros(len(target)), 1), maxiter=100 * system.shape[1]
    )[0]
    weights: Array = cost * shares[:-1] / shares.sum()
    return weights


def _neighbours(unit: Unit, step: float) -> list[Unit]:
    moves = [sign * step * axis for axis in np.eye(3) for sign in (1, -1)]
    points = np.clip(np.add(astuple(unit), moves), 0, [1, 2, math.pi])
    return [Unit(*point) for point in points]


def _polished(series: Series, units: list[Unit], target: Array, cost: float) -> list[Unit]:
    """Let the units in use move by ever smaller steps, which is far cheaper than a search."""
    columns = series.coefficients(units)
    for step in _POLISHING_STEPS / series.harmonics.degrees[-1]:
        used = np.flatnonzero(_nearest_mixture(columns, target, cost))
        new = [each for number in used for each in _neighbours(units[number], step)]
        units = [units[number] for number in used] + new
        columns = np.hstack([columns[:, used], series.coefficients(new)])
    return [units[number] for number in np.flatnonzero(_nearest_mixture(columns, target, cost))]


def _slack(harmonics: Harmonics, residual: Array, cost: float, gap: float) -> float:
    """Search roughly while the gap is wide: a slack of δ takes some 10·cost·δ from the bound."""
    most = np.abs(residual) @ np.exp(log_kappa(harmonics.d, harmonics.degrees))
    return float(np.clip(gap / (24 * cost), most / 50_000, most / 30))


def curve_costs(profile: Profile) -> list[float]:
    """Costs half a decade apart, until the least error is small. None, if solving is slow."""
    if profile.frequency > _QUICK_FREQUENCY:
        return []
    top = _PAST_THE_FLOOR * Floor(profile).least_cost(0.1)
    return [rounded(10 ** (power / 2)) for power in range(math.floor(2 * math.log10(top)) + 1)]


def solving_seconds(profile: Profile, cost: float) -> float:
    """Roughly how long a certificate spends on the least error at this cost."""
    is_slow = _QUICK_FREQUENCY < profile.frequency <= _HIGHEST_FREQUENCY
    is_solved = is_slow and Floor(profile).error(cost) < NEARLY_EXACT
    return 0.2 * profile.frequency if is_solved else 1


class Program:
    """One target's convex program."""

    def __init__(self, profile: Profile) -> None:
        self._profile, self._floor = profile, Floor(profile)
        self._coefficients, self._variance = expand(profile)

    def _beyond(self, coefficients: Array, cost: float) -> tuple[float, float]:
        """The target's norm above these coefficients, and the most that a network has there."""
        highest, left = len(coefficients) - 1, self._variance - np.square(coefficients[1:]).sum()
        degrees = np.arange(highest + 1 + highest % 2, 50 * highest, 2)
        reach = cost * np.linalg.norm(np.exp(log_kappa(self._profile.d, degrees)))
        return math.sqrt(max(left, 0)), float(reach)

    def _highest_degree(self, cost: float) -> int:
        """The least degree above which the two sides can hardly differ."""
        candidates = range(9, len(self._coefficients), 2)
        for highest in candidates:
            target, network = self._beyond(self._coefficients[: highest + 1], cost)
            if (target + network) ** 2 - max(target - network, 0) ** 2 < _GAP / 2 * self._variance:
                return highest
        return candidates[-1]

    def _upper(self, mixture: dict[Unit, float]) -> float:
        """The mixture's error, followed to a degree above which it can add next to nothing."""
        coefficients, cost = self._coefficients, sum(mixture.values())
        if self._beyond(coefficients, cost)[1] ** 2 > _GAP / 50 * self._variance:
            coefficients = expand(self._profile, further=4)[0]
        harmonics = Harmonics(self._profile.d, len(coefficients) - 1)
        columns = Series(harmonics, 8 * harmonics.least_terms).coefficients(list(mixture))
        missed = coefficients[harmonics.degrees] - columns @ list(mixture.values())
        beyond = sum(self._beyond(coefficients, cost))
        return float(missed @ missed + beyond**2) / self._variance

    def _frank_wolfe(
        self, highest: int, cost: float, gap: float
    ) -> tuple[Tangent, dict[Unit, float]]:
        """Return a lower bound on the error up to this degree, and the best mixture."""
        harmonics = Harmonics(self._profile.d, highest)
        target, units = self._coefficients[harmonics.degrees], list[Unit]()
        series = Series(harmonics, 4 * harmonics.least_terms)
        columns, best = np.zeros((len(target), 0)), Tangent(highest)
        for _ in range(_MOST_ROUNDS):
            weights = _nearest_mixture(columns, target, cost)
            residual, used = target - columns @ weights, weights > 0
            mixture = {units[number]: weights[number] for number in np.flatnonzero(used)}
            error = float(residual @ residual)
            left = error - best.error(cost) * self._variance
            if left <= gap * self._variance:
                break
            search = UnitSearch(harmonics, residual, _slack(harmonics, residual, cost, left))
            norms = math.sqrt(error * self._variance)
            tangent = Tangent(highest, float(residual @ target) / norms, search.bound() / norms)
            best = max(best, tangent, key=lambda each: each.error(cost))
            new = [unit for _, unit in sorted(search.found)[-_UNITS_A_ROUND:]]
            if harmonics.degrees[-1] >= _POLISHED_FROM:
                new += _polished(series, [*mixture, *new], target, cost)
            units, columns = units + new, np.hstack([columns, series.coefficients(new)])
        return best, mixture

    def floor(self, cost: float, tangents: Iterable[Tangent] = ()) -> float:
        """The best of the simple floor and these, which it completes in the higher degrees."""
        sharper = (each.error(cost) + self._floor.error(cost, each.highest) for each in tangents)
        return max([self._floor.error(cost), *sharper])

    def _solve_at(self, cost: float) -> LeastError:
        tangent, mixture = self._frank_wolfe(self._highest_degree(cost), cost, _GAP)
        upper = min(self._upper(mixture), 1) if mixture else 1
        return LeastError(self.floor(cost, [tangent]), upper, mixture)

    def _is_too_large(self) -> bool:
        return self._profile.frequency > _HIGHEST_FREQUENCY or self._profile.d > _HIGHEST_D

    def tangent(self, cost: float) -> Tangent:
        """The lower side alone. At a high frequency it gives up a little, to be far quicker."""
        frequency, highest, gap = self._profile.frequency, self._highest_degree(cost), _GAP
        if self._is_too_large() or cost > _PAST_THE_FLOOR * self._floor.least_cost(0.01):
            return Tangent(0)
        if frequency > _QUICK_FREQUENCY:
            highest, gap = min(highest, int(_PAST_THE_WAVE * frequency) | 1), _ROUGH_GAP
        return self._frank_wolfe(highest, cost, gap)[0]

    def solve(self, cost: float) -> LeastError:
        floor = self._floor.error(cost)
        if cost <= 0 or self._is_too_large():
            return LeastError(floor, 1.0, {})
        # A huge cost is slow to solve for, and needless once a smaller one leaves almost no error.
        smaller = _PAST_THE_FLOOR * self._floor.least_cost(0.01)
        for _ in range(_MOST_SMALLER_COSTS):
            if smaller >= cost:
                return self._solve_at(cost)
            found, smaller = self._solve_at(smaller), 8 * smaller
            if found.upper <= 2 * _GAP:
                break
        return LeastError(floor, found.upper, found.mixture)
