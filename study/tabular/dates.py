"""Dates and times of day. Those that name a time zone are converted to their column's own."""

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
        r"(?i) ?(?:Z|UTC|GMT)$": "+00:00",
        _EITHER_ORDER: r"\3-\2-\1" if order == "dmy" else r"\3-\1-\2",
        r"^(\d\d-\d)": r"20\1",  # `_near_year` settles the century
        r"^(\d\d?:)": r"1970-01-01 \1",
        r"^(\d[-/.\d]+),? +": r"\1 ",
    }
    for pattern, replacement in rewrites.items():
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def _parse(cells: pd.Series, order: DateOrder, zone: str | None = None) -> pd.Series:
    """Parse dates as clocks in `zone` show them, or as written. Any other cell becomes NaT."""
    codes, distinct = cells.factorize()
    text = pd.Series(distinct, dtype="str")
    text = text.where(text.str.fullmatch(_DATE), "")
    if not text.str.fullmatch(f"{_ISO}|").all():
        text = text if zone else text.str.replace(rf"(?i)({_TIME}){_ZONE}$", r"\1", regex=True)
        text = _towards_iso(text, order)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    rest = text[dates.isna() & (text != "")]
    if len(rest):
        worded = rest[rest.str.contains(f"(?i){_MONTH}|[ap]m")]  # which take the slow way
        found = pd.to_datetime(worded, format="mixed", errors="coerce", utc=True)
        dates = dates.fillna(found.dt.as_unit("us"))
    clocks = dates.dt.tz_localize(None)
    if zone:
        clocks = clocks.mask(names_a_zone(text), dates.dt.tz_convert(zone).dt.tz_localize(None))
    return pd.Series(clocks.to_numpy()[codes], cells.index, name=cells.name)


def names_a_zone(cells: pd.Series) -> pd.Series:
    return as_text(cells).str.contains(rf"(?i){_TIME}{_ZONE}$")


def usual_zone(cells: pd.Series) -> str | None:
    """The offset from UTC that most of a column's times have, if any has one."""
    offsets = sample(cells[names_a_zone(cells)]).str.extract(rf"(?i)({_ZONE})$")[0].str.strip()
    offsets = offsets.str.replace("^[A-Za-z]+$", "Z", regex=True)
    return str(pd.Timestamp(f"2000-01-01T00:00{offsets.mode()[0]}").tz) if len(offsets) else None


def lacks_century(cells: pd.Series) -> pd.Series:
    text = as_text(cells)
    return text.str.match(f"(?i){_DAY}") & ~text.str.match(r"[^:]*\d{4}")


def _near_year(dates: pd.Series, middle: int | None) -> pd.Series:
    """Move each date to the century nearest to `middle`, or else nearest to the other dates."""
    if middle is None:
        years = np.unique(dates.dt.year.dropna().astype(int) % 100)
        pauses = np.diff(years, append=years[0] + 100)
        last = 1950 + (years[pauses.argmax()] + 50) % 100  # before the longest pause
        middle = last - (100 - pauses.max()) // 2
    centuries = (middle + 50 - dates.dt.year) // 100
    for shift in centuries.dropna().unique():
        dates = dates.mask(centuries == shift, dates + pd.DateOffset(years=100 * int(shift)))
    return dates


def holds_dates(cells: pd.Series) -> bool:
    if cells.dtype != "str":
        return False
    known = sample(cells[cells != ""])
    known = known[~known.str.lower().isin(NUMERIC_GAPS)]
    if known.empty or np.mean([bool(_IS_DATE(cell)) for cell in known.iloc[:100]]) <= 0.9:
        return False
    return any(_parse(known, order).notna().mean() > 0.9 for order in _ORDERS)


def date_order(columns: Sequence[pd.Series]) -> tuple[DateOrder | None, pd.Series | None]:
    """The order that the dates settle; if they settle none, the cells such as 01/02/2024."""
    ambiguous = None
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
        ambiguous = unsure if len(unsure) else ambiguous
    return None, ambiguous


def steadier_order(cells: pd.Series) -> DateOrder:
    """The order in which the longest pause between dates is shorter."""

    def longest_pause(order: DateOrder) -> float:
        return float(_parse(cells, order).sort_values().diff().dt.total_seconds().max())

    return "mdy" if longest_pause("mdy") < longest_pause("dmy") else "dmy"


def read_dates(
    cells: pd.Series,
    order: DateOrder | None,
    missing: Sequence[str],
    zone: str | None,
    middle_year: int | None = None,
) -> pd.Series:
    cells = as_text(cells)
    cells = cells.mask(cells.isin(missing) | cells.str.lower().isin(NUMERIC_GAPS), "")
    dates = _parse(cells, order or "dmy", zone)
    others = cells[dates.isna() & (cells != "")]
    if len(others):
        raise InputError(
            f"{place(others)} is not a date like the rest of its column. Fix it, mark it as a gap "
            "with --missing, or give the order of day and month with --dates."
        )
    short = lacks_century(cells)
    return dates.mask(short, _near_year(dates[short], middle_year)) if short.any() else dates
