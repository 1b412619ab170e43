"""From a file to a dataset."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.errors import InputError
from analysis.store.files import Json
from analysis.words import series
from study.tabular import splitting
from study.tabular.cells import MAX_CELLS
from study.tabular.columns import Columns, classify, read_target
from study.tabular.encoder import Encoder, fit_categories, fit_numeric
from study.tabular.options import TableOptions
from study.tabular.reading import Table, find_column, read_table
from study.tabular.summary import column_notes, row_notes, summarise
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
    kept = [find_column(name, table, "keep") for name in options.keep or []]
    if target.name in dropped:
        raise InputError(f"drop: {target.name!r} is the target.")
    rows = table.cells.loc[target.index]
    first_copy = ~rows.duplicated()
    cells = rows.drop(columns=[target.name, *dropped])
    columns = classify(cells, table.notation, categorical, kept, first_copy)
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
            f"The target {target.name!r} has only one class or value ({target.iloc[0]}), so there "
            "is nothing to learn."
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
            f"Encoded, the table has {len(target):,} rows by {encoder.inputs:,} inputs, and the "
            f"limit is {2 * MAX_CELLS:,} values. Drop some text columns, or use a sample."
        )
    if not pd.api.types.is_float_dtype(target):
        return encoder.model_copy(update={"classes": sorted(target.unique())})
    scaling = fit_numeric(target.loc[train])
    return encoder.model_copy(update={"target_mean": scaling.mean, "target_scale": scaling.scale})


def _split_rows(values: pd.DataFrame, target: pd.Series) -> tuple[list[pd.Index], int, bool]:
    """The three parts' rows, the number of duplicates, and whether those were kept together."""
    groups = splitting.copies(values)
    together = not splitting.repeats_by_chance(values.drop(columns=target.name))
    alone = pd.Series(range(len(target)), target.index)
    parts = splitting.assign(target, groups if together else alone)
    rows = [parts.index[parts == part] for part in range(3)]
    if min(target.loc[part].nunique() for part in rows) < 2:
        raise InputError(
            f"Too few rows differ in {target.name!r}: the split would leave a part with one value."
        )
    return rows, int(groups.duplicated().sum()), together


def prepare(path: Path, options: TableOptions) -> Prepared:
    table = read_table(path, options)
    name = find_column(options.target, table, "target")
    target = read_target(table.cells[name], table.notation, options.kind)
    _check_target(target)
    columns = _features(table, target, options)
    values = pd.DataFrame(columns.numeric | columns.categorical | {name: target})
    (train, val, test), duplicates, together = _split_rows(values, target)
    encoder = _fit_encoder(table, columns, target, train)
    splits = [
        Split(encoder.encode(columns, rows), encoder.encode_target(target.loc[rows]))
        for rows in (train, val, test)
    ]
    summary = summarise(table, columns, target, encoder.classes, duplicates)
    summary["notes"] = [
        f"Read {path.name} as {table.description}.",
        *row_notes(summary, [len(split) for split in splits], together),
        *column_notes(summary, columns, target),
    ]
    return Prepared(Dataset(*splits), encoder, values.loc[test], summary)
