"""How a file writes its numbers and its gaps, as `fit` finds out and as `predict` does."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import isnan, nan
from statistics import multimode
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trainables.data.arrays import Array
from trainables.data.tabular.cells import as_floats, each, is_text, like, place, rewritten, sample
from trainables.data.tabular.labels import folded_label, label
from trainables.data.tabular.options import Layout
from trainables.errors import InputError

Mark = Literal[".", ","]
FEW_VALUES = 10
MOST_NUMBER = 1e100
GAPS = ("", "?")
_WORDS_FOR_NOTHING = ("na", "n/a", "n.a.", "#n/a", "nan", "<na>", "null", "none", "\\n")
_NUMERIC_GAPS = {*GAPS, *_WORDS_FOR_NOTHING, "-", "--", "–", "—", "."}

_PLAIN = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.ASCII | re.IGNORECASE)
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}((,\d{3})+|(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_SPACE = " \u00a0\u202f"
_SPACED = re.compile(rf"[-+]?\d{{1,3}}([{_SPACE}'’]\d{{3}})+([.,]\d*)?")
_SIGNS = "$€£¥₹₩₽₺₪₫₴₦฿"
_MONEY = rf"(?:US|[ACR])\$|[{_SIGNS}]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|Rs\.?|kr\.?"
_NEGATIVE = re.compile(r"\((.*\d.*)\)|(\d[\d.,]*)-")  # as accountants write it
_SIGNED = re.compile(rf"([-+]?)(?:(?:{_MONEY})[{_SPACE}]?)?(.*?)(?:[{_SPACE}]?[%{_SIGNS}])?", re.S)
_UNIT = r"(?:[^\W\d_]|[°/‰])\S*(?: [a-z]\S*)?"  # m2, °C, sq ft
_WITH_UNIT = re.compile(rf"[-+−]?[.,]?\d[\d.,'’{_SPACE}]*?([{_SPACE}]?)({_UNIT})")
_WHICH_MARK = "Say which with --decimal . or --decimal ,"


def _bare(cell: str) -> str:
    """Remove currency and percent signs, and the spaces between thousands."""
    cell = cell.replace("−", "-")
    if negative := _NEGATIVE.fullmatch(cell):
        cell = f"-{negative[1] or negative[2]}"
    if signed := _SIGNED.fullmatch(cell):
        cell = signed[1] + signed[2]
    return re.sub(f"[{_SPACE}'’]", "", cell) if _SPACED.fullmatch(cell) else cell


def _plain_number(cell: str, thousands: str) -> float:
    plain = cell.replace(",", ".")
    return float(plain) if thousands not in cell and _PLAIN.fullmatch(plain) else nan


def number(cell: str, decimal: Mark) -> float:
    """The cell's number, or NaN."""
    thousands = "," if decimal == "." else "."
    if not isnan(value := _plain_number(cell, thousands)):
        return value
    if ":" in cell or "/" in cell:  # which spares most dates the slow part
        return nan
    cell = _bare(cell)
    if _GROUPED[decimal].fullmatch(cell):
        cell = cell.replace(thousands, "")
    return _plain_number(cell, thousands)


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return not (isnan(number(cell, ".")) and isnan(number(cell, ",")))


def means_nothing(cell: str) -> bool:
    """Among numbers or dates it can only be a gap. Among words, None and NA may well be values."""
    return cell.lower() in _NUMERIC_GAPS


def find_unit(cells: pd.Series) -> str | None:
    """The unit that follows most of a column's numbers, such as m2 or %."""
    if not is_text(cells):
        return None
    counted = [cell for cell in sample(cells).tolist() if re.search(r"\d", cell)]
    if any(cell.endswith("%") for cell in counted):
        return "%"
    marked = [cell for cell in counted if not _PLAIN.fullmatch(cell)]
    matches = [match for match in map(_WITH_UNIT.fullmatch, marked) if match]
    spaced, varied = any(match[1] for match in matches), len(set(marked)) > FEW_VALUES
    if 2 * len(matches) <= len(counted) or not (spaced or varied):
        return None  # 2B and 4K are names
    units = [match[2] for match in matches]
    kinds = len({unit.lower().removesuffix("s") for unit in units})
    measured = spaced or any(re.search(r"\d[.,]\d", cell) for cell in marked)
    # With a few units the first is returned, and the cells with another are then refused.
    return min(multimode(units)) if kinds == 1 or (kinds <= 3 and measured and varied) else None


def _parse(cells: pd.Series, decimal: Mark, unit: str | None) -> Array:
    """Floats, with NaN for each cell that is not a number."""
    if unit:
        singular = re.escape(unit.removesuffix("s") or unit)
        ending = re.compile(rf"(?<=\d)[{_SPACE}]?(?i:{singular}s?)$")
        return each(cells, lambda cell: number(ending.sub("", cell), decimal), float)
    if decimal == ".":
        text = pa.array(cells.array)
        with suppress(pa.ArrowInvalid):  # most columns hold only plain numbers and empty cells
            return np.asarray(pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64()))
    return each(cells, lambda cell: number(cell, decimal), float)


def _any_holds(columns: Iterable[pd.Series], pattern: str) -> bool:
    return any(re.search(pattern, "\n".join(np.asarray(cells))) for cells in columns)


