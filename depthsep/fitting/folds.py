"""A table's rows as `fit` uses them: folds to choose on, and then all but the test rows at once."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trainables.data.arrays import Array, Fold, Split
from trainables.data.tabular.encoder import Encoder, as_seconds
from trainables.data.tabular.prepare import PreparedTable, TypedRows
from trainables.data.tabular.scaling import hold_extremes, input_bounds
from trainables.data.tabular.selection import why_constant
from trainables.data.tabular.splitting import duplicate_groups, thirds

_TIME_BLOCKS = 20


@dataclass(frozen=True)
class FoldOptions:
    limit: int
    """The most parameters."""
    cross_validated_rows: int = 0
    """With more rows than this besides the test rows, there is one fold."""
    balanced: bool = False
    """Whether every class has the same weight in training."""
    all_rows: bool = False


@dataclass(frozen=True)
class Encoded:
    """One fold, with an encoder of its own that has seen its training rows alone."""

    data: Fold
    encoder: Encoder
    val_rows: pd.DataFrame


@dataclass(frozen=True)
class Folds:
    validated: list[Encoded]
    refit: Encoded
    all_rows: Encoded | None
    """The test rows too, if the saved network is to learn from them once it is scored."""
    val_groups: Array
    """The group of each validation row, for one fold after another."""
    val_positions: Array
    """The position of each validation row among the training rows of `refit`."""
    test_groups: Array

    @property
    def final(self) -> Encoded:
        """What the saved network learns from."""
        return self.all_rows or self.refit


def _groups(part: pd.DataFrame, rows: TypedRows, in_table: bool = True) -> Array:
    """The same number for rows that are not independent. Neighbours in time are not."""
    time, group = rows.typed.roles.time, rows.typed.roles.group
    if time in part and not group:
        return np.asarray(np.ceil(_TIME_BLOCKS * part[time].rank(pct=True).fillna(0)), np.int64)
    if in_table:
        return rows.groups[part.index].to_numpy(np.int64)
    return duplicate_groups(part[[group]] if group in part else part).to_numpy(np.int64)


def _set_bounds(encoder: Encoder, train: pd.DataFrame, weights: Array | None) -> None:
    quantity = None if encoder.classes else train[encoder.target].to_numpy()
    for name, how in encoder.numeric.items():
        how.bounds = input_bounds(how.encode(train[name].to_numpy()), quantity, weights)


def _hold_edges(encoder: Encoder, train: pd.DataFrame) -> None:
    for name, how in encoder.numeric.items():
        hold_extremes(how, train[name].to_numpy())
    # Every new date lies in the future, so a trend that went on would make predictions drift.
    for name, date in encoder.dates.items():
        trend = date.seconds.encode(as_seconds(train[name]))
        date.seconds.bounds = float(trend.min()), float(trend.max())
        hold_extremes(date.seconds, as_seconds(train[name]))


def _loss_weights(part: pd.DataFrame, rows: TypedRows, balanced: bool) -> Array | None:
    weights = rows.weights(part)
    if part.empty or (weights is None and not balanced):
        return None
    shares = pd.Series(1.0 if weights is None else weights / weights.max(), part.index)
    if balanced:
        shares /= shares.groupby(part[rows.typed.roles.target]).transform("sum")
    return np.asarray(shares / shares.mean(), np.float32)


def _encode(
    table: PreparedTable, train: pd.DataFrame, val: pd.DataFrame, options: FoldOptions
) -> Encoded:
    features = [name for name in table.rows.features if name in table.encoder.features]
    rows, classes = replace(table.rows, features=features), table.encoder.classes
    # An extreme cell among the training rows is more likely a slip, so there it stays a gap.
    encoder, x = rows.fit_encoder(train, classes, options.limit)
    _set_bounds(encoder, train, rows.weights(train))
    _hold_edges(encoder, train)

    def split(part: pd.DataFrame, x: Array, balanced: bool) -> Split:
        y = encoder.encode_target(part[encoder.target])
        return Split(x, y, _loss_weights(part, rows, balanced))

    data = Fold(
        split(train, x, options.balanced),
        split(val, encoder.encode(val), options.balanced),
        split(rows.test, encoder.encode(rows.test), balanced=False),
        groups=_groups(train, rows),
        columns=pd.Series(encoder.input_columns).factorize()[0].astype(np.int64),
        classes=len(classes or []),
    )
    return Encoded(data, encoder, val)


def _every_row(table: PreparedTable, options: FoldOptions) -> Encoded:
    rows = table.rows
    test, groups = rows.test, rows.groups
    if rows.test_is_apart:  # its lines have numbers of their own, and no groups yet
        test = test.set_axis(range(groups.index.max() + 1, groups.index.max() + 1 + len(test)))
        own = groups.max() + 1 + _groups(test, rows, in_table=False)
        groups = pd.concat([groups, pd.Series(own, test.index)])
    whole = replace(table, rows=replace(rows, groups=groups, test=rows.test.iloc[:0]))
    every = rows.without_slips(pd.concat([rows.train, rows.val, test]))
    return _encode(whole, every, rows.val.iloc[:0], options)


def _can_learn(train: pd.DataFrame, encoder: Encoder) -> bool:
    has_input = not all(why_constant(train[name]) for name in encoder.features)
    return has_input and train[encoder.target].nunique() > 1


def _splits(table: PreparedTable, most_rows: int) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """The table's own split, and then each third of its training rows in turn."""
    rows, roles = table.rows, table.rows.typed.roles
    if rows.val.empty:
        return []
    groups, own = rows.groups[rows.train.index], [(rows.train, rows.val)]
    # Other folds of a forecast would train on the future.
    if len(rows.train) + len(rows.val) > most_rows or roles.time or groups.nunique() < 3:
        return own
    parts = thirds(rows.train[roles.target], groups, whole_groups=roles.group is not None)
    others = [
        (pd.concat([rows.train[parts != part], rows.val]), rows.train[parts == part])
        for part in range(3)
    ]
    return own + [pair for pair in others if len(pair[1]) and _can_learn(pair[0], table.encoder)]


def make_folds(table: PreparedTable, options: FoldOptions) -> Folds:
    rows, splits = table.rows, _splits(table, options.cross_validated_rows)
    validating = pd.concat([rows.val.iloc[:0], *(val for _, val in splits)])
    known = pd.concat([rows.train, rows.val])
    if not splits:  # so few rows give the same network in any order
        known = known.iloc[pd.util.hash_pandas_object(known, index=False).argsort()]
    return Folds(
        validated=[_encode(table, train, val, options) for train, val in splits],
        refit=_encode(table, known, rows.val.iloc[:0], options),
        all_rows=_every_row(table, options) if options.all_rows else None,
        val_groups=_groups(validating, rows),
        val_positions=known.index.get_indexer(validating.index),
        test_groups=_groups(rows.test, rows, in_table=not rows.test_is_apart),
    )
