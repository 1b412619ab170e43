"""Signs that a path has missed its best network. A study acts on them, and a report names the rest.

Plain functions of what a path has tried, as the planner has no DataFrames.
"""

from collections import defaultdict
from collections.abc import Iterable

Points = Iterable[tuple[float, float]]
"""A λ and a value, for each solve that finished."""

BEATEN = 0.98
"""A loss or an objective beats another if it is under this share of it."""
_NEIGHBOUR = 2
"""A λ that is closer than this factor gives much the same network."""
_MUCH_LOWER, _NEAR = 0.9, 4


def _by_lambda(points: Points) -> dict[float, list[float]]:
    values = defaultdict(list)
    for lam, value in points:
        values[lam].append(value)
    return values


def _factor(first: float, second: float) -> float:
    return max(first / second, second / first)


def best_at_an_end(val_losses: Points) -> float | None:
    """The least or largest λ, if it validates best and beats its neighbour."""
    losses = {lam: min(values) for lam, values in _by_lambda(val_losses).items()}
    if len(losses) < 2:
        return None
    best = min(losses, key=losses.__getitem__)
    if min(losses) < best < max(losses):
        return None
    inwards = sorted(losses, key=lambda lam: _factor(lam, best))
    neighbour = next((lam for lam in inwards if _factor(lam, best) >= _NEIGHBOUR), inwards[-1])
    return best if losses[best] < BEATEN * losses[neighbour] else None


def stuck_near(chosen: float, objectives: Points) -> float | None:
    """The nearest λ, if one is near, whose solves ended far apart: descent missed its optimum."""
    apart = [
        lam
        for lam, values in _by_lambda(objectives).items()
        if min(values) < _MUCH_LOWER * max(values) and chosen / _NEAR <= lam <= chosen * _NEAR
    ]
    return min(apart, key=lambda lam: _factor(lam, chosen), default=None)
