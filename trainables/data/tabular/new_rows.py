"""Reading rows for a model that exists. Its columns are known, so their kinds are not guessed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trainables.data.arrays import Array
from trainables.data.tabular import dates
from trainables.data.tabular.cells import each, place
from trainables.data.tabular.encoder import Date, Encoder, Numeric
from trainables.data.tabular.labels import known_truths, truths_as_numbers, undo_pandas_gaps
from trainables.data.tabular.names import match_columns
from trainables.data.tabular.options import DateOrder, ReadOptions
from trainables.data.tabular.percentages import in_fitted_scale
from trainables.data.tabular.reading import Source, Table, read_table
from trainables.data.tabular.surprises import surprises
from trainables.data.tabular.values import Notation, check_finite, new_decimal_mark, not_a_number
from trainables.errors import InputError
from trainables.words import series


@dataclass(frozen=True)
class NewRows:
    columns: dict[str, Any]
    """Arrays of floats, and Series of dates or labels, under the names that `fit` saw."""
    lines: pd.Index
    description: str
    warnings: list[str]

    @cached_property
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns, self.lines)


def _as_learned(cells: pd.Series, unit: str, name: str, encoder: Encoder) -> pd.Series:
    """Durations come in seconds. Give them to the model as it learned them."""
    if not encoder.durations_in_seconds:
        counts = cells * (pd.Timedelta(1, "s") / pd.Timedelta(f"1{unit}"))
        return counts.round().astype("int64[pyarrow]")
    if name in encoder.numeric and encoder.numeric[name].unit != "s":
        raise InputError(f"Column {name!r} holds durations, but fit saw numbers. Give numbers.")
    return cells


def _columns(
    table: Table, names: list[str], optional: list[str], encoder: Encoder
) -> dict[str, pd.Series]:
    found = match_columns([*names, *optional], table.columns)
    if absent := [name for name in names if name not in found]:
        raise InputError(
            f"The file lacks the columns {series(absent)}. It was read as {table.description}. "
            "If it has the columns in their first order but no header, use --no-header."
        )
    cells = {name: table.columns[column] for name, column in found.items()}
    for name, column in found.items():
        if isinstance(kind := table.types.get(column), pa.DurationType):
            cells[name] = _as_learned(cells[name], kind.unit, name, encoder)
    return cells


def _numbers(
    cells: pd.Series, notation: Notation, how: Numeric, in_workbook: bool, notes: list[str]
) -> Array:
    values, others = notation.floats(cells, how.unit, how.markers)
    if np.count_nonzero(others):
        values, others = notation.floats(truths_as_numbers(cells), how.unit, how.markers)
    check_finite(values, cells)
    if np.count_nonzero(others):
        fault = not_a_number(cells[others], how.unit)
        if not how.codes:
            raise InputError(f"{fault}. Fix it, or mark it as a gap with --missing.")
        notes.append(f"{fault}, and counts as a gap.")
    return in_fitted_scale(cells, values, how, in_workbook, notes)


def _dates(
    cells: pd.Series, notation: Notation, how: Date, order: DateOrder | None, notes: list[str]
) -> pd.Series:
    if how.zone is None and (zoned := each(cells, dates.offset)).any():
        notes.append(
            f"{place(cells[zoned])} has a time zone, which is ignored: the model knows of none."
        )
    middle = pd.Timestamp(round(np.mean(how.seconds.seen or how.seconds.fill)), unit="s")
    return dates.read_dates(cells, order, notation.missing, how.zone, middle.year)


def _classes(cells: pd.Series, notation: Notation, how: Numeric, classes: list[str]) -> pd.Series:
    labels = known_truths(notation.labels(cells), classes)
    if all(name.lstrip("-").isdigit() for name in classes):  # among numbers, NA is a gap
        values, others = notation.floats(cells, markers=how.markers)
        labels = labels.mask(np.isnan(values) & ~others)
    return labels.mask(labels == "")


def read_new_rows(
    source: Source,
    options: ReadOptions,
    encoder: Encoder,
    target: Numeric | None = None,
    extra: list[str] | None = None,
) -> NewRows:
    """The encoder's columns. For test rows also the target, and the `extra` ones as labels."""
    names = [*encoder.features, encoder.target] if target else encoder.features
    table = read_table(source, options, names, encoder)
    cells = _columns(table, names, [name for name in extra or [] if name not in names], encoder)
    numeric = encoder.numeric | ({encoder.target: target} if target else {})
    separator, known = table.source.separator, encoder.known_categories
    decimal = options.decimal or new_decimal_mark([cells[n] for n in numeric], separator, encoder)
    notation = Notation(decimal, [*(options.missing or ()), *encoder.missing])
    dated = [cells[name] for name in encoder.dates]
    order = options.dates or dates.new_date_order(dated, encoder.date_order)

    columns, notes = dict[str, Any](), table.warnings
    in_workbook = not table.source.typed and separator is None
    for name, column in cells.items():
        if name == encoder.target and encoder.classes:
            columns[name] = _classes(column, notation, numeric[name], encoder.classes)
        elif name in numeric:
            columns[name] = _numbers(column, notation, numeric[name], in_workbook, notes)
        elif name in encoder.dates:
            columns[name] = _dates(column, notation, encoder.dates[name], order, notes)
        else:
            labels = notation.labels(column, encoder.folds_labels)
            columns[name] = known_truths(labels, known.get(name, []))
    for name in known if isinstance(source, pd.DataFrame) else []:
        columns[name] = undo_pandas_gaps(columns[name], known[name], notes)
    lines = cells[names[0]].index
    return NewRows(columns, lines, table.description, [*notes, *surprises(columns, lines, encoder)])
