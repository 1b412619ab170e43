"""Whether rows that are neighbours, in some order or some group, have like targets."""

import numpy as np
import pandas as pd
from scipy import stats

from trainables.data.arrays import Array
from trainables.data.tabular.values import FEW_VALUES

_SURE = 4.0
"""In standard errors. Independent rows reach this in about one column of 30,000."""
_LEAST_CORRELATION = 0.05


def outcomes(target: pd.Series) -> pd.DataFrame:
    """The target as numbers that no outlier can sway: its ranks, or a 0 or 1 for each class."""
    if target.dtype == float:
        return target.rank().to_frame()
    frequent = target.value_counts().index[:FEW_VALUES]
    return pd.DataFrame({label: (target == label).astype(float) for label in frequent})


def in_order_of(*keys: pd.Series) -> Array:
    """The rows' positions, sorted by the keys. Ties are shuffled, as a file may be sorted."""
    ranks = [key.factorize(sort=True)[0] for key in reversed(keys)]
    return np.lexsort([np.random.default_rng(0).permutation(len(keys[0])), *ranks])


def same_as_next(values: pd.Series, order: Array) -> Array:
    return np.asarray(np.diff(values.factorize()[0][order]) == 0)


def likeness(outcome: pd.DataFrame, order: Array, pairs: Array | None = None) -> float:
    """The correlation of each row's outcome with the next one's, or 0 if chance could explain it.

    `pairs` marks the steps along `order` that count.
    """
    centred = (outcome - outcome.mean()).to_numpy()[order]
    products = (centred[:-1] * centred[1:]).sum(axis=1)
    products = products if pairs is None else products[pairs]
    # Measured by their own spread, so that two rare rows that happen to meet prove nothing.
    if products.sum() <= _SURE * np.linalg.norm(products):
        return 0.0
    correlation = float(products.mean() / np.square(centred).sum(axis=1).mean())
    return correlation if correlation >= _LEAST_CORRELATION else 0.0


def order_means_nothing(numbers: pd.Series, columns: pd.DataFrame, least_rows: int = 3) -> bool:
    """Whether the columns depend on the numbers, but 3 is no more like 4 than it is like 9.

    This is von Neumann's ratio on the columns' means by number: 1 in a random order, and near 0
    in a smooth one. Numbers with fewer than `least_rows` rows are passed over.
    """
    sizes = numbers.map(numbers.value_counts())
    # In a quantity that is often 0, the step from 0 to anything would pass for roughness.
    used = (sizes >= least_rows) & ~((numbers == 0) & (sizes > len(numbers) / 4))
    numbers, columns = numbers[used], columns[used].rank(pct=True)
    rows, levels = len(numbers), numbers.nunique()
    if levels <= 5 or rows == levels:
        return False
    grouped = columns.groupby(numbers)
    within = ((columns - grouped.transform("mean")) ** 2).sum() / (rows - levels)
    between = (columns.var() * (rows - 1) - within * (rows - levels)) / (levels - 1)
    # Far beyond chance, and large enough that noise does not make the means look rough.
    depends = between > within * max(8, stats.f.isf(1e-6, levels - 1, rows - levels))
    means = grouped.mean().loc[:, depends & (between > 0)]
    if means.empty:
        return False
    return bool((means.diff() ** 2).mean().sum() > 0.7 * 2 * means.var().sum())
