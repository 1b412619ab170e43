"""Test rows that come in a file of their own, less those that the training table gives away."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from trainables.data.tabular.columns import read_weights
from trainables.data.tabular.dates import read_if_dates
from trainables.data.tabular.encoder import Encoder, Numeric
from trainables.data.tabular.markers import sure_markers
from trainables.data.tabular.names import listed
from trainables.data.tabular.new_rows import read_new_rows
from trainables.data.tabular.options import ReadOptions
from trainables.data.tabular.splitting import duplicate_groups
from trainables.data.tabular.typed_table import TypedTable
from trainables.data.tabular.values import Notation
from trainables.errors import InputError
from trainables.words import counted

_LEAST_ROWS_LEFT = 10
_UNDO = "To score every row of the test file, use --whole-test."


@dataclass
class SeparateRows:
    rows: pd.DataFrame
    actions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _overlaps(
    test: pd.DataFrame, typed: TypedTable, encoder: Encoder, copied: bool
) -> Iterator[tuple[pd.Series, str]]:
    """Mark the rows that would flatter the score, for each reason in turn."""
    known, group, time = typed.frame, typed.roles.group, typed.roles.time
    if copied:
        used = [*encoder.features, encoder.target]
        copy = duplicate_groups(pd.concat([known[used], test[used]], ignore_index=True))
        repeats = copy.iloc[len(known) :].isin(copy.iloc[: len(known)])
        yield repeats.set_axis(test.index), "as in the table, target and all"
    if group and group in test:  # two files may write the same date differently
        theirs, ours = (read_if_dates(rows[group], typed.layout) for rows in (test, known))
        yield theirs.isin(ours), f"of a {group!r} that the table has too"
    if time and time in test and not group:
        times = read_if_dates(test[time], typed.layout)
        if times.dtype == "str":
            times = Notation(typed.layout.decimal).numbers(times).values
        yield times < known[time].max(), f"earlier by {time!r} than the table's last"


def _leave_out(test: SeparateRows, marked: pd.Series, reason: str, whole: bool) -> None:
    marked = marked[test.rows.index]
    if not marked.any():
        return
    rows = f"{counted(marked.sum(), 'row')} {reason}"
    if whole:
        test.warnings.append(f"The test file has {rows}, which flatters the score.")
    elif (~marked).sum() < _LEAST_ROWS_LEFT:
        raise InputError(f"it has {rows}, and too few others for a fair score. {_UNDO}")
    else:
        test.rows = test.rows[~marked]
        test.actions.append(f"Left out of the test {rows}. {_UNDO}")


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


def _read(path: Path, typed: TypedTable, encoder: Encoder) -> SeparateRows:
    roles, markers = typed.roles, typed.markers.get(typed.roles.target, [])
    target = Numeric(fill=0, mean=0, scale=1, unit=encoder.target_unit, markers=markers)
    extra = [name for name in (roles.group, roles.time, roles.weight) if name]
    rows = read_new_rows(path, ReadOptions(), encoder, target, extra).frame
    rows = rows.dropna(subset=encoder.target)
    if encoder.classes is None and roles.target not in roles.keep:
        rows = rows[~sure_markers(rows[roles.target], typed.frame[roles.target])]
    test = SeparateRows(rows)
    if roles.weight:
        test.rows = _weighted(test.rows, typed, test.warnings)
    return test


def read_test_rows(
    path: Path, typed: TypedTable, encoder: Encoder, copied: bool, whole: bool | None
) -> SeparateRows:
    """`copied` says that equal rows are copies and not chance. With `whole`, all rows stay."""
    try:
        test = _read(path, typed, encoder)
        for marked, reason in _overlaps(test.rows, typed, encoder, copied):
            _leave_out(test, marked, reason, bool(whole))
        target = test.rows[encoder.target]
        if target.nunique() < (1 if encoder.classes else 2):
            raise InputError(f"too few of its rows have a value of {encoder.target!r} to score.")
        test.warnings += _add_new_classes(target, encoder)
    except InputError as error:
        raise InputError(f"test: {path.name}: {error}") from None
    return test
