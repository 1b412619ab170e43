"""Dates and times of day. Those that name a time zone are converted to their column's own.

pandas parses them, once each is in ISO order. Left to itself, it would take 2024 for a date, and
swap day and month in any cell that does not fit the order of the others.
"""

import re
from collections.abc import Iterable, Sequence
from statistics import multimode

import numpy as np
import pandas as pd

from trainables.data.arrays import Array
from trainables.data.tabular.cells import distinct, each, is_text, like, place, sample
from trainables.data.tabular.options import DateOrder, Layout
from trainables.data.tabular.values import means_nothing
from trainables.errors import InputError

_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d(?:-\d\d|[01]\d[0-3]\d)"
    r"|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|(?:[a-z]+,? )?(?:\d\d?[-. ]+{_MONTH}[- ,]+\d{{2,4}}|{_MONTH}(?: \d\d?)?,? \d{{4}})"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
_DATE = re.compile(
    rf"(?i)(?P<day>{_DAY})(?:[ T,]+(?P<time>{_TIME}) ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
)
_TIME_OF_DAY = re.compile(f"(?i){_TIME}")
_EITHER_ORDER = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b")
_HAS_CENTURY = re.compile(r"[^:]*?\d{4}")
_WHICH_ORDER = "Say which with --dates dmy or --dates mdy."


def offset(cell: str) -> str:
    """The offset from UTC that a cell names, or ""."""
    zone = (found["zone"] or "") if (found := _DATE.fullmatch(cell)) else ""
    return "+00:00" if zone.isalpha() else zone


def lacks_century(cell: str) -> bool:
    return not _HAS_CENTURY.match(cell) and bool(_DATE.match(cell))


def _in_iso_order(cell: str, order: DateOrder) -> str:
    """The day and the time without any zone, or "" for what is no date."""
    if not (found := _DATE.fullmatch(cell)):
        return f"1970-01-01 {cell}" if _TIME_OF_DAY.fullmatch(cell) else ""
    day = found["day"]
    if parts := _EITHER_ORDER.match(day):
        first, second, year = parts.groups()
        year = year if len(year) == 4 else f"20{year}"  # `_near_year` settles the century
        day = f"{year}-{second}-{first}" if order == "dmy" else f"{year}-{first}-{second}"
    return f"{day} {found['time']}" if found["time"] else day


def _parse(cells: list[str], order: DateOrder, zone: str | None = None) -> Array:
    """Parse dates as clocks in `zone` show them, or as written. Any other cell becomes NaT."""

    def in_utc(texts: Array, form: str) -> Array:
        dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
        return np.array(dates.tz_convert(None), "datetime64[us]")

    texts = np.array([_in_iso_order(cell, order) for cell in cells], object)
    if zone:
        offsets = np.array([offset(cell) for cell in cells], object)
        texts += offsets
    dates = in_utc(texts, "ISO8601")
    in_words = [n for n in np.flatnonzero(np.isnat(dates)) if re.search("(?i)[a-z]", texts[n])]
    if in_words:  # which take the slow way
        dates[in_words] = in_utc(texts[in_words], "mixed")
    if zone:
        clocks = pd.DatetimeIndex(dates, tz="UTC").tz_convert(zone).tz_localize(None)
        dates = np.where(offsets != "", clocks, dates)
    return dates


def usual_zone(cells: pd.Series) -> str | None:
    """The offset from UTC that most of a column's times have, if any has one."""
    offsets = each(cells, offset, object)
    usual = min(multimode(offsets[offsets != ""]), default=None)
    return usual and str(pd.Timestamp(f"2000-01-01T00:00{usual}").tz)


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
    if not is_text(cells):
        return False
    known = [cell for cell in sample(cells[cells != ""]).tolist() if not means_nothing(cell)]
    if not known or np.mean([bool(_in_iso_order(cell, "dmy")) for cell in known[:100]]) <= 0.9:
        return False
    return any(np.mean(~np.isnat(_parse(known, order))) > 0.9 for order in _ORDERS)


