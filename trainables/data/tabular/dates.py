"""Dates and times of day. Those that name a time zone are converted to their column's own."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from trainables.data.arrays import Array
from trainables.data.tabular.arrow_column import TEXT, Column
from trainables.data.tabular.options import DateOrder
from trainables.data.tabular.values import means_nothing, place, sample
from trainables.errors import InputError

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


def _towards_iso(text: Column, order: DateOrder) -> Column:
    rewrites = {
        r"(?i) ?(?:Z|UTC|GMT)$": "+00:00",
        _EITHER_ORDER: r"\3-\2-\1" if order == "dmy" else r"\3-\1-\2",
        r"^(\d\d-\d)": r"20\1",  # `_near_year` settles the century
        r"^(\d\d?:)": r"1970-01-01 \1",
        r"^(\d[-/.\d]+),? +": r"\1 ",
    }
    for pattern, replacement in rewrites.items():
        text = text.replace(pattern, replacement)
    return text


def _in_utc(text: Column, form: str) -> Array:
    dates = pd.to_datetime(np.array(text.tolist(), object), format=form, errors="coerce", utc=True)
    return dates.as_unit("us").tz_convert(None).to_numpy(copy=True)


def _parse(cells: Column, order: DateOrder, zone: str | None = None) -> Array:
    """Parse dates as clocks in `zone` show them, or as written. Any other cell becomes NaT."""
    codes, distinct = cells.factorize()
    text = Column(pa.array(distinct, TEXT), pd.RangeIndex(len(distinct)), cells.name)
    text = text.mask(~text.fullmatch(_DATE))
    if not text.fullmatch(f"{_ISO}|").all():
        text = text if zone else text.replace(rf"(?i)({_TIME}){_ZONE}$", r"\1")
        text = _towards_iso(text, order)
    dates = _in_utc(text, "ISO8601")
    rest = np.isnat(dates) & ~text.is_empty()
    if rest.any():
        rest[rest] = text[rest].contains(f"(?i){_MONTH}|[ap]m")  # which take the slow way
        dates[rest] = _in_utc(text[rest], "mixed")
    if zone:
        clocks = pd.DatetimeIndex(dates, tz="UTC").tz_convert(zone).tz_localize(None)
        dates = np.where(names_a_zone(text), clocks, dates)
    return dates.take(codes)


def names_a_zone(cells: Column) -> Array:
    return cells.text().contains(rf"(?i){_TIME}{_ZONE}$")


def usual_zone(cells: Column) -> str | None:
    """The offset from UTC that most of a column's times have, if any has one."""
    zoned = sample(cells[names_a_zone(cells)]).series()
    offsets = zoned.str.extract(rf"(?i)({_ZONE})$")[0].str.strip()
    offsets = offsets.str.replace("^[A-Za-z]+$", "Z", regex=True)
    return str(pd.Timestamp(f"2000-01-01T00:00{offsets.mode()[0]}").tz) if len(offsets) else None


def lacks_century(cells: Column) -> Array:
    text = cells.text()
    return text.match(f"(?i){_DAY}") & ~text.match(r"[^:]*\d{4}")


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


def holds_dates(cells: Column) -> bool:
    if not cells.is_text:
        return False
    known = sample(cells[~cells.is_empty()])
    known = known[~means_nothing(known)]
    if not len(known) or np.mean([bool(_IS_DATE(cell)) for cell in known.tolist()[:100]]) <= 0.9:
        return False
    return any(np.mean(~np.isnat(_parse(known, order))) > 0.9 for order in _ORDERS)


def either_order(cells: Column) -> Column:
    """The cells such as 03/04/2024, which are two different dates in the two orders."""
    cells = cells.text()
    cells = cells[cells.match(_EITHER_ORDER)]
    day_first, month_first = _parse(cells, "dmy"), _parse(cells, "mdy")
    return cells[~np.isnat(day_first) & ~np.isnat(month_first) & (day_first != month_first)]


def date_order(columns: Sequence[Column]) -> tuple[DateOrder | None, Column | None]:
    """The order that the dates settle; if they settle none, the cells such as 01/02/2024."""
    ambiguous = None
    for cells in map(Column.text, columns):
        either = cells.match(_EITHER_ORDER)
        if not either.any():
            continue
        cells = cells[either]
        day_first, month_first = _parse(cells, "dmy"), _parse(cells, "mdy")
        if lead := np.isnat(month_first).sum() - np.isnat(day_first).sum():
            return "dmy" if lead > 0 else "mdy", None
        if cells.match(r"\d+\.").all():
            return "dmy", None
        unsure = either_order(cells)
        ambiguous = unsure if len(unsure) else ambiguous
    return None, ambiguous


def steadier_order(cells: Column) -> DateOrder | None:
    """The order in which the longest pause between dates is far shorter, if there is one.

    Within one year, twelve months' first days are as steady as the first twelve days of January.
    """
    dated = cells.series(_parse(cells, "dmy"))
    if dated.dt.year.nunique() == 1 and 1 in (dated.dt.day.nunique(), dated.dt.month.nunique()):
        return None

    def longest_pause(order: DateOrder) -> float:
        dates = cells.series(_parse(cells, order))
        return float(dates.sort_values().diff().dt.total_seconds().max())

    steadier, other = sorted(_ORDERS, key=longest_pause)
    return steadier if 2 * longest_pause(steadier) < longest_pause(other) else None


def read_dates(
    cells: Column,
    order: DateOrder | None,
    missing: Sequence[str],
    zone: str | None,
    middle_year: int | None = None,
) -> Array:
    cells = cells.text()
    gaps = cells.isin(missing) | means_nothing(cells)
    cells = cells.mask(gaps)
    dates = _parse(cells, order or "dmy", zone)
    others = np.isnat(dates) & ~gaps
    if others.any():
        raise InputError(
            f"{place(cells[others])} is not a date like the rest of its column. Fix it, mark it as "
            "a gap with --missing, or give the order of day and month with --dates."
        )
    short = lacks_century(cells)
    if short.any():
        dates[short] = _near_year(pd.Series(dates[short]), middle_year)
    return dates
