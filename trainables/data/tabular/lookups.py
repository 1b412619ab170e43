"""Encoding a column of many categories by each one's mean target."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from trainables.data.arrays import Array
from trainables.data.tabular.encoder import Lookup

_MOST_CLASSES = 8
_FOLDS = 10


def _commonest(values: Array | pd.Series, counts: Array) -> pd.Index:
    totals = pd.Series(counts).groupby(np.asarray(values), sort=False).sum()
    return totals.sort_values(ascending=False, kind="stable").index


def _targets(y: Array, counts: Array) -> Array:
    """What lookups hold the means of: the target, or a 0 or 1 for each frequent class."""
    if y.dtype.kind == "i":
        frequent = _commonest(y, counts).to_numpy()
        y = y[:, None] == frequent[: 1 if len(frequent) == 2 else _MOST_CLASSES]
    columns = y.reshape(len(y), -1).astype(float)
    columns -= np.average(columns, axis=0, weights=counts)
    spread = np.sqrt(np.average(np.square(columns), axis=0, weights=counts))
    return np.asarray(columns / np.where(spread > 0, spread, 1))


def shrunk_means(codes: Array, y: Array, counts: Array, categories: int) -> Array:
    """Each category's mean, drawn towards the overall one by as much as it is uncertain.

    This is Micci-Barreca's (2001) empirical Bayes estimate. Code −1 is in no category.
    """
    overall = np.average(y, weights=counts)
    variance = np.average(np.square(y - overall), weights=counts)

    def totals(values: Array) -> Array:
        return np.bincount(codes + 1, counts * values, categories + 1)

    with np.errstate(invalid="ignore"):  # a category may have no rows here
        sizes = totals(np.ones(len(y)))
        means = totals(y) / sizes
        within = totals(np.square(y - means[codes + 1])) / sizes
        trust = variance * sizes / (variance * sizes + within)
    return np.asarray(overall + np.nan_to_num(trust * (means - overall))[1:])


def _fit_lookup(
    labels: pd.Series, targets: Array, counts: Array, folds: list[tuple[Array, Array]], most: int
) -> tuple[Lookup, Array]:
    """The lookup, and the training rows' own values, each learned from the other folds."""
    categories = sorted(_commonest(labels, counts)[:most])
    codes = pd.Index(categories).get_indexer(pd.Index(labels))

    def table(rows: Array) -> Array:
        learned = (
            shrunk_means(codes[rows], y[rows], counts[rows], len(categories)) for y in targets.T
        )
        return np.column_stack([*learned])

    out_of_fold = np.empty_like(targets)
    for others, own in folds:
        out_of_fold[own] = np.pad(table(others), [(0, 1), (0, 0)])[codes[own]]
    values = table(np.arange(len(codes))).round(5).tolist()
    return Lookup(categories=categories, values=values, width=targets.shape[1]), out_of_fold


def _shares(sizes: dict[str, int], total: int) -> dict[str, int]:
    """Share `total` out equally. What a small column does not need goes to the others."""
    shares: dict[str, int] = {}
    for name in sorted(sizes, key=sizes.__getitem__):
        shares[name] = max(1, min(sizes[name], total // (len(sizes) - len(shares))))
        total -= shares[name]
    return shares


def fit_lookups(
    labels: pd.DataFrame, y: Array, groups: pd.Series, weights: Array | None, max_params: int | None
) -> dict[str, tuple[Lookup, Array]]:
    """Each column's lookup, and the training rows' own values. A fold never cuts `groups`."""
    counts = np.ones(len(y)) if weights is None else weights / weights.min()
    targets = _targets(y, counts)
    splitter = GroupKFold(min(_FOLDS, groups.nunique()), shuffle=True, random_state=0)
    folds = list(splitter.split(y, groups=groups))
    sizes = {name: labels[name].nunique() for name in labels.columns}
    if max_params is not None:  # the network gets at least half
        sizes = _shares(sizes, max_params // 2 // targets.shape[1])
    return {name: _fit_lookup(labels[name], targets, counts, folds, sizes[name]) for name in sizes}
