"""Whether a column of a training table holds numbers, categories or dates."""

import numpy as np
import pandas as pd
import pyarrow as pa

from trainables.data.tabular import dates
from trainables.data.tabular.cells import as_text, each, is_text, place
from trainables.data.tabular.labels import one_case
from trainables.data.tabular.options import DateOrder
from trainables.data.tabular.reading import Table
from trainables.data.tabular.values import (
    FEW_VALUES,
    Notation,
    Numbers,
    check_finite,
    find_unit,
    is_number,
    not_a_number,
)
from trainables.errors import InputError
from trainables.words import counted

_MOST_CLASS_CODES = 5


def _are_codes(cells: pd.Series, numbers: Numbers, has_types: bool) -> bool:
    """Whether a column's digits name things instead of counting them."""
    values, others = numbers
    if not is_text(cells) or (digits := cells[values.notna()]).empty:
        return False
    # Where numbers could have been stored as numbers, text that holds nothing else is meant.
    versions = values.nunique() < digits.nunique() <= FEW_VALUES  # such as 1.1 and 1.10
    plain = has_types and cells.str.fullmatch(r"[\d.]*" if versions else r"[-+]?\d*").all()
    if plain and digits.nunique() <= len(digits) / 2:
        return True
    if not digits.str.fullmatch(r"\d+").all():
        return False
    tickets = others[others.str.contains(r"\d") & others.str.contains("[A-Za-z]")]
    mixed = tickets.nunique() > 3 and len(tickets) >= 0.05 * len(cells)
    return bool(digits.str.match(r"0\d").any() or mixed)


def _as_numbers(numbers: Numbers, decimal: str, unit: str | None) -> pd.Series | None:
    """The column's numbers, or None if it is text. Numbers with a little text are an error."""
    values, others = numbers
    if others.empty:
        check_finite(values.to_numpy(), values)
        return values
    if all(map(is_number, others)):
        raise InputError(
            f"{place(others)} has another decimal mark than {decimal!r}. Use one mark, "
            "or set --decimal."
        )
    if values.nunique() > FEW_VALUES and (len(others) < values.count() or others.nunique() <= 3):
        raise InputError(
            f"{not_a_number(others, unit)}, but most of the column is. Fix it, or mark it as a "
            "gap with --missing, or use --categorical or --drop on the column."
        )
    return None


def read_weights(cells: pd.Series, notation: Notation, warnings: list[str]) -> pd.Series:
    """The weights of the rows that count at all."""
    weights = notation.numbers(cells).values
    wrong = cells[~(np.isfinite(weights) & (weights >= 0))]
    if len(wrong):
        raise InputError(
            f"weight: line {wrong.index[0]} has {wrong.tolist()[0]!r} as its {cells.name!r}. "
            "Each row needs a number of 0 or more."
        )
    if not weights.any():
        raise InputError(f"weight: every weight in the column {cells.name!r} is zero.")
    if zeros := int((weights == 0).sum()):
        warnings.append(f"Left out {counted(zeros, 'row')} whose weight is 0.")
    return weights[weights > 0]


class ColumnReader:
    """Reads one table's columns. The `untyped` are parsed once, before any row is left out."""

    def __init__(
        self,
        table: Table,
        notation: Notation,
        untyped: dict[str, pd.Series],
        markers: dict[str, list[float]],
    ) -> None:
        self.table, self.notation, self.warnings = table, notation, [*table.warnings]
        self.zones: dict[str, str] = {}
        self.spellings: dict[str, list[str]] = {}
        self.units = {
            name: "s" if isinstance(table.types.get(name), pa.DurationType) else find_unit(cells)
            for name, cells in untyped.items()
        }
        self.parsed = {
            name: notation.numbers(cells, self.units[name], markers.get(name, []))
            for name, cells in untyped.items()
        }
        # A writer that stored everything as text tells nothing by storing digits as text.
        self._has_types = bool(set(table.types.values()) - {pa.string(), pa.large_string()})

    def _numbers(self, cells: pd.Series) -> Numbers:
        values, others = self.parsed[str(cells.name)]
        return Numbers(values.loc[cells.index], others[others.index.isin(cells.index)])

    def labels(self, cells: pd.Series) -> pd.Series:
        written = self.notation.labels(cells)
        labels = written if self.table.source.typed else one_case(written)
        if labels is not written:
            joined = written[written != labels]
            self.warnings.append(
                f"{place(joined)} was read as {labels[joined.index[0]]!r}, from which it differs "
                "only in case. If they are two categories, rename one."
            )
        text = as_text(cells)
        distinct = set(text.unique()) if self.table.padded else set()
        padded = [cell for cell in self.table.padded if cell.strip() in distinct]
        self.spellings[str(cells.name)] = sorted({*text[text != labels].unique(), *padded})
        return labels

    def _as_categories(self, cells: pd.Series, numbers: Numbers) -> pd.Series:
        if 0 < len(numbers.others) <= 0.05 * numbers.values.count():
            self.warnings.append(
                f"{place(numbers.others)} is not a number, so all of its column was read as "
                "categories. If that is wrong, fix it, or mark it as a gap with --missing."
            )
        return self.labels(cells)

    def feature(self, cells: pd.Series, ordered: bool) -> pd.Series:
        numbers = self._numbers(cells)
        if not ordered and _are_codes(cells, numbers, self._has_types):
            return self.labels(cells)
        values = _as_numbers(numbers, self.notation.decimal, self.units[str(cells.name)])
        if values is None:
            return self._as_categories(cells, numbers)
        is_flag = cells.dtype == "str" and values.nunique() == 1 and values.hasnans
        return self.labels(cells) if is_flag else values

    def target(self, cells: pd.Series, kind: str | None) -> pd.Series:
        """Floats for a regression, or class names. Rows without a target are left out."""
        numbers = self._numbers(cells)
        repeats = numbers.values.nunique() <= len(cells) / 2
        declared = isinstance(self.table.types.get(str(cells.name)), pa.DictionaryType)
        if kind is None and repeats and (declared or _are_codes(cells, numbers, self._has_types)):
            kind = "classification"
        if kind == "regression" and len(numbers.others):
            raise InputError(
                f"{place(numbers.others)} is not a number, so this cannot be a regression."
            )
        values = None
        if kind != "classification" or numbers.others.empty:
            values = _as_numbers(numbers, self.notation.decimal, self.units[str(cells.name)])
        if values is not None and values.count():
            values = values.dropna()
            codes = values.nunique() <= _MOST_CLASS_CODES and (values % 1 == 0).all()
            if kind == "regression" or (kind is None and not codes):
                return values
            cells = cells.loc[values.index]
        names = self._as_categories(cells, numbers)
        return names[names != ""]

    def dates(self, cells: pd.Series, order: DateOrder | None) -> pd.Series:
        name = str(cells.name)
        zone = getattr(self.table.types.get(name), "tz", None) or dates.usual_zone(cells)
        if zone:
            self.zones[name] = zone
        found = dates.read_dates(cells, order, self.notation.missing, zone)
        years = found[each(cells, dates.lacks_century)].dt.year
        if years.min() < 2000 or years.max() > 2030:
            self.warnings.append(
                f"Column {name!r} has years of two digits, which were read as {years.min():.0f} to "
                f"{years.max():.0f}. If that is wrong, write them in full."
            )
        return found
