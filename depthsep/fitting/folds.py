"""A table's rows as `fit` uses them: folds to choose on, and then all but the test rows at once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from study.tabular.encoder import Encoder
from study.tabular.encoder_fitting import fit_encoder
from study.tabular.prepare import PreparedTable, TypedRows
from study.tabular.scaling import input_bounds
from study.tabular.selection import why_constant
from study.tabular.splitting import duplicate_groups, thirds
from trainables.data.arrays import Array, Fold, Split

_TIME_BLOCKS = 20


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
    val_groups: Array
    """The group of each validation row, for one fold after another."""
    val_positions: Array
    """The position of each validation row among the training rows of `refit`."""
    test_groups: Array


def _groups(part: pd.DataFrame, rows: TypedRows, in_table: bool = True) -> Array:
    """The same number for rows that are not independent. Neighbours in time are not."""
    time, group = rows.typed.roles.time, rows.typed.roles.group
    if time in part and not group:
        return np.asarray(np.ceil(_TIME_BLOCKS * part[time].rank(pct=True).fillna(0)), np.int64)
    if in_table:
        return rows.groups[part.index].to_numpy(np.int64)
    return duplicate_groups(part[[group]] if group in part else part).to_numpy(np.int64)


def _encode(table: PreparedTable, train: pd.DataFrame, val: pd.DataFrame, limit: int) -> Encoded:
    rows, target, classes = table.rows, table.encoder.target, table.encoder.classes
    features = [name for name in rows.train.columns if name in table.encoder.features]
    inputs = train[[*(name for name in features if not why_constant(train[name])), target]]
    encoder, out_of_fold = fit_encoder(rows.typed, inputs, classes, rows.groups[train.index], limit)
    quantity = None if classes else train[target].to_numpy()
    for name, how in encoder.numeric.items():
        how.bounds = input_bounds(how.encode(train[name].to_numpy()), quantity)

    def split(part: pd.DataFrame, looked_up: dict[str, Array] | None = None) -> Split:
        return Split(encoder.encode(part, looked_up), encoder.encode_target(part[target]))

    data = Fold(
        split(train, out_of_fold),
        split(val),
        split(rows.test),
        groups=_groups(train, rows),
        columns=pd.Series(encoder.input_columns).factorize()[0].astype(np.int64),
        classes=len(classes or []),
    )
    return Encoded(data, encoder, val)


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


def make_folds(table: PreparedTable, limit: int, most_rows: int) -> Folds:
    """Cross-validate if there are at most `most_rows` besides the test rows, or make one fold."""
    rows, splits = table.rows, _splits(table, most_rows)
    validating = pd.concat([rows.val.iloc[:0], *(val for _, val in splits)])
    known = pd.concat([rows.train, rows.val])
    return Folds(
        validated=[_encode(table, train, val, limit) for train, val in splits],
        refit=_encode(table, known, rows.val.iloc[:0], limit),
        val_groups=_groups(validating, rows),
        val_positions=known.index.get_indexer(validating.index),
        test_groups=_groups(rows.test, rows, in_table=not rows.test_is_apart),
    )
