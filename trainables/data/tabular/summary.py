"""The account of how a table was read: data.json, and the lines that `fit` prints."""

from collections.abc import Iterator
from itertools import islice
from shlex import quote
from typing import Any

import pandas as pd

from trainables.data.tabular.cells import is_blank
from trainables.data.tabular.encoder import Encoder
from trainables.data.tabular.names import listed
from trainables.data.tabular.roles import Roles
from trainables.data.tabular.selection import is_whole
from trainables.data.tabular.splitting import RowSplit
from trainables.data.tabular.typed_table import TypedTable
from trainables.data.tabular.values import FEW_VALUES, means_nothing
from trainables.words import counted, series


def _split_note(roles: Roles, test_file: str | None) -> Iterator[str]:
    if roles.group:
        yield f"Rows of one {roles.group} stay on one side of the split."
    if roles.time:
        what = f"groups, by their first {roles.time}," if roles.group else f"rows by {roles.time}"
        yield f"The earliest {what} train, and later ones are held out."
    if test_file:
        yield f"The test rows are those of {test_file}."


def _row_notes(typed: TypedTable, parts: RowSplit, sizes: list[int]) -> Iterator[str]:
    train, val, test = sizes
    yield f"{sum(sizes):,} rows: {train:,} train, {val:,} validate and {test:,} test."
    if typed.rows_without_target:
        yield f"Left out {counted(typed.rows_without_target, 'row')} without a target."
    if parts.duplicates:
        how = "each on the same side of the split as its original"
        if not parts.copies_together:
            how = "as separate observations of few possible inputs"
        yield f"{counted(parts.duplicates, 'duplicate row')} kept, {how}."


def _maybe_a_gap(name: str, role: str) -> str:
    return f"{name} is {role}; if it is a gap, use --missing {quote(name)}."


def _named_like_gaps(names: list[str]) -> list[str]:
    return [name for name in names if name and means_nothing(name)]


def _target_note(target: pd.Series, classes: list[str] | None) -> str:
    if classes is None:
        note = f"Target {target.name}: regression, mean {target.mean():.6g}"
        count = target.nunique()
        if count <= FEW_VALUES or (is_whole(target) and count <= min(100, len(target) / 5)):
            note += f", with {count} different values (for classes, use --kind classification)"
        return f"{note}."
    note = f"Target {target.name}: {len(classes)} classes ({listed(classes)})."
    if odd := _named_like_gaps(classes):
        note += f" {_maybe_a_gap(odd[0], 'a class')}"
    if all(name.lstrip("-").isdigit() for name in classes):
        note += " For a quantity, use --kind regression."
    return note


def _categories_like_gaps(encoder: Encoder) -> Iterator[str]:
    for name, categories in encoder.known_categories.items():
        for each in _named_like_gaps(categories):
            yield f"In {name}, {_maybe_a_gap(each, 'a category')}"


def _column_notes(
    typed: TypedTable, encoder: Encoder, dropped: dict[str, str], gaps: dict[str, int]
) -> Iterator[str]:
    lists = {
        "Numeric": list(encoder.numeric),
        "Categorical": list(encoder.known_categories),
        "Dates": [
            f"{name} ({series(['time', *date.cycles])})" for name, date in encoder.dates.items()
        ],
        "Dropped": [f"{name} ({reason})" for name, reason in dropped.items()],
        "Gaps": [f"{name} ({count:,})" for name, count in gaps.items()],
        "Units": [f"{name} ({unit})" for name, unit in typed.units.items()],
        "Skewed, so on a logarithmic scale": [
            name for name, how in encoder.numeric.items() if how.squash
        ],
        "Encoded by each category's mean target": [
            f"{name} ({len(how.categories):,} of {typed.frame[name].nunique():,} categories)"
            for name, how in encoder.lookups.items()
        ],
    }
    yield from (f"{label}: {listed(names)}." for label, names in lists.items() if names)
    yield from islice(_categories_like_gaps(encoder), 1)


def summarise(
    name: str,
    typed: TypedTable,
    encoder: Encoder,
    dropped: dict[str, str],
    parts: RowSplit,
    sizes: list[int],
    test_file: str | None,
) -> dict[str, Any]:
    target = typed.frame[encoder.target]
    gaps = {column: int(is_blank(typed.frame[column]).sum()) for column in encoder.features}
    gaps = {column: count for column, count in gaps.items() if count}
    return {
        "rows": len(target),
        "target": encoder.target,
        "kind": "classification" if encoder.classes else "regression",
        "target_mean": None if encoder.classes else float(target.mean()),
        "classes": encoder.classes,
        "numeric": list(encoder.numeric),
        "categorical": list(encoder.known_categories),
        "dates": list(encoder.dates),
        "dropped": list(dropped),
        "gaps": gaps,
        "units": typed.units,
        "rows_without_target": typed.rows_without_target,
        "duplicate_rows": parts.duplicates,
        "split": dict(zip(("train", "validation", "test"), sizes, strict=True)),
        "notes": [
            f"Read {name} as {typed.description}.",
            *_row_notes(typed, parts, sizes),
            *_split_note(typed.roles, test_file),
            _target_note(target, encoder.classes),
            *_column_notes(typed, encoder, dropped, gaps),
        ],
    }
