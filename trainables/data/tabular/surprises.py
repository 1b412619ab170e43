"""What new rows hold that the training rows did not."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from trainables.data.arrays import Array
from trainables.data.tabular.cells import each
from trainables.data.tabular.encoder import Encoder, Numeric, as_seconds
from trainables.data.tabular.names import listed
from trainables.data.tabular.operations import Value
from trainables.words import counted

_FAR_DEVIATIONS = 6  # for a model that does not know its range


def _far_outside(values: Value, how: Numeric) -> Value:
    if how.seen is None:
        return abs(values - how.mean) > _FAR_DEVIATIONS * how.scale
    low, high = how.seen
    return (values < low - (high - low) / 2) | (values > high + (high - low) / 2)


def _is_ordinary(values: Array, how: Numeric) -> bool:
    """Most columns hold no surprise, which their two ends show. A gap makes both NaN."""
    ends = {values.item(values.argmin()), values.item(values.argmax())}
    return not any(math.isnan(end) or how.extreme(end) or _far_outside(end, how) for end in ends)


def surprises(columns: dict[str, Value], lines: pd.Index, encoder: Encoder) -> Iterator[str]:
    gaps, unseen, far, extreme, held = {}, {}, {}, {}, {}
    quantities = {name: (columns[name], how) for name, how in encoder.numeric.items()}
    for name, date in encoder.dates.items():
        quantities[name] = as_seconds(columns[name]), date.seconds
    for name, (values, how) in quantities.items():
        if _is_ordinary(values, how):
            continue
        gaps[name], beyond, filled = np.isnan(values), how.extreme(values), how.gaps(values)
        extreme[name], held[name] = beyond & filled, beyond & ~filled
        far[name] = _far_outside(values, how) & ~beyond
    for name, known in encoder.known_categories.items():
        gaps[name] = each(columns[name], lambda label: label == "")
        unseen[name] = (encoder.codes(columns[name], known) < 0) & ~gaps[name]
    kinds = {
        "Gaps, filled in as in training": gaps,
        "Categories that the network has not seen, treated as unknown": unseen,
        "Values far outside the training range, where it can only guess": far,
        "Values so far outside the training range that they count as gaps": extreme,
        "Values so far outside the training range that they are held at its edge": held,
    }
    for label, marks in kinds.items():
        counts = [
            f"{name} ({counted(count, 'row')}, first on line {lines[rows.argmax()]})"
            for name, rows in marks.items()
            if (count := int(np.count_nonzero(rows)))
        ]
        if counts:
            yield f"{label}: {listed(counts)}."