def _both_readings(cells: pd.Series) -> tuple[Array, Array]:
    unit = find_unit(cells)
    return _parse(cells, ".", unit), _parse(cells, ",", unit)


def decimal_mark(
    columns: Iterable[pd.Series], separator: str | None, known: Mark | None = None
) -> Mark:
    """The mark that the numbers settle. 1,234 settles nothing, and then only a `known` mark can."""
    dots, commas, unclear = 0, 0, list[str]()
    samples = [sample(cells) for cells in columns if is_text(cells)]
    any_comma = _any_holds(samples, ",")
    for cells in samples:
        if dots and not any_comma:
            break
        if not _any_holds([cells], "[.,]"):
            continue
        dot, comma = _both_readings(cells)
        by_dot, by_comma = ~np.isnan(dot), ~np.isnan(comma)
        if (by_dot | by_comma | each(cells, means_nothing)).mean() < 0.9:
            continue
        dots += (by_dot & ~by_comma).sum()
        commas += (by_comma & ~by_dot).sum()
        unsure = cells[by_dot & by_comma & (dot != comma)]
        # 1.547 has decimals, unless the file is continental or has a bare 985 beside it.
        continental = separator == ";" or (separator is not None and (dot == comma).any())
        if len(unsure) and (continental or "," in unsure.iloc[0]):
            unclear.append(place(unsure))
    if dots or commas:
        return "." if dots >= commas else ","
    if unclear and not known:
        raise InputError(f"{unclear[0]} may have decimals or thousands. {_WHICH_MARK}")
    return known or "."


def new_decimal_mark(columns: Iterable[pd.Series], separator: str | None, fitted: Layout) -> Mark:
    """The mark of new rows. A number such as 1.234 never follows other rows against `fit`."""
    columns = [cells for cells in columns if is_text(cells)]
    plain = fitted.decimal == "." and separator != ";" and not _any_holds(columns, ",")
    if plain and not _any_holds(columns, r"\..*\."):
        return "."  # only a comma or a second point could speak against it
    known = fitted.decimal if plain or separator == fitted.separator else None
    decimal = decimal_mark(columns, separator, known)
    if decimal == (known or ".") or (separator == ";" and not known):
        return decimal
    readings = [_both_readings(cells) for cells in columns]
    more_commas = np.sum([np.isnan(dot) * 1 - np.isnan(comma) for dot, comma in readings], axis=0)
    row_agrees = more_commas > 0 if decimal == "," else more_commas < 0
    for cells, (dot, comma) in zip(columns, readings, strict=True):
        doubtful = cells[(np.abs(dot - comma) > 0) & ~row_agrees]
        doubtful = doubtful if known else doubtful[doubtful.str.contains(".", regex=False)]
        if len(doubtful):
            raise InputError(
                f"{place(doubtful)} may have decimals or thousands, and other rows have another "
                f"decimal mark than the training rows. {_WHICH_MARK}"
            )
    return decimal


class Numbers(NamedTuple):
    values: pd.Series
    """NaN for gaps and for the others."""
    others: pd.Series
    """The cells that are neither numbers nor gaps."""


@dataclass(frozen=True)
class Notation:
    """How one file writes its values."""

    decimal: Mark
    missing: Sequence[str] = ()

    @property
    def numeric_markers(self) -> list[float]:
        """With these, −999 also marks −999.0."""
        return [value for text in self.missing if not isnan(value := number(text, "."))]

    def floats(
        self, cells: pd.Series, unit: str | None = None, markers: Sequence[float] = ()
    ) -> tuple[Array, Array]:
        """The values, and a mark for each cell that is neither a number nor a gap.

        `markers` are gaps in this column alone.
        """
        if is_text(cells):
            cells = cells.mask(cells.isin(self.missing), "") if self.missing else cells
            values = _parse(cells, self.decimal, unit)
            others = np.isnan(values)
            if others.any():
                others &= ~each(cells, means_nothing)
        else:
            values, others = as_floats(cells), np.zeros(len(cells), bool)
        for marker in (*self.numeric_markers, *markers):
            values = np.where(values == marker, np.nan, values)
        return values, others

    def numbers(
        self, cells: pd.Series, unit: str | None = None, markers: Sequence[float] = ()
    ) -> Numbers:
        values, others = self.floats(cells, unit, markers)
        return Numbers(like(cells, values), cells[others].astype("str"))

    def labels(self, cells: pd.Series, folded: bool = False) -> pd.Series:
        """Each cell's category, or "" for a gap."""
        gaps, tidied = {*GAPS, *self.missing}, folded_label if folded else label
        return rewritten(cells, lambda text: "" if text in gaps else tidied(text))


def check_finite(values: Array, cells: pd.Series) -> None:
    """`values` were read from `cells`."""
    infinite = np.abs(values) > MOST_NUMBER
    if np.count_nonzero(infinite):
        raise InputError(
            f"{place(like(cells, values)[infinite])} is infinite or too large. Fix it, or mark it "
            "as a gap with --missing."
        )


def not_a_number(others: pd.Series, unit: str | None) -> str:
    return f"{place(others)} is not a number{f' in {unit}' if unit else ''}"
