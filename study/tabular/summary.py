"""The account of how a table was read: data.json, and the lines that `fit` prints."""

from collections.abc import Iterator

import pandas as pd

from analysis.store.files import FORMAT_VERSION, Json
from analysis.words import counted
from study.tabular.columns import FEW_VALUES, Columns
from study.tabular.encoder import MAX_CATEGORIES
from study.tabular.reading import Table
from study.tabular.values import NUMERIC_GAPS


def summarise(
    table: Table, columns: Columns, target: pd.Series, classes: list[str] | None, duplicates: int
) -> Json:
    gaps = {name: values.isna().sum() for name, values in columns.numeric.items()}
    gaps |= {name: (values == "").sum() for name, values in columns.categorical.items()}
    return {
        "format_version": FORMAT_VERSION,
        "rows": len(target),
        "target": target.name,
        "kind": "classification" if classes else "regression",
        "target_mean": None if classes else float(target.mean()),
        "classes": classes,
        "numeric": list(columns.numeric),
        "categorical": list(columns.categorical),
        "dropped": list(columns.dropped),
        "gaps": {name: int(count) for name, count in gaps.items() if count},
        "rows_without_target": len(table.cells) - len(target),
        "duplicate_rows": duplicates,
    }


def row_notes(summary: Json, sizes: list[int], copies_together: bool) -> Iterator[str]:
    train, val, test = sizes
    yield f"{summary['rows']:,} rows: {train:,} train, {val:,} validate and {test:,} test."
    if count := summary["rows_without_target"]:
        yield f"Left out {counted(count, 'row')} without a target."
    if count := summary["duplicate_rows"]:
        how = "each on the same side of the split as its original"
        if not copies_together:
            how = "as separate observations of few possible inputs"
        yield f"{counted(count, 'duplicate row')} kept, {how}."


def _some(names: list[str]) -> str:
    return ", ".join(names[:30]) + f" and {len(names) - 30} more" * (len(names) > 30)


def _target_note(target: pd.Series, classes: list[str] | None) -> str:
    if classes is None:
        doubt = " (for classes, use --kind classification)" * (target.nunique() <= FEW_VALUES)
        return f"Target {target.name}: regression, mean {target.mean():.6g}{doubt}."
    note = f"Target {target.name}: {len(classes)} classes ({_some(classes)})."
    if odd := [name for name in classes if name.lower() in NUMERIC_GAPS]:
        note += f" {odd[0]} counts as a class; if it is a gap, use --missing {odd[0]}."
    if all(name.lstrip("-").isdigit() for name in classes):
        note += " For a quantity, use --kind regression."
    return note


def column_notes(summary: Json, columns: Columns, target: pd.Series) -> Iterator[str]:
    yield _target_note(target, summary["classes"])
    crowded = [name for name, v in columns.categorical.items() if v.nunique() > MAX_CATEGORIES]
    lists = {
        "Numeric": list(columns.numeric),
        "Categorical": list(columns.categorical),
        "Dropped": [f"{name} ({reason})" for name, reason in columns.dropped.items()],
        "Gaps": [f"{name} ({count:,})" for name, count in summary["gaps"].items()],
        f"Cut to their {MAX_CATEGORIES} most frequent categories": crowded,
    }
    yield from (f"{label}: {_some(names)}." for label, names in lists.items() if names)
