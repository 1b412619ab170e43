"""Deciding what each column is, and reading it as that."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from analysis.errors import InputError
from study.tabular.values import Notation, check_finite, is_number, place

MAX_CLASSES = 1000
FEW_VALUES = 10
_MOST_CLASS_CODES = 5

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    rf"|\d\d?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_DATE = rf"(?i)(?:{_DAY})(?:[ T,]+\d\d?:\d\d.*)?|\d\d?:\d\d(?::\d\d)?"
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|no|nr)[\W_]*$|^(index|key|row)$|^unnamed|^__index)|[a-z]I[dD]$"
)


@dataclass
class Columns:
    numeric: dict[str, pd.Series] = field(default_factory=dict)
    categorical: dict[str, pd.Series] = field(default_factory=dict)
    dropped: dict[str, str] = field(default_factory=dict)
    """The reason, by name."""


def as_numbers(cells: pd.Series, notation: Notation) -> pd.Series | None:
    """The column's numbers, or None if it is text. Numbers with a little text are an error."""
    values, others = notation.numbers(cells)
    if others.empty:
        check_finite(values)
        return values
    if is_number(others).all():
        raise InputError(
            f"{place(others)} has another decimal mark than {notation.decimal!r}. Use one mark, "
            "or set --decimal."
        )
    if values.nunique() > FEW_VALUES and (len(others) < values.count() or others.nunique() <= 3):
        raise InputError(
            f"{place(others)} is not a number, but most of the column is. Fix it, or mark it as a "
            "gap with --missing, or use --categorical or --drop on the column."
        )
    return None


def _numeric_fault(name: str, values: pd.Series, alone: bool) -> str | None:
    known = values.dropna().to_numpy()
    if len(known) <= FEW_VALUES or (known % 1 != 0).any():
        return None
    if len(np.unique(known)) < 0.95 * len(known):
        return None
    counter = known[0] in (0, 1) and (np.diff(known) > 0).all() and known[-1] <= 1.1 * len(known)
    return "identifier" if _ID_NAME.search(name) or (counter and not alone) else None


def _text_fault(names: pd.Series) -> str | None:
    known = names[names != ""]
    if known.head(2000).str.fullmatch(_DATE).mean() > 0.9:
        return "date"
    return "identifier-like text" if known.nunique() > max(FEW_VALUES, len(known) / 2) else None


def classify(
    cells: pd.DataFrame,
    notation: Notation,
    categorical: list[str],
    kept: list[str],
    first_copy: pd.Series,
) -> Columns:
    """`first_copy` marks rows that repeat no earlier one, as repeats would hide an identifier."""
    columns = Columns()
    for name in cells.columns:
        numbers = None if name in categorical else as_numbers(cells[name], notation)
        if numbers is not None and numbers.nunique() == 1 and numbers.hasnans:
            numbers = None  # a flag: one value, or blank
        if numbers is None:
            values = notation.categories(cells[name])
            distinct, empty = values.nunique(), (values == "").all()
            fault = _text_fault(values[first_copy])
        else:
            values, distinct, empty = numbers, numbers.nunique(), numbers.isna().all()
            fault = _numeric_fault(name, numbers[first_copy], alone=cells.shape[1] == 1)
        if name in categorical or name in kept:
            fault = None
        if fault := "empty" if empty else "constant" if distinct == 1 else fault:
            columns.dropped[name] = fault
        else:
            (columns.categorical if numbers is None else columns.numeric)[name] = values
    return columns


def read_target(cells: pd.Series, notation: Notation, kind: str | None) -> pd.Series:
    """Floats for a regression, or class names. Rows without a target are left out."""
    if kind == "regression" and len(others := notation.numbers(cells)[1]):
        raise InputError(f"{place(others)} is not a number, so this cannot be a regression.")
    mixed_classes = kind == "classification" and len(notation.numbers(cells)[1]) > 0
    numbers = None if mixed_classes else as_numbers(cells, notation)
    if numbers is not None and numbers.count():
        numbers = numbers.dropna()
        codes = numbers.nunique() <= _MOST_CLASS_CODES and (numbers % 1 == 0).all()
        if kind == "regression" or (kind is None and not codes):
            return numbers
        cells = cells[numbers.index]
    names = notation.categories(cells)
    names = names[names != ""]
    if names.nunique() > min(MAX_CLASSES, max(FEW_VALUES, len(names) / 2)):
        raise InputError(
            f"The target {cells.name!r} has {names.nunique():,} different values in {len(names):,} "
            f"rows ({place(names)}): too many for classes. Choose another target."
        )
    return names
