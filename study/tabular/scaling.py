"""Learning a scale for a column of numbers that no extreme or skewed value can ruin."""

import numpy as np
from scipy.stats import kurtosis
from sklearn.preprocessing import StandardScaler

from study.tabular.encoder import Numeric, Squash
from study.tabular.values import FEW_VALUES
from trainables.data import Array

_TAIL_SHARE = 0.025
_HEAVY_TAILS = 2.0  # excess kurtosis without the tails; an exponential law has about 1
_MARGIN, _SQUASHED_MARGIN = 2.0, 1.0  # how far beyond the range an extreme begins, in ranges
_LEAST_ROWS = 10


def _tail(count: int) -> int:
    return min(max(2, int(_TAIL_SHARE * count)), (count - 1) // 2)


def _squash(ordered: Array) -> Squash | None:
    """For a column with heavy tails, the squash that tames them best."""
    bulk = ordered[_tail(len(ordered)) : len(ordered) - _tail(len(ordered))]
    distinct = np.unique(bulk)
    if len(distinct) <= FEW_VALUES or not kurtosis((bulk - bulk[0]) / np.ptp(bulk)) > _HEAVY_TAILS:
        return None
    low, high = np.quantile(distinct, [0.25, 0.75])
    choices = [Squash(centre=np.median(bulk), spread=(high - low) / 2)]
    if bulk[0] >= 0:  # as good as a logarithm, and zero is allowed
        choices.append(Squash(centre=0, spread=distinct[distinct > 0][0] / 2))
    return min(choices, key=lambda squash: kurtosis(squash(bulk)))


def _last_ordinary(ordered: Array, margin: float) -> int:
    """The position of the last value before a jump that dwarfs the range up to there."""
    tail = _tail(len(ordered))
    start = len(ordered) - tail - 1
    top = ordered[start:]
    jumps = np.flatnonzero(np.diff(top) > margin * (top[:-1] - ordered[tail]))
    return start + int(jumps[0]) if len(jumps) else len(ordered) - 1


def _unusual_rows(ordered: Array) -> int:
    return int((ordered != ordered[len(ordered) // 2]).sum())


def _ranges(ordered: Array, squash: Squash | None) -> tuple[Array, Array]:
    """The range of the ordinary values, and the limits beyond which a value is extreme."""
    values, margin = (squash(ordered), _SQUASHED_MARGIN) if squash else (ordered, _MARGIN)
    ends = [0, len(values) - 1]
    # In a column that is nearly all one value, the few others are all that it has to tell.
    if _unusual_rows(ordered) >= 2 * _tail(len(values)) + _LEAST_ROWS:
        ends = [ends[1] - _last_ordinary(-values[::-1], margin), _last_ordinary(values, margin)]
    limits = values[ends] + margin * np.ptp(values[ends]) * np.array([-1, 1])
    return ordered[ends], squash.undo(np.clip(limits, -200, 200)) if squash else limits


def _follows_straight(values: Array, target: Array, squash: Squash) -> bool:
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
    """From a column's training rows, and from their target if it is a quantity."""
    ordered = np.sort(values[~np.isnan(values)])
    squash = _squash(ordered)
    seen, limits = _ranges(ordered, squash)
    ordinary = ordered[(ordered >= seen[0]) & (ordered <= seen[1])]
    how = Numeric(
        fill=np.median(ordinary),
        mean=0,
        scale=1,
        seen=tuple(seen),
        limits=tuple(limits),
        gap_input=len(ordered) < len(values) or len(ordered) - len(ordinary) > 2,
        codes=len(np.unique(ordinary)) <= FEW_VALUES and bool((ordinary % 1 == 0).all()),
    )
    known = np.where(how.gaps(values), np.nan, values)
    if squash and (target is None or not _follows_straight(known, target, squash)):
        how.squash = squash
    filled = how.filled(values)
    how.mean, how.scale = standard_scale(filled)
    if 0 < _unusual_rows(ordinary) < min(_LEAST_ROWS, len(ordinary) / 10):
        how.scale = float(np.ptp(filled))  # the deviation would blow its few other values up
    return how
