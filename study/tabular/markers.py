"""Numbers that stand for a gap, such as −999."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.errors import InputError
from study.tabular.extremes import is_explained
from study.tabular.values import FEW_VALUES, place
from trainables.data.arrays import Array

_NINES = re.compile(r"-?(99+(\.9+)?|9\.99+)")
_SURE = re.compile(r"-999+(\.9+)?")
"""Nobody measures one of these, far from all other values, even once."""


def _is(pattern: re.Pattern[str], value: float) -> bool:
    return bool(pattern.fullmatch(f"{value:.12g}"))


def _low_marker(distinct: Array, counts: Array) -> bool:
    low, next_up, high = distinct[0], distinct[1], distinct[-1]
    if low >= 0 or not (low % 1 == 0 or _is(_NINES, low)):
        return False
    if counts[0] < 2 and not _is(_SURE, low):
        return False
    only_negative = next_up >= 0 and len(distinct) > FEW_VALUES
    # The −1 of a column that runs −1, 0, 1, 2 is neither cut off nor piled up.
    stands_out = next_up - low > 2 * (distinct[2] - next_up) or counts[0] > 3 * counts[1]
    return bool(next_up - low > high - next_up or (only_negative and stands_out))


def _high_marker(distinct: Array, counts: Array) -> bool:
    low, next_down, high = distinct[0], distinct[-2], distinct[-1]
    apart = high - next_down > (next_down - low) / 2
    return bool(high > 0 and _is(_NINES, high) and counts[-1] >= 2 and apart)


def _markers(values: pd.Series) -> Iterator[float]:
    """The values such as −1, −200 or 9999 that repeat at one end, apart from the rest."""
    distinct, counts = np.unique(values.dropna(), return_counts=True)
    while len(distinct) >= 3:
        if _high_marker(distinct, counts):
            end = -1
        elif _low_marker(distinct, counts):
            end = 0
        else:
            return
        yield float(distinct[end])
        distinct, counts = np.delete(distinct, end), np.delete(counts, end)


def column_markers(values: pd.Series) -> list[float]:
    """A gap has an input of its own, so a real value that is taken for a marker is not lost."""
    return list(_markers(values)) if values.dtype == float else []


def target_markers(target: pd.Series, columns: pd.DataFrame) -> list[float]:
    """A target's gaps lose their rows, so a marker that could be a real value is refused."""
    if target.dtype == "str":
        numbers = pd.to_numeric(target, errors="coerce")
        found = [] if numbers.hasnans else _markers(numbers)
        return [value for value in found if value < 0 and _is(_NINES, value)]
    markers = list(_markers(target))
    for marker in markers:
        marked = target == marker
        if not (marker < 0 and _is(_NINES, marker)) and is_explained(marked.to_numpy(), columns):
            raise InputError(
                f"{place(target[marked])} looks like a marker of gaps, but the other columns tell "
                f"which rows have it. If it is a gap, use --missing {marker:.12g}, and if it is a "
                f"value, --keep {target.name}."
            )
    return markers
