"""Telling a target that is rare and large from one that was mistyped."""

import numpy as np
import pandas as pd
from scipy.stats import combine_pvalues, rankdata
from sklearn.ensemble import RandomForestRegressor

from trainables.data.arrays import Array
from trainables.data.tabular.scaling import fit_numeric

_MOST_ROWS = 5000  # of each kind
_TREES = 60
_BY_CHANCE = 1e-3
_MOST_REACH = 30
"""Explained targets vouch for those up to this many times as far out as their median."""


def _as_numbers(columns: pd.DataFrame) -> Array:
    """Trees need only the order of the values."""
    return np.column_stack([values.factorize(sort=True)[0] for _, values in columns.items()])


def is_explained(marked: Array, columns: pd.DataFrame) -> bool:
    """Whether the columns tell which rows are marked, as they could not if those were slips."""
    rows = np.flatnonzero(~columns.assign(**{"": marked}).duplicated())  # a copy proves nothing
    rows = np.random.default_rng(0).permutation(rows)
    rows = np.concatenate([rows[marked[rows] == kind][:_MOST_ROWS] for kind in (True, False)])
    marked = marked[rows]
    if marked.sum() < 2 or marked.all():
        return False
    forest = RandomForestRegressor(_TREES, max_features=0.5, oob_score=True, random_state=0)
    guesses = forest.fit(_as_numbers(columns.iloc[rows]), marked).oob_prediction_
    as_suspect = rankdata(-guesses, "max") / len(rows)
    return bool(combine_pvalues(as_suspect[marked]).pvalue < _BY_CHANCE)


def _slips(distance: Array, columns: pd.DataFrame) -> Array:
    """Mark the rows at a `distance` that nothing explains. The farthest are judged apart."""
    suspects = distance > 0
    while suspects.sum() > 1 and is_explained(suspects, columns):
        suspects = distance > _MOST_REACH * np.quantile(distance[suspects], 0.5, method="lower")
    return suspects


def without_slips(target: pd.Series, columns: pd.DataFrame, weights: Array | None) -> pd.Series:
    """Clip the extreme targets that the other columns do not explain."""
    values = target.to_numpy()
    how = fit_numeric(values, weights=weights)
    assert how.seen
    distance = np.where(how.extreme(values), values - values.clip(*how.seen), 0)
    slips = _slips(distance.clip(min=0), columns) | _slips(-distance.clip(max=0), columns)
    return target.mask(slips, target.clip(*how.seen))
