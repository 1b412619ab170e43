"""From a file to a dataset, with an account of every choice made on the way."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.folder import FORMAT_VERSION, Json
from analysis.words import counted, series
from study.errors import InputError
from study.tables import splitting
from study.tables.cells import MAX_CELLS
from study.tables.columns import FEW_VALUES, Columns, classify, read_target
from study.tables.encoder import MAX_CATEGORIES, Encoder, fit_categories, fit_numeric
from study.tables.options import TableOptions
from study.tables.reading import Table, find_column, read_table
from study.tables.values import NUMERIC_GAPS
from trainables.data import Dataset, Split


@dataclass(frozen=True)
class Prepared:
    data: Dataset
    encoder: Encoder
    held_out: pd.DataFrame
    """The test rows, with their values as read."""
    summary: Json
    """The contents of data.json."""

    @property
    def description(self) -> str:
        return "\n".join(self.summary["notes"])


def _features(table: Table, target: pd.Series, options: TableOptions) -> Columns:
    dropped = [find_column(name, table, "drop") for name in options.drop or []]
    categorical = [find_column(name, table, "categorical") for name in options.categorical or []]
    if target.name in dropped:
        raise InputError(f"drop: {target.name!r} is the target.")
    rows = table.cells.loc[target.index]
    first_copy = pd.Series(True, rows.index)
    if rows.head(50_000).duplicated().any():
        first_copy = ~rows.duplicated()
    cells = rows.drop(columns=[target.name, *dropped])
    columns = classify(cells, table.notation, categorical, first_copy)
    columns.dropped |= dict.fromkeys(dropped, "as asked")
    if not (columns.numeric or columns.categorical):
        reasons = series(f"{name} ({reason})" for name, reason in columns.dropped.items())
        raise InputError(
            f"No column is left to learn from. Dropped: {reasons or 'none'}. "
            f"The file was read as {table.description}."
        )
    return columns


def _check_target(target: pd.Series) -> None:
    if target.empty:
        raise InputError(f"The target {target.name!r} is empty in every row.")
    if target.nunique() == 1:
        raise InputError(
            f"The target {target.name!r} has only one class or value ({target.iloc[0]}), "
            "so there is "
            "nothing to learn."
        )


def _fit_encoder(table: Table, columns: Columns, target: pd.Series, train: pd.Index) -> Encoder:
    encoder = Encoder(
        target=str(target.name),
        columns=list(table.cells.columns),
        has_header=table.has_header,
        separator=table.separator,
        decimal=table.notation.decimal,
        missing=list(table.notation.missing),
        numeric={name: fit_numeric(v.loc[train]) for name, v in columns.numeric.items()},
        categorical={name: fit_categories(v.loc[train]) for name, v in columns.categorical.items()},
    )
    if len(target) * encoder.inputs > 2 * MAX_CELLS:
        raise InputError(
            f"Encoded, the table has {len(target):,} rows by {encoder.inputs:,} inputs, "
            "and the limit "
            f"is {2 * MAX_CELLS:,} values. Drop some text columns, or use a sample."
        )
    if not pd.api.types.is_float_dtype(target):
        return encoder.model_copy(update={"classes": sorted(target.unique())})
    scaling = fit_numeric(target.loc[train])
    return encoder.model_copy(update={"target_mean": scaling.mean, "target_scale": scaling.scale})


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


def _column_notes(columns: Columns, gaps: dict[str, int]) -> list[str]:
    crowded = [name for name, v in columns.categorical.items() if v.nunique() > MAX_CATEGORIES]
    lists = {
        "Numeric": list(columns.numeric),
        "Categorical": list(columns.categorical),
        "Dropped": [f"{name} ({reason})" for name, reason in columns.dropped.items()],
        "Gaps": [f"{name} ({count:,})" for name, count in gaps.items()],
        f"Cut to their {MAX_CATEGORIES} most frequent categories": crowded,
    }
    return [f"{label}: {_some(names)}." for label, names in lists.items() if names]


def prepare(path: Path, options: TableOptions) -> Prepared:
    table = read_table(path, options)
    name = find_column(options.target, table, "target")
    target = read_target(table.cells[name], table.notation, options.kind)
    _check_target(target)
    columns = _features(table, target, options)
    features = pd.DataFrame(columns.numeric | columns.categorical)
    values = features.assign(**{name: target})
    groups = splitting.copies(values)
    duplicates, chance = int(groups.duplicated().sum()), splitting.repeats_by_chance(features)
    parts = splitting.assign(
        target, pd.Series(range(len(target)), target.index) if chance else groups
    )
    train, val, test = (parts.index[parts == part] for part in range(3))
    if min(target.loc[rows].nunique() for rows in (train, val, test)) < 2:
        raise InputError(
            f"Too few rows differ in {name!r}: the split would leave a part with one value."
        )
    encoder = _fit_encoder(table, columns, target, train)
    splits = (
        Split(encoder.encode(columns, rows), encoder.encode_target(target.loc[rows]))
        for rows in (train, val, test)
    )
    gaps = {
        n: int(count) for n, count in (features.isna() | (features == "")).sum().items() if count
    }
    unlabelled = len(table.cells) - len(target)
    notes = [
        f"Read {path.name} as {table.description}.",
        f"{counted(len(target), 'row')}: {len(train):,} train, {len(val):,} validate and "
        f"{len(test):,} test.",
        *[f"Left out {counted(unlabelled, 'row')} without a target."] * bool(unlabelled),
        *[
            f"{counted(duplicates, 'duplicate row')} kept, "
            + (
                "as separate observations of few possible inputs."
                if chance
                else "each on the same side of the split as its original."
            )
        ]
        * bool(duplicates),
        _target_note(target, encoder.classes),
        *_column_notes(columns, {str(n): count for n, count in gaps.items()}),
    ]
    summary = {
        "format_version": FORMAT_VERSION,
        "rows": len(target),
        "target": name,
        "kind": "classification" if encoder.classes else "regression",
        "target_mean": None if encoder.classes else float(target.mean()),
        "classes": encoder.classes,
        "numeric": list(columns.numeric),
        "categorical": list(columns.categorical),
        "dropped": list(columns.dropped),
        "gaps": gaps,
        "rows_without_target": unlabelled,
        "duplicate_rows": duplicates,
        "notes": notes,
    }
    return Prepared(Dataset(*splits), encoder, values.loc[test], summary)
