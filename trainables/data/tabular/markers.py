"""Numbers that stand for a gap, such as −999."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from shlex import quote

import numpy as np
import pandas as pd

from trainables.data.arrays import Array
from trainables.data.tabular.cells import place
from trainables.data.tabular.extremes import is_explained
from trainables.data.tabular.values import FEW_VALUES
from trainables.errors import InputError

_USUAL = re.compile(r"-?(99+(\.9+)?|9\.99+|32767)|-32768|65535")
_SURE = re.compile(r"-999+(\.9+)?|-32768")
"""Nobody measures one of these, far from all other values, even once."""
_MOST_NEIGHBOURS = 3
"""Surveys mark several kinds of gap with neighbouring numbers, such as 997, 998 and 999."""
_MOST_SHARE = 1 / 3
"""An unusual number that more targets than this share is an outcome, such as a total loss."""


def _is(pattern: re.Pattern[str], value: float) -> bool:
    return bool(pattern.fullmatch(f"{value:.12g}"))


@dataclass(frozen=True)
class _End:
    """The values at one end of a column, and the others. Both are sorted from that end inwards."""

    values: Array
    counts: Array
    rest: Array
    rest_counts: Array

    @property
    def distance(self) -> float:
        """How far they lie from the rest, in ranges of the rest."""
        return float(abs(self.values[-1] - self.rest[0]) / np.ptp(self.rest))

    @property
    def is_usual(self) -> bool:
        return _is(_USUAL, self.values[0])

    @property
    def is_low(self) -> bool:
        return bool(self.values[0] < self.rest[0])

    def _are_the_only_negatives(self) -> bool:
        """The −1 of a column that runs −1, 0, 1, 2 is neither cut off nor piled up."""
        cut_off = self.rest[0] - self.values[-1] > 2 * (self.rest[1] - self.rest[0])
        piled_up = self.counts.max() > 3 * self.rest_counts[0]
        return bool(self.rest[0] >= 0 and len(self.rest) >= FEW_VALUES and (cut_off or piled_up))

    def may_be_markers(self) -> bool:
        repeats = self.counts.sum() >= 2 or _is(_SURE, self.values[0])
        if not repeats or np.ptp(self.values) >= _MOST_NEIGHBOURS:
            return False
        if not self.is_low:
            like_prices = np.mean([f"{value:.12g}".endswith("9") for value in self.rest]) > 0.5
            return self.is_usual and self.values[0] > 0 and self.distance > 0.5 and not like_prices
        if self.values[-1] >= 0 or not (self.is_usual or (self.values % 1 == 0).all()):
            return False
        # A few negative values next to the others are the column's own low end.
        alone = len(self.values) == 1 or self.rest[0] - self.values[-1] > _MOST_NEIGHBOURS
        return self.distance > 1 or (alone and self._are_the_only_negatives())


def _ends(distinct: Array, counts: Array) -> Iterator[_End]:
    for size in range(1, min(_MOST_NEIGHBOURS, len(distinct) - 2) + 1):
        for values, tally in ((distinct[::-1], counts[::-1]), (distinct, counts)):
            yield _End(values[:size], tally[:size], values[size:], tally[size:])


def _suspects(column: pd.Series) -> Iterator[_End]:
    """The values such as −1, −200 or 9999 that repeat at one end, apart from the rest."""
    distinct, counts = np.unique(column.dropna(), return_counts=True)
    while end := next(filter(_End.may_be_markers, _ends(distinct, counts)), None):
        yield end
        others = ~np.isin(distinct, end.values)
        distinct, counts = distinct[others], counts[others]


def column_markers(values: pd.Series) -> list[float]:
    """A gap has an input of its own, so a real value that is taken for a marker is not lost."""
    suspects = _suspects(values) if values.dtype == float else []
    return [float(value) for end in suspects for value in end.values]


def sure_markers(values: pd.Series, known: pd.Series) -> pd.Series:
    """Mark the numbers such as −999 that lie far below all the `known` ones."""
    below = values[values < known.min() - (known.max() - known.min())]
    return values.isin([value for value in below.unique() if _is(_SURE, value)])


def _marks_gaps(end: _End, target: pd.Series, columns: pd.DataFrame) -> bool:
    """A target's gaps lose their rows, so a value that could well be either is refused."""
    marked = target.isin(end.values)
    if end.is_low and end.is_usual:
        return True
    is_one_of_a_few = end.distance <= 2 and len(end.rest) < FEW_VALUES
    if is_one_of_a_few or (marked.mean() > _MOST_SHARE and not end.is_usual):
        return False
    off_the_scale = end.distance > 2 or (end.is_low and end.rest[0] >= -10 * end.values[0])
    if off_the_scale and not is_explained(marked.to_numpy(), columns):
        return True
    raise InputError(
        f"{place(target[marked])} may be a marker of gaps, or a value. If it is a gap, use "
        f"--missing {target[marked].iloc[0]:.12g}, and if not, --keep {quote(str(target.name))}."
    )


def target_markers(target: pd.Series, columns: pd.DataFrame) -> list[float]:
    if target.dtype == float:
        found = [end for end in _suspects(target) if _marks_gaps(end, target, columns)]
    else:
        numbers = pd.to_numeric(target, errors="coerce")
        suspects = [] if numbers.hasnans else _suspects(numbers)
        found = [end for end in suspects if end.is_low and end.is_usual]
    return [float(value) for end in found for value in end.values]
