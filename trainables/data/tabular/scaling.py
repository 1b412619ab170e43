"""Fit the scaling of a numeric column, in a way that is robust to outliers and skew."""

import numpy as np
from scipy.stats import kurtosis
from sklearn.preprocessing import StandardScaler

from trainables.data.arrays import Array
from trainables.data.tabular.encoder import Numeric, Squash
from trainables.data.tabular.values import FEW_VALUES

_TAIL_SHARE = 0.025
_HEAVY_TAILS = 2.0  # excess kurtosis without the tails; an exponential law has about 1
_HIGH_SKEW = 10
_MARGIN, _SQUASHED_MARGIN = 2.0, 1.0  # from the usual range to its limit, in such ranges
_LEAST_ROWS = 10
_MOST_MARKERS = 4
_MOST_SLIPS = 2
"""More extreme cells than this are a pattern, which gets an input to be learned from."""
_MOST_COUNTED = 100_000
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


def _ranges(ordered: Array, squash: Squash | None, real: Array) -> tuple[Array, Array]:
    """The range of the ordinary and the `real` values, and the limits of what is not extreme."""
    values, margin = (squash(ordered), _SQUASHED_MARGIN) if squash else (ordered, _MARGIN)
    (high, above), (low, below) = _upper_end(values, margin), _upper_end(-values[::-1], margin)
    places = [
        len(values) - 1 - low,
        high,
        *np.searchsorted(ordered, real).clip(max=len(values) - 1),
    ]
    ends = [min(places), max(places)]
    limits = values[ends] + np.ptp(values[ends]) * np.array([-below, above])
    return ordered[ends], squash.undo(limits) if squash else limits


def _explained_share(values: Array, target: Array, weights: Array | None) -> float:
    """The share of the target's variance that a straight line in the values explains."""
    (of_values, shared), (_, of_target) = np.cov(values, target, aweights=weights, ddof=0)
    return float(shared**2 / (of_values * of_target)) if of_values * of_target > 0 else 0.0


def _raw_correlates_better(
    values: Array, target: Array, squash: Squash, weights: Array | None
) -> bool:
    """Whether the target follows the values more closely as they are than squashed."""
    known = ~np.isnan(values)
    rest = target[known], None if weights is None else weights[known]
    straight, squashed = (
        _explained_share(each, *rest) for each in (values[known], squash(values[known]))
    )
    return straight > squashed + 0.05


def standard_scale(values: Array, weights: Array | None) -> tuple[float, float]:
    scaler = StandardScaler().fit(values[:, None], sample_weight=weights)
    return float(scaler.mean_[0]), float(scaler.scale_[0])


def _in_order(values: Array, weights: Array | None) -> Array:
    """The known values in order, each as often as it would occur if the weights were counts."""
    known = ~np.isnan(values)
    if weights is None:
        return np.sort(values[known])
    values, weights = values[known], weights[known]
    size = round(min(weights.sum() / weights.min(), max(_MOST_COUNTED, len(values))))
    shares = (np.arange(size) + 0.5) / size
    return np.asarray(np.quantile(values, shares, method="inverted_cdf", weights=weights))


def fit_numeric(
    values: Array,
    target: Array | None = None,
    weights: Array | None = None,
    real: Array | None = None,
) -> Numeric:
    """Fit a column's scaling to its training rows.

    `target` is given in a regression. `real` marks rows whose values are no slips, however extreme.
    """
    ordered = _in_order(values, weights)
    squash = _squash(ordered)
    vouched_for = values[:0] if real is None else values[real & ~np.isnan(values)]
    seen, limits = _ranges(ordered, squash, vouched_for)
    ordinary = ordered[(ordered >= seen[0]) & (ordered <= seen[1])]
    scaling = Numeric(
        fill=np.median(ordinary),
        mean=0,
        scale=1,
        seen=tuple(seen),
        limits=tuple(limits),
        gap_input=bool(np.isnan(values).any()) or len(ordered) - len(ordinary) > _MOST_SLIPS,
        codes=len(np.unique(ordinary)) <= FEW_VALUES and bool((ordinary % 1 == 0).all()),
    )
    known = np.where(scaling.gaps(values), np.nan, values)
    if squash and (target is None or not _raw_correlates_better(known, target, squash, weights)):
        scaling.squash = squash
    filled = scaling.filled(values)
    scaling.mean, scaling.scale = standard_scale(filled, weights)
    if 0 < _count_off_median(ordinary) < min(_LEAST_ROWS, len(ordinary) / 10):
        scaling.scale = float(np.ptp(filled))  # its tiny deviation would inflate the rare values
    return scaling


def input_bounds(
    inputs: Array, target: Array | None, weights: Array | None
) -> tuple[float, float] | None:
    """Bound an input near its training rows, as a network extrapolates badly far beyond them.

    A column that the target follows in a straight line is not clipped.
    """
    if target is not None and _explained_share(inputs, target, weights) > 0.8:
        return None
    return min(float(inputs.min()), -_LEAST_BOUND), max(float(inputs.max()), _LEAST_BOUND)


def hold_extremes(how: Numeric, training_values: Array) -> None:
    """From now on hold an extreme value at the edge of the training range.

    As a gap it could hide an alarming reading, and further out a typo would swamp the rest. An
    absurd value is a gap. So is what the training rows often had, as it was learned as one.
    """
    values, counts = np.unique(training_values[how.extreme(training_values)], return_counts=True)
    repeated = [n for n in np.argsort(-counts, kind="stable")[:_MOST_MARKERS] if counts[n] > 1]
    if counts.sum() - counts[repeated].sum() <= _MOST_SLIPS:
        how.held, how.held_at = True, how.seen
        how.markers = [*how.markers, *map(float, values[repeated])]
