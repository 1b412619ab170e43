"""Dates and times of day, as the clock on the wall shows them: a time zone is ignored."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.errors import InputError
from study.tabular.cells import as_text
from study.tabular.options import DateOrder
from study.tabular.values import NUMERIC_GAPS, place, sample

_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_EITHER_ORDER = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d(?:-\d\d|[01]\d[0-3]\d)"
    r"|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|(?:[a-z]+,? )?(?:\d\d?[-. ]+{_MONTH}[- ,]+\d{{2,4}}|{_MONTH}(?: \d\d?)?,? \d{{4}})"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
_ISO = r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+)?"
_ZONE = r" ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)"
_DATE = rf"(?i)(?:{_DAY})(?:[ T,]+{_TIME}(?:{_ZONE})?)?|{_TIME}"
_IS_DATE = re.compile(_DATE).fullmatch  # compiled once, where Arrow would do so for each column


def _towards_iso(text: pd.Series, order: DateOrder) -> pd.Series:
    rewrites = {
        rf"(?i)({_TIME}){_ZONE}$": r"\1",
        _EITHER_ORDER: r"\3-\2-\1" if order == "dmy" else r"\3-\1-\2",
        r"^((?:69|[7-9]\d)-\d)": r"19\1",  # the century, as strptime guesses it
        r"^(\d\d-\d)": r"20\1",
        r"^(\d\d?:)": r"1970-01-01 \1",
        r"^(\d[-/.\d]+),? +": r"\1 ",
    }
    for pattern, replacement in rewrites.items():
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def _parse(cells: pd.Series, order: DateOrder) -> pd.Series:
    """NaT for each cell that is not a date."""
    codes, distinct = cells.factorize()
    text = pd.Series(distinct, dtype="str")
    text = text.where(text.str.fullmatch(_DATE), "")
    if not text.str.fullmatch(f"{_ISO}|").all():
        text = _towards_iso(text, order)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce").dt.as_unit("us")
    rest = text[dates.isna() & (text != "")]
    if len(rest):
        worded = rest[rest.str.contains(f"(?i){_MONTH}|[ap]m$")]  # which take the slow way
        found = pd.to_datetime(worded, format="mixed", errors="coerce")
        dates = dates.fillna(found.dt.as_unit("us"))
    return pd.Series(dates.to_numpy()[codes], cells.index, name=cells.name)


def holds_dates(cells: pd.Series) -> bool:
    if cells.dtype != "str" and not pd.api.types.is_integer_dtype(cells):
        return False
    known = as_text(cells)
    known = sample(known[known != ""])
    known = known[~known.str.lower().isin(NUMERIC_GAPS)]
    if known.empty or np.mean([bool(_IS_DATE(cell)) for cell in known.iloc[:100]]) <= 0.9:
        return False
    return any(_parse(known, order).notna().mean() > 0.9 for order in _ORDERS)


def date_order(columns: Sequence[pd.Series]) -> tuple[DateOrder | None, pd.Series | None]:
    """The order that the dates settle; if they settle none, the cells such as 01/02/2024."""
    doubt = None
    for column in columns:
        cells = as_text(column)
        cells = cells[cells.str.match(_EITHER_ORDER)]
        if cells.empty:
            continue
        day_first, month_first = _parse(cells, "dmy"), _parse(cells, "mdy")
        if day_first.count() != month_first.count():
            return "dmy" if day_first.count() > month_first.count() else "mdy", None
        if cells.str.match(r"\d+\.").all():
            return "dmy", None
        unsure = cells[day_first.notna() & (day_first != month_first)]
        doubt = unsure if len(unsure) else doubt
    return None, doubt


def steadier_order(cells: pd.Series) -> DateOrder:
    """The order in which the longest pause between dates is shorter."""

    def longest_pause(order: DateOrder) -> float:
        return float(_parse(cells, order).sort_values().diff().dt.total_seconds().max())

    return "mdy" if longest_pause("mdy") < longest_pause("dmy") else "dmy"


def read_dates(cells: pd.Series, order: DateOrder | None, missing: Sequence[str]) -> pd.Series:
    cells = as_text(cells)
    cells = cells.mask(cells.isin(missing) | cells.str.lower().isin(NUMERIC_GAPS), "")
    dates = _parse(cells, order or "dmy")
    others = cells[dates.isna() & (cells != "")]
    if len(others):
        raise InputError(
            f"{place(others)} is not a date like the rest of its column. Fix it, mark it as a gap "
            "with --missing, or give the order of day and month with --dates."
        )
    return dates
