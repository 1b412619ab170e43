"""Rows that sum up a table. One is left out only if its label and its numbers both say so."""

import numpy as np

from trainables.data.arrays import Array
from trainables.data.tabular.cells import as_text
from trainables.data.tabular.names import lines_in_words
from trainables.data.tabular.reading import Table
from trainables.data.tabular.values import Numbers

_TOTAL, _MEAN = r"(?i).*\b(?:sub)?totals?\b.*", r"(?i)(?:mean|average):?"
_TOLERANCE = 1e-3  # for sums of values that were rounded afterwards
_MEAN_TOLERANCE = 0.03
_LEAST_TERMS = 10


def _subtotals(terms: Array) -> list[int]:
    """Rows that each sum those since the last such row, if they go on to the table's end."""
    sizes, rows = np.abs(terms), []
    running, count, largest = 0.0, 0, sizes.max()
    for row, size in enumerate(sizes):
        if count >= 2 and abs(size - running) <= _TOLERANCE * size:
            rows.append(row)
            running, count = 0.0, 0
        elif running > largest:  # as in an ordinary column, after a few rows
            return []
        else:
            running, count = running + size, count + 1
    return rows if len(rows) >= 2 and count <= 1 else []  # a grand total may follow


def _grand_totals(terms: Array, named: Array, named_mean: Array) -> Array:
    """Mark the end rows that sum the others, and named rows that give what their name says."""
    plain = terms[~named]
    if len(plain) < 2:
        return np.zeros(len(terms), bool)
    agrees = named & np.isclose(terms, plain.sum(), rtol=_TOLERANCE, atol=0)
    ends = np.flatnonzero(~named)[[0, -1]]
    agrees[ends] = np.isclose(plain.sum() - terms[ends], terms[ends], rtol=_TOLERANCE, atol=0)
    # Against the spread, since every year or latitude is within a hundredth of their mean.
    is_mean = np.abs(terms - plain.mean()) <= _MEAN_TOLERANCE * plain.std(ddof=1)
    return np.asarray(agrees | (is_mean & named_mean))


def _has_a_label_of_its_own(row: int, numbers: dict[str, Numbers]) -> bool:
    """Say whether, in some column, this is one of the few rows whose text no other row has."""
    for values, others in numbers.values():
        lone = ~others.reindex(values.index, fill_value="").duplicated(keep=False)
        if lone.iloc[row] and lone.sum() <= 2:
            return True
    return False


def total_lines(table: Table, numbers: dict[str, Numbers], warnings: list[str]) -> list[int]:
    """The lines to leave out. A typed table keeps all its rows."""
    labels = as_text(next(iter(table.columns.values())))
    once = ~labels.duplicated(keep=False)  # an Average that repeats is an ordinary category
    means = (labels.str.fullmatch(_MEAN) & once).to_numpy()
    sums = labels.str.fullmatch(_TOTAL) | (labels.str.fullmatch("(?i)sum:?") & once)
    named = means | sums.to_numpy()
    suspects, (filled, agreeing) = named.copy(), np.zeros((2, len(labels)), int)
    for values in (each.values.to_numpy() for each in numbers.values()):
        rows = np.flatnonzero(np.isfinite(values) & (values != 0))
        if len(rows) > _LEAST_TERMS:
            filled[rows] += 1
            subtotals = rows[_subtotals(values[rows])]
            rows = rows[~np.isin(rows, subtotals)]
            grand = rows[_grand_totals(values[rows], named[rows], means[rows])]
            agreeing[[*subtotals, *grand]] += 1
            suspects[subtotals] = True
    summing = (agreeing > 0) & (2 * agreeing >= filled)
    for end in (0, -1):
        named[end] |= summing[end] and _has_a_label_of_its_own(end, numbers)
    totals = summing & named & (not table.source.typed)
    if left_out := labels.index[totals].tolist():
        warnings.append(f"Left out {lines_in_words(left_out)}: a total of other rows.")
    if kept := labels.index[(suspects | summing) & ~totals].tolist():
        warnings.append(
            f"Kept {lines_in_words(kept)}, which may be a total of other rows. If so, remove it "
            "from the table."
        )
    return left_out
