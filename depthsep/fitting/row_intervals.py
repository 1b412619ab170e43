"""How far a score on some rows may lie from the score on all rows like them.

The variance comes from the jackknife: blocks of rows are left out in turn. Rows that are not
independent share a block.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from analysis.inference import LEVEL
from analysis.store.files import Json
from depthsep.fitting.metrics import Metric, Predictions
from trainables.data.arrays import Array

_MOST_BLOCKS, _LEAST_BLOCKS = 100, 20
_MOST_WORK = 500_000
"""The number of blocks times the number of rows should stay under this."""


@dataclass(frozen=True)
class Estimate:
    metric: Metric
    score: float
    without_blocks: Array
    """The score without each block."""
    most_trials: float
    """A share is never known better than from this many coin tosses."""
    overlap: float
    """This factor raises the variance where folds share their training rows."""

    def _variance(self, values: Array) -> float:
        known = values[np.isfinite(values)]
        return float(self.overlap * (len(known) - 1) * known.var()) if len(known) > 1 else np.nan

    def standard_error_against(self, other: "Estimate") -> float:
        """Estimate the standard error of the difference from another score on the same rows."""
        return float(np.sqrt(self._variance(self.without_blocks - other.without_blocks)))

    @property
    def _quantile(self) -> float:
        return float(stdtrit(len(self.without_blocks) - 1, 1 - LEVEL / 2))

    def _share_interval(self) -> tuple[float, float]:
        """Take Jeffreys' interval, for the number of coin tosses that would give this variance."""
        share, variance = self.score, self._variance(self.without_blocks)
        trials = self.most_trials / self.overlap
        if variance > 0 and 0 < share < 1:
            trials = min(trials, share * (1 - share) / variance)
        trials *= (ndtri(1 - LEVEL / 2) / self._quantile) ** 2  # few blocks tell little
        ends = betaincinv(
            trials * share + 0.5, trials * (1 - share) + 0.5, [LEVEL / 2, 1 - LEVEL / 2]
        )
        return float(min(ends[0], share)), float(max(ends[1], share))

    def _error_interval(self) -> tuple[float, float]:
        """Take an interval on a log scale, since a few rows make most of an error."""
        error = max(self.metric.error(self.score), 1e-300)
        reach = np.exp(min(self._quantile * self._variance(self.without_blocks) ** 0.5 / error, 30))
        low, high = sorted(self.metric.error(each) for each in (error / reach, error * reach))
        return float(low), float(high)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval, whose ends are NaN if the rows are all one group."""
        if len(self.without_blocks) < 2 or np.isnan(self.score):
            return np.nan, np.nan
        is_share = self.metric.for_classes and not self.metric.is_loss
        return self._share_interval() if is_share else self._error_interval()

    def facts(self, part: str) -> Json:
        """The score and its interval as model.json has them, for the `part` val or test."""
        interval = list(self.interval)
        return {
            f"{part}_score": self.score if np.isfinite(self.score) else None,
            f"{part}_interval": interval if np.isfinite(interval).all() else None,
        }


def _most_trials(metric: Metric, rows: Predictions) -> float:
    evenness = float(rows.weights.mean() ** 2 / np.square(rows.weights).mean())  # Kish's share
    if metric.name not in ("balanced_accuracy", "auc", "f1"):
        return evenness * len(rows.truth)
    counts = np.unique(rows.truth, return_counts=True)[1]
    by_class = evenness * float(len(counts) ** 2 / np.sum(1 / counts))
    return 2 * by_class if metric.name == "auc" else by_class


def estimate(metric: Metric, rows: Predictions, groups: Array, folds: int = 1) -> Estimate:
    """`groups` has the same number for rows that are not independent.

    With several `folds`, the rows are theirs together. Each fold's model was trained on the others'
    rows, so their errors are correlated, and the variance is raised as Nadeau and Bengio propose.
    """
    numbers = np.unique(groups, return_inverse=True)[1]
    most = int(np.clip(_MOST_WORK // len(groups), _LEAST_BLOCKS, _MOST_BLOCKS))
    blocks = np.random.default_rng(0).permutation(numbers.max() + 1)[numbers] % most
    left_out = range(blocks.max() + 1) if blocks.any() else []
    return Estimate(
        metric,
        metric.score(rows),
        np.array([metric.score(rows[blocks != block]) for block in left_out]),
        _most_trials(metric, rows),
        overlap=1 + folds / (folds - 1) if folds > 1 else 1,
    )