def _day_first_sign(cell: str) -> int:
    """1 if only the day can come first, −1 if only the month can, and else 0."""
    parts = _EITHER_ORDER.match(cell)
    return (int(parts[1]) > 12) - (int(parts[2]) > 12) if parts else 0


def _has_two_readings(cell: str) -> bool:
    parts = _EITHER_ORDER.match(cell)
    numbers = {int(parts[1]), int(parts[2])} if parts else set()
    return len(numbers) == 2 and all(1 <= number <= 12 for number in numbers)


def _shown_order(columns: Iterable[pd.Series]) -> DateOrder | None:
    """The order of day and month that the dates themselves settle. Points put the day first."""
    for cells in columns:
        either = [text for text in distinct(cells)[1] if _EITHER_ORDER.match(text)]
        if lead := sum(map(_day_first_sign, either)):
            return "dmy" if lead > 0 else "mdy"
        if either and all("." in text[:3] for text in either):
            return "dmy"
    return None


def _doubtful(columns: Iterable[pd.Series]) -> pd.Series | None:
    """A column's cells such as 03/04/2024, which are two different dates in the two orders."""
    marks = ((cells, each(cells, _has_two_readings)) for cells in columns)
    return next((cells[marked] for cells, marked in marks if marked.any()), None)


def _steadier_order(cells: pd.Series) -> DateOrder | None:
    """The order in which the longest pause between dates is far shorter, if there is one.

    Within one year, twelve months' first days are as steady as the first twelve days of January.
    """
    dated = {order: _parse(distinct(cells)[1], order) for order in _ORDERS}
    days = pd.DatetimeIndex(dated["dmy"])
    if days.year.nunique() == 1 and 1 in (days.day.nunique(), days.month.nunique()):
        return None
    pauses = {order: pd.Series(np.sort(dates)).diff().max() for order, dates in dated.items()}
    steadier, other = sorted(_ORDERS, key=pauses.__getitem__)
    return steadier if 2 * pauses[steadier] < pauses[other] else None


def date_order(columns: list[pd.Series], warnings: list[str]) -> DateOrder | None:
    """The order of a training table's dates."""
    order = _shown_order(columns)
    if order or (unsure := _doubtful(reversed(columns))) is None:
        return order
    doubt = f"{place(unsure)} may start with the day or the month"
    if (order := _steadier_order(unsure)) is None:
        raise InputError(f"{doubt}, and no date settles it. {_WHICH_ORDER}")
    first, other = ("day", "mdy") if order == "dmy" else ("month", "dmy")
    warnings.append(
        f"{doubt}, and was read with the {first} first. If that is wrong, use --dates {other}."
    )
    return order


def new_date_order(columns: list[pd.Series], fitted: DateOrder | None) -> DateOrder | None:
    """The order of new rows. 03/04/2024 never follows its neighbours against the training rows."""
    order = _shown_order(columns) or fitted
    is_settled = order and fitted in (None, order)
    if not is_settled and (unsure := _doubtful(columns)) is not None:
        raise InputError(f"{place(unsure)} may start with the day or the month. {_WHICH_ORDER}")
    return order


def read_dates(
    cells: pd.Series,
    order: DateOrder | None,
    missing: Sequence[str] = (),
    zone: str | None = None,
    middle_year: int | None = None,
) -> pd.Series:
    positions, texts = distinct(cells)
    texts = ["" if text in missing or means_nothing(text) else text for text in texts]
    dates = _parse(texts, order or "dmy", zone)
    others = np.isnat(dates) & np.array(texts, object).astype(bool)
    if others.any():
        raise InputError(
            f"{place(cells[others[positions]])} is not a date like the rest of its column. Fix it, "
            "mark it as a gap with --missing, or give the order of day and month with --dates."
        )
    if short := [n for n, text in enumerate(texts) if lacks_century(text)]:
        dates[short] = _near_year(pd.Series(dates[short]), middle_year)
    return like(cells, dates[positions])


def read_if_dates(cells: pd.Series, layout: Layout) -> pd.Series:
    """For a column that is no input, and so was left as text."""
    if not holds_dates(cells):
        return cells
    return read_dates(cells, layout.date_order or _shown_order([cells]), layout.missing)
