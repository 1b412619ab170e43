"""Rows that sum up a table, and so are no part of it."""

from collections import Counter

import numpy as np
import pandas as pd

_LABEL = r"(?i)(?:grand |sub-? ?)?(?:totals?|sum|mean|average):?"
_TOLERANCE = 1e-3  # for sums of values that were rounded afterwards
_LEAST_TERMS = 10


def _labelled(cells: pd.DataFrame) -> list[int]:
    """Last rows that are called Total or the like, as no other row is."""
    if cells.iloc[:, 0].dtype != "str":
        return []
    labelled = cells.iloc[:, 0].str.fullmatch(_LABEL)
    at_end = labelled[::-1].cummin()[::-1]
    alone = at_end.equals(labelled) and cells.iloc[:, 0][labelled].is_unique
    return list(cells.index[labelled]) if alone else []


def summary_rows(cells: pd.DataFrame, numbers: dict[str, pd.Series]) -> dict[int, str]:
    """The lines of such rows, each with the column that shows it."""
    found = dict.fromkeys(_labelled(cells), str(cells.columns[0]))
    evidence, shown_by = Counter[int](), {}
    for name, column in numbers.items():
        terms = column[np.isfinite(column) & (column != 0)].drop(list(found), errors="ignore")
        if len(terms) <= _LEAST_TERMS:
            continue
        # With both signs one row may equal the sum by chance, so a second column must agree.
        weight = 2 if terms.min() * terms.max() > 0 else 1
        for line in terms.index[(terms.sum() - 2 * terms).abs() <= _TOLERANCE * terms.abs()]:
            evidence[line] += weight
            shown_by[line] = name
    for line, weight in evidence.most_common(1):
        mixed_columns = sum(column.min() < 0 < column.max() for column in numbers.values())
        if weight >= max(2, mixed_columns / 2):
            found[line] = shown_by[line]
    return found
