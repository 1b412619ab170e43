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


def _subtotals(terms: pd.Series) -> list[int]:
    """Rows that each sum those since the last such row, if they go on to the table's end."""
    sizes, lines = terms.abs().to_numpy(), []
    running, count, largest = 0.0, 0, sizes.max()
    for line, size in zip(terms.index, sizes, strict=True):
        if count >= 2 and abs(size - running) <= _TOLERANCE * size:
            lines.append(line)
            running, count = 0.0, 0
        elif running > largest:  # as in an ordinary column, after a few rows
            return []
        else:
            running, count = running + size, count + 1
    return lines if len(lines) >= 2 and count <= 1 else []  # a grand total may follow


def _grand_total(numbers: dict[str, pd.Series]) -> dict[int, str]:
    """With both signs a row may equal the sum by chance, so more columns must then agree."""
    evidence, shown_by, mixed_columns = Counter[int](), {}, 0
    for name, terms in numbers.items():
        mixed = terms.min() < 0 < terms.max()
        if mixed:
            mixed_columns += 1
        for line in terms.index[(terms.sum() - 2 * terms).abs() <= _TOLERANCE * terms.abs()]:
            evidence[line] += 1 if mixed else 2
            shown_by[line] = name
    enough = max(2, mixed_columns / 2)
    return {line: shown_by[line] for line, weight in evidence.most_common(1) if weight >= enough}


def summary_rows(cells: pd.DataFrame, numbers: dict[str, pd.Series]) -> dict[int, str]:
    """The lines of such rows, each with the column that shows it."""
    columns = {name: v[np.isfinite(v) & (v != 0)] for name, v in numbers.items()}
    columns = {name: terms for name, terms in columns.items() if len(terms) > _LEAST_TERMS}
    found = dict.fromkeys(_labelled(cells), str(cells.columns[0]))
    for name, terms in columns.items():
        found |= dict.fromkeys(_subtotals(terms), name)
    if found:
        columns = {name: terms[~terms.index.isin(found)] for name, terms in columns.items()}
    return dict(sorted((found | _grand_total(columns)).items()))
