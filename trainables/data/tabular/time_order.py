"""Finding a column of time along which neighbours have like targets.

A random split would put each test row between two training rows that all but give it away.
"""

import re
from collections.abc import Collection, Iterator

import pandas as pd

from trainables.data.tabular.likeness import in_order_of, likeness, outcomes, same_as_next
from trainables.data.tabular.names import words_of
from trainables.data.tabular.selection import is_whole
from trainables.data.tabular.values import FEW_VALUES

_DATE_NAME = re.compile(r"\b(date|datetime|day|timestamp|time|ts|epoch|when|on|at)$|^date")
_DATE_NUMBERS = ((25_000, 55_000), (6e8, 2.5e9), (6e11, 2.5e12))
"""A spreadsheet's days, and Unix time in seconds and milliseconds."""
_CLOCK_NAME = re.compile(r"(timestamp|date|day|week|month|period)( .*)?")
_MAYBE_CLOCK_NAME = re.compile(r"t|[Tt]ime(\W.*|_.*)?|[Yy]ear")
"""A reaction's time and a car's year are no clocks, but they would repeat."""
_SPELLED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_BIRTH = re.compile(r"birth|\b(dob|born|built|founded)\b")
_LEAST_TIMES = 20
_MOST_UNDATED = 0.1
_MOST_SERIES_COLUMNS = 10


def are_dates_as_numbers(name: str, low: float, high: float) -> bool:
    counts_time = any(first < low and high < last for first, last in _DATE_NUMBERS)
    spells_dates = all(_SPELLED_DATE.fullmatch(f"{end:.12g}") for end in (low, high))
    return spells_dates or (counts_time and bool(_DATE_NAME.search(words_of(name))))


def _says_when(values: pd.Series) -> bool:
    """Whether a column may say when each row happened. A date of birth or a duration does not."""
    name, known = words_of(str(values.name)), values.dropna()
    if values.dtype == "str" or _BIRTH.search(name) or values.isna().mean() > _MOST_UNDATED:
        return False
    if values.dtype != float:
        are_times_of_day = (known.dt.normalize() == pd.Timestamp(0)).all()
        return known.nunique() > FEW_VALUES and not are_times_of_day
    steps = known.diff().dropna()
    runs_one_way = max((steps >= 0).mean(), (steps <= 0).mean()) >= 0.9  # it may start again
    seldom_repeats = known.nunique() > len(known) / 2
    named = _CLOCK_NAME.fullmatch(name) or (
        seldom_repeats and _MAYBE_CLOCK_NAME.fullmatch(str(values.name))
    )
    is_clock = runs_one_way and named
    dated = is_clock or are_dates_as_numbers(name, known.min(), known.max())
    return bool(dated and known.nunique() >= _LEAST_TIMES)


def _likenesses(
    times: pd.Series, outcome: pd.DataFrame, series: pd.DataFrame, groups: pd.Series | None
) -> Iterator[float]:
    """Over all rows, and then within each category, as several series may be interleaved."""
    ways = [(outcome, in_order_of(times))]
    for _, labels in series.items():
        own = outcome - outcome.groupby(labels).transform("mean")
        ways.append((own, in_order_of(labels, times)))
    for values, order in ways:
        # Rows of one group stay together in any case.
        yield likeness(values, order, None if groups is None else ~same_as_next(groups, order))


def find_time(
    rows: pd.DataFrame, target: pd.Series, candidates: Collection[str], groups: pd.Series | None
) -> str | None:
    """The column along which neighbours are most alike, if any. `rows` must hold no copies."""
    names = [name for name in candidates if _says_when(rows[name])]
    if not names:
        return None
    labels = [
        name
        for name, values in rows.items()
        if (values.dtype == "str" or is_whole(values))
        and name not in names
        and 1 < values.nunique() <= len(rows) / FEW_VALUES
        and not values.hasnans
    ][:_MOST_SERIES_COLUMNS]
    strengths = {}
    for name in names:
        dated = rows[rows[name].notna()]
        of_dated = None if groups is None else groups[dated.index]
        outcome = outcomes(target[dated.index])
        strengths[name] = max(_likenesses(dated[name], outcome, dated[labels], of_dated))
    strongest = max(names, key=strengths.__getitem__)
    return strongest if strengths[strongest] else None


def come_and_go(groups: pd.Series, times: pd.Series) -> bool:
    """Whether groups follow one another in time, so that one split can heed both."""
    moments = times.rank(pct=True).groupby(groups)
    return bool((moments.max() - moments.min()).median() < 0.2)
