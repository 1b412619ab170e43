"""Test rows that come in a file of their own, and what they share with the training table."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from analysis.errors import InputError
from analysis.words import counted
from study.tabular.columns import TypedTable
from study.tabular.encoder import Encoder, Numeric
from study.tabular.names import listed
from study.tabular.new_rows import read_new_rows
from study.tabular.options import ReadOptions
from study.tabular.splitting import duplicate_groups
from study.tabular.values import Notation
from study.tabular.weights import read_weights


def _overlaps(
    test: pd.DataFrame, typed: TypedTable, encoder: Encoder, copied: bool
) -> Iterator[str]:
    known, group, time = typed.frame, typed.roles.group, typed.roles.time
    used = [*encoder.features, encoder.target]
    copy = duplicate_groups(pd.concat([known[used], test[used]], ignore_index=True))
    repeats = copy.iloc[len(known) :].isin(copy.iloc[: len(known)]).sum()
    if repeats and copied:
        yield (
            f"The test file repeats {counted(repeats, 'row')} of the table, target "
            f"{encoder.target!r} and all, which flatters the score. Remove them from one file."
        )
    if group and group in test and test[group].isin(known[group]).any():
        yield (
            f"Column {group!r} has values that are in both the table and the test file, so the "
            "score is not one for new groups. Remove them from one file."
        )
    if time and time in encoder.features and test[time].min() < known[time].max():
        yield (
            f"Column {time!r} starts earlier in the test file than it ends in the table, so the "
            "score is not a forecast's. Test on later rows only."
        )


def _add_new_classes(target: pd.Series, encoder: Encoder) -> Iterator[str]:
    """Append the classes that only the test rows have, so that the network is scored on them."""
    if encoder.classes:
        new = sorted(target[encoder.codes(target, encoder.classes) < 0].unique())
        if len(new) == target.nunique():
            raise InputError(f"none of its classes ({listed(new, 5)}) is in the table.")
        if new:
            encoder.classes += new
            yield (
                f"The target {encoder.target!r} has classes only in the test file ({listed(new)}), "
                "which can never be predicted. Check their spelling, or add rows to the table."
            )


def _weighted(test: pd.DataFrame, typed: TypedTable, warnings: list[str]) -> pd.DataFrame:
    name = str(typed.roles.weight)
    if name not in test:
        warnings.append(f"The test file has no column {name!r}, so its rows count alike.")
        return test.assign(**{name: 1.0})
    weights = read_weights(test[name], Notation(typed.layout.decimal, []), warnings)
    return test.loc[weights.index].assign(**{name: weights})


def read_test_rows(
    path: Path, typed: TypedTable, encoder: Encoder, target_scaling: Numeric | None, copied: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The rows and the warnings. `copied` says that equal rows are copies and not chance."""
    how = target_scaling or Numeric(fill=0, mean=0, scale=1)
    extra = [name for name in (typed.roles.group, typed.roles.weight) if name]
    try:
        new = read_new_rows(path, ReadOptions(), encoder, how, extra)
        test = new.frame.dropna(subset=encoder.target)
        notes: list[str] = []
        test = _weighted(test, typed, notes) if typed.roles.weight else test
        if test[encoder.target].nunique() < (1 if encoder.classes else 2):
            raise InputError(f"too few of its rows have a value of {encoder.target!r} to score.")
        warnings = [*notes, *_add_new_classes(test[encoder.target], encoder)]
    except InputError as error:
        raise InputError(f"test: {path.name}: {error}") from None
    return test, [*warnings, *_overlaps(test, typed, encoder, copied)]
