"""Fit the scaling of a numeric column, in a way that is robust to outliers and skew."""

import numpy as np
from scipy.stats import kurtosis
from sklearn.preprocessing import StandardScaler

from study.tabular.encoder import Numeric, Squash
from study.tabular.values import FEW_VALUES
from trainables.data.arrays import Array

_TAIL_SHARE = 0.025
_HEAVY_TAILS = 2.0  # excess kurtosis without the tails; an exponential law has about 1
_HIGH_SKEW = 10
_MARGIN, _SQUASHED_MARGIN = 2.0, 1.0  # from the usual range to its limit, in such ranges
_LEAST_ROWS = 10
_MOST_MARKERS = 4
_LEAST_BOUND = 4.0  # in standard deviations


def _tail(count: int) -> int:
    """How many values at each end may turn out to be extreme."""
    return min(max(2, int(_TAIL_SHARE * count)), (count - 1) // 2)


def _bulk(ordered: Array) -> Array:
    return ordered[_tail(len(ordered)) : len(ordered) - _tail(len(ordered))]


def _kurtosis(ordered: Array) -> float:
    spread = np.ptp(ordered)
    return float(kurtosis((ordered - ordered[0]) / spread)) if spread else np.inf


def _skew_ratio(bulk: Array) -> float:
    """How many times further the values reach above their median than below it."""
    above, below = bulk[-1] - np.median(bulk), np.median(bulk) - bulk[0]
    if below > 0:
        return float(above / below)
    return np.inf if above > 0 else 1


def _squash(ordered: Array) -> Squash | None:
    """Choose the asinh transform that best shortens a column's heavy tails, if it has any."""
    bulk = _bulk(ordered)
    distinct = np.unique(bulk)
    if len(distinct) <= FEW_VALUES:
        return None
    if _kurtosis(bulk) < _HEAVY_TAILS and _skew_ratio(distinct) < _HIGH_SKEW:
        return None
    low, high = np.quantile(distinct, [0.25, 0.75])
    choices = [Squash(centre=np.median(bulk), spread=(high - low) / 2)]
    if bulk[0] >= 0:  # as good as a logarithm, and zero is allowed
        choices.append(Squash(centre=0, spread=distinct[distinct > 0][0] / 2))
    return min(choices, key=lambda squash: _kurtosis(squash(bulk)))


def _count_off_median(ordered: Array) -> int:
    return int((ordered != ordered[len(ordered) // 2]).sum())


def _upper_end(ordered: Array, margin: float) -> tuple[int, float]:
    """The position of the last value before a jump that dwarfs the range, and the margin used."""
    margin *= np.clip(_skew_ratio(_bulk(ordered)) ** 0.5, 1, 4)  # a long tail has long jumps
    tail, last = _tail(len(ordered)), len(ordered) - 1
    # In a nearly constant column the rare values are the only signal, so none is extreme.
    if _count_off_median(ordered) < 2 * tail + _LEAST_ROWS:
        return last, margin
    top = ordered[last - tail :]
    jumps = np.flatnonzero(np.diff(top) > margin * (top[:-1] - ordered[tail]))
    return last - tail + int(jumps[0]) if len(jumps) else last, margin


def _ranges(ordered: Array, squash: Squash | None) -> tuple[Array, Array]:
    """The range of the ordinary values, and the limits beyond which a value is extreme."""
    values, margin = (squash(ordered), _SQUASHED_MARGIN) if squash else (ordered, _MARGIN)
    (high, above), (low, below) = _upper_end(values, margin), _upper_end(-values[::-1], margin)
    ends = [len(values) - 1 - low, high]
    limits = values[ends] + np.ptp(values[ends]) * np.array([-below, above])
    return ordered[ends], squash.undo(np.clip(limits, -200, 200)) if squash else limits


def _raw_correlates_better(values: Array, target: Array, squash: Squash) -> bool:
    """Whether the target follows the values more closely as they are than squashed."""
    known = ~np.isnan(values)
    if np.ptp(target[known]) == 0:
        return False
    straight, squashed = np.corrcoef([target[known], values[known], squash(values[known])])[0, 1:]
    return bool(straight**2 > squashed**2 + 0.05)


def standard_scale(values: Array) -> tuple[float, float]:
    scaler = StandardScaler().fit(values[:, None])
    return float(scaler.mean_[0]), float(scaler.scale_[0])


def fit_numeric(values: Array, target: Array | None = None) -> Numeric:
    """Fit a column's scaling to its training rows. `target` is given in a regression."""
    ordered = np.sort(values[~np.isnan(values)])
    squash = _squash(ordered)
    seen, limits = _ranges(ordered, squash)
    ordinary = ordered[(ordered >= seen[0]) & (ordered <= seen[1])]
    scaling = Numeric(
        fill=np.median(ordinary),
        mean=0,
        scale=1,
        seen=tuple(seen),
        limits=tuple(limits),
        gap_input=len(ordered) < len(values) or len(ordered) - len(ordinary) > 2,
        codes=len(np.unique(ordinary)) <= FEW_VALUES and bool((ordinary % 1 == 0).all()),
    )
    known = np.where(scaling.gaps(values), np.nan, values)
    if squash and (target is None or not _raw_correlates_better(known, target, squash)):
        scaling.squash = squash
    filled = scaling.filled(values)
    scaling.mean, scaling.scale = standard_scale(filled)
    if 0 < _count_off_median(ordinary) < min(_LEAST_ROWS, len(ordinary) / 10):
        scaling.scale = float(np.ptp(filled))  # its tiny deviation would inflate the rare values
    return scaling


def input_bounds(inputs: Array, target: Array | None) -> tuple[float, float] | None:
    """Bound an input near its training rows, as a network extrapolates badly far beyond them.

    A column that the target follows in a straight line is not clipped.
    """
    if target is not None and np.ptp(inputs) > 0 and np.corrcoef(inputs, target)[0, 1] ** 2 > 0.8:
        return None
    return min(float(inputs.min()), -_LEAST_BOUND), max(float(inputs.max()), _LEAST_BOUND)


def hold_extremes(how: Numeric, training_values: Array) -> None:
    """From now on hold an extreme value at its limit, as a gap could hide an alarming reading."""
    values, counts = np.unique(training_values[how.extreme(training_values)], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_MARKERS]
    how.held, how.markers = True, [float(values[n]) for n in commonest if counts[n] > 1]
