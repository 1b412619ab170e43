"""Reading rows for a model that exists. Its columns are known, so their kinds are not guessed."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trainables.data.arrays import Array
from trainables.data.tabular import dates
from trainables.data.tabular.arrow_column import Column
from trainables.data.tabular.encoder import Date, Encoder, Numeric, as_seconds
from trainables.data.tabular.names import listed, match_columns
from trainables.data.tabular.operations import Value
from trainables.data.tabular.options import DateOrder, ReadOptions
from trainables.data.tabular.percentages import in_fitted_scale
from trainables.data.tabular.reading import Source, Table, read_table
from trainables.data.tabular.values import (
    FEW_VALUES,
    Mark,
    Notation,
    check_finite,
    decimal_mark,
    find_unit,
    parse_numbers,
    place,
    truths_as_numbers,
    without_unit,
)
from trainables.errors import InputError
from trainables.words import counted, series

_FAR_DEVIATIONS = 6  # for a model that does not know its range
_GAPS_TO_PANDAS = {"NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "None", "NULL", "null"}


@dataclass(frozen=True)
class NewRows:
    columns: dict[str, Any]
    """Arrays of floats or dates, and a `Column` for labels, under the names that `fit` saw."""
    lines: pd.Index
    description: str
    warnings: list[str]

    @cached_property
    def frame(self) -> pd.DataFrame:
        columns = {
            name: values.series() if isinstance(values, Column) else values
            for name, values in self.columns.items()
        }
        return pd.DataFrame(columns, self.lines)


def _columns(table: Table, names: list[str], optional: list[str]) -> dict[str, Column]:
    found = match_columns([*names, *optional], table.columns)
    absent = [name for name in names if name not in found]
    if absent:
        raise InputError(
            f"The file lacks the columns {series(absent)}. It was read as {table.description}. "
            "If it has the columns in their first order but no header, use --no-header."
        )
    lines = table.source.lines
    return {name: Column(table.columns[each].array, lines, name) for name, each in found.items()}


def _check_decimal(cells: Column, decimal: Mark, alone: Callable[[Column], Mark]) -> None:
    """Refuse a number that other rows would make us read otherwise than it reads `alone`."""
    dot, comma = parse_numbers(cells, "."), parse_numbers(cells, ",")
    doubtful = np.abs(dot - comma) > 0
    for mark in (r"\.", ","):
        examples = cells[doubtful & cells.contains(mark)]
        if len(examples) and alone(examples[np.arange(len(examples)) == 0]) != decimal:
            raise InputError(
                f"{place(examples)} may have decimals or thousands, and other rows have another "
                "decimal mark than the training rows. Say which with --decimal . or --decimal ,"
            )


def _notation(cells: list[Column], table: Table, options: ReadOptions, fitted: Encoder) -> Notation:
    missing, separator = [*(options.missing or ()), *fitted.missing], table.source.separator
    if options.decimal:
        return Notation(options.decimal, missing)
    text = [column for column in cells if column.is_text]
    commas = any(column.contains(",").any() for column in text)
    plain = fitted.decimal == "." and separator != ";"
    known = fitted.decimal if separator == fitted.separator or (plain and not commas) else None
    decimal = decimal_mark(text, separator, known)

    def alone(cell: Column) -> Mark:
        with suppress(InputError):  # then it has no reading of its own to contradict
            return decimal_mark([cell], separator, known)
        return decimal

    for column in text if decimal != (known or ".") else []:
        _check_decimal(without_unit(column, find_unit(column)), decimal, alone)
    return Notation(decimal, missing)


def _numbers(
    cells: Column, notation: Notation, how: Numeric, in_workbook: bool, notes: list[str]
) -> Array:
    values, others = notation.numbers(cells, how.unit, how.markers)
    if np.count_nonzero(others):
        values, others = notation.numbers(truths_as_numbers(cells), how.unit, how.markers)
    check_finite(values, cells)
    if np.count_nonzero(others):
        if not how.codes:
            number = f"a number in {how.unit}" if how.unit else "a number"
            raise InputError(
                f"{place(cells[others])} is not {number}. Fix it, or mark it as a gap with "
                "--missing."
            )
        notes.append(f"{place(cells[others])} is not a number, and counts as a gap.")
    return in_fitted_scale(cells, values, how, in_workbook, notes)


def _date_order(columns: list[Column], fitted: DateOrder | None) -> DateOrder | None:
    """A date such as 03/04/2024 never follows its neighbours against the training rows."""
    order, _ = dates.date_order(columns)
    if fitted and order in (None, fitted):
        return fitted
    doubtful = [cells for cells in map(dates.either_order, columns) if len(cells)]
    if doubtful and (fitted or order is None):
        raise InputError(
            f"{place(doubtful[0])} may start with the day or the month. Say which with --dates dmy "
            "or --dates mdy."
        )
    return order


def _truth_values(labels: Column, known: list[str]) -> Column:
    """Spell TRUE and 1, and FALSE and 0, as the training rows did."""
    if len(known) > FEW_VALUES:
        return labels
    words = {name.lower() for name in known} - {""}
    if words and words <= {"true", "false"}:
        return labels.mask(labels.isin(["1"]), "true").mask(labels.isin(["0"]), "false")
    return (
        labels if words & {"true", "false"} or not words & {"0", "1"} else truths_as_numbers(labels)
    )


def _far_outside(values: Value, how: Numeric) -> Value:
    if how.seen is None:
        return abs(values - how.mean) > _FAR_DEVIATIONS * how.scale
    low, high = how.seen
    return (values < low - (high - low) / 2) | (values > high + (high - low) / 2)


def _is_ordinary(values: Array, how: Numeric) -> bool:
    """Most columns hold no surprise, which their two ends show. A gap makes both NaN."""
    ends = {values.item(values.argmin()), values.item(values.argmax())}
    return not any(math.isnan(end) or how.extreme(end) or _far_outside(end, how) for end in ends)


def _surprises(columns: dict[str, Any], lines: pd.Index, encoder: Encoder) -> Iterator[str]:
    gaps, unseen, far, extreme, held = {}, {}, {}, {}, {}
    quantities = {name: (columns[name], how) for name, how in encoder.numeric.items()}
    for name, date in encoder.dates.items():
        quantities[name] = as_seconds(columns[name]), date.seconds
    for name, (values, how) in quantities.items():
        if _is_ordinary(values, how):
            continue
        gaps[name], beyond, filled = np.isnan(values), how.extreme(values), how.gaps(values)
        extreme[name], held[name] = beyond & filled, beyond & ~filled
        far[name] = _far_outside(values, how) & ~beyond
    for name, known in encoder.known_categories.items():
        gaps[name] = columns[name].is_empty()
        unseen[name] = (encoder.codes(columns[name], known) < 0) & ~gaps[name]
    kinds = {
        "Gaps, filled in as in training": gaps,
        "Categories that the network has not seen, treated as unknown": unseen,
        "Values far outside the training range, where it can only guess": far,
        "Values so far outside the training range that they count as gaps": extreme,
        "Values so far outside the training range that they are held at its edge": held,
    }
    for label, marks in kinds.items():
        counts = [
            f"{name} ({counted(count, 'row')}, first on line {lines[rows.argmax()]})"
            for name, rows in marks.items()
            if (count := int(np.count_nonzero(rows)))
        ]
        if counts:
            yield f"{label}: {listed(counts)}."


def _dates(
    cells: Column, order: DateOrder | None, missing: Sequence[str], how: Date, notes: list[str]
) -> Array:
    if how.zone is None and (zoned := dates.names_a_zone(cells)).any():
        notes.append(
            f"{place(cells[zoned])} has a time zone, which is ignored: the model knows of none."
        )
    middle = pd.Timestamp(round(np.mean(how.seconds.seen or how.seconds.fill)), unit="s")
    return dates.read_dates(cells, order, missing, how.zone, middle.year)


def _undo_pandas_gaps(labels: Column, known: list[str], notes: list[str]) -> Column:
    """`pandas.read_csv` turns a category such as NA or None into a gap."""
    lost = [name for name in known if name in _GAPS_TO_PANDAS]
    if not (lost and labels.is_empty().any()):
        return labels
    is_clear = len(lost) == 1 and "" not in known
    notes.append(
        f"Column {labels.name!r} has gaps, and pandas reads its category {lost[0]!r} as one. They "
        f"were taken as {repr(lost[0]) if is_clear else 'gaps'}. To tell the two apart, use "
        "read_csv(..., keep_default_na=False)."
    )
    return labels.mask(labels.is_empty(), lost[0]) if is_clear else labels


def _durations(cells: dict[str, Column], table: Table, encoder: Encoder) -> dict[str, Column]:
    """Durations come in seconds. Give them to the model as it learned them."""
    for name, column in match_columns(cells, table.types).items():
        if not isinstance(kind := table.types[column], pa.DurationType):
            continue
        if not encoder.durations_in_seconds:
            counts = cells[name].series() * (pd.Timedelta(1, "s") / pd.Timedelta(1, kind.unit))
            cells[name] = Column.of(counts.round().astype("int64[pyarrow]"))
        elif name in encoder.numeric and encoder.numeric[name].unit != "s":
            raise InputError(f"Column {name!r} holds durations, but fit saw numbers. Give numbers.")
    return cells


def _target(
    cells: Column, notation: Notation, encoder: Encoder, how: Numeric, in_workbook: bool
) -> Array | Column:
    if encoder.classes is None:
        return _numbers(cells, notation, how, in_workbook, [])
    numbered = all(name.lstrip("-").isdigit() for name in encoder.classes)
    labels = _truth_values(notation.labels(cells), encoder.classes)
    if numbered:  # among numbers, NA is a gap
        values, others = notation.numbers(cells, markers=how.markers)
        labels = labels.mask(np.isnan(values) & ~others)
    return labels.mask(labels.is_empty(), None)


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
    cells = _columns(table, names, [name for name in extra or [] if name not in names])
    cells = _durations(cells, table, encoder)
    numeric = [*encoder.numeric, encoder.target] if target else [*encoder.numeric]
    notation = _notation([cells[name] for name in numeric], table, options, encoder)
    dated = [cells[name] for name in encoder.dates]
    order = options.dates or _date_order(dated, encoder.date_order)
    columns, notes = dict[str, Any](), [*table.warnings]
    in_workbook = table.source.names is None and table.source.separator is None
    for name in cells:
        if name in encoder.numeric:
            columns[name] = _numbers(
                cells[name], notation, encoder.numeric[name], in_workbook, notes
            )
        elif name in encoder.dates:
            columns[name] = _dates(cells[name], order, notation.missing, encoder.dates[name], notes)
        elif target and name == encoder.target:
            columns[name] = _target(cells[name], notation, encoder, target, in_workbook)
        else:
            columns[name] = notation.labels(cells[name], encoder.folds_labels)
    for name, known in encoder.known_categories.items():
        columns[name] = _truth_values(columns[name], known)
        if isinstance(source, pd.DataFrame):
            columns[name] = _undo_pandas_gaps(columns[name], known, notes)
    lines = table.source.lines
    return NewRows(
        columns, lines, table.description, [*notes, *_surprises(columns, lines, encoder)]
    )
