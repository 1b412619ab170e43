"""Rows that sum up a table. One is left out only if its label and its numbers both say so."""

import numpy as np
import pandas as pd

from trainables.data.tabular.values import Numbers

_LABEL = r"(?i).*\b(?:sub)?totals?\b.*|(?:sum|mean|average):?"
_TOLERANCE = 1e-3  # for sums of values that were rounded afterwards
_MEAN_TOLERANCE = 0.03
_LEAST_TERMS = 10


def _named_rows(labels: pd.Series) -> pd.Series:
    """Rows called Total or the like. An Average that repeats is an ordinary category."""
    if labels.dtype != "str":
        return labels.iloc[:0].astype("str")
    named = labels[labels.str.fullmatch(_LABEL)]
    return named[named.str.contains("(?i)total") | ~named.duplicated(keep=False)]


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


def _grand_totals(terms: pd.Series, names: pd.Series) -> list[int]:
    """Rows at either end that sum the others, and named rows that give what their name says."""
    labelled, plain = terms[terms.index.isin(names.index)], terms[~terms.index.isin(names.index)]
    ends = pd.concat([plain.head(1), plain.tail(1)])
    sums = np.isclose(plain.sum() - ends, ends, rtol=_TOLERANCE, atol=0)
    agrees = np.isclose(labelled, plain.sum(), rtol=_TOLERANCE, atol=0)
    # Against the spread, since every year or latitude is within a hundredth of their mean.
    is_mean = np.isclose(labelled, plain.mean(), rtol=0, atol=_MEAN_TOLERANCE * plain.std())
    agrees |= is_mean & names[labelled.index].str.match("(?i)mean|average").to_numpy(bool)
    return [*{*ends.index[sums], *labelled.index[agrees]}]


def _has_a_label_of_its_own(line: int, numbers: dict[str, Numbers]) -> bool:
    """Say whether, in some column, this is one of the few rows whose text no other row has."""
    for values, others in numbers.values():
        lone = ~others.reindex(values.index, fill_value="").duplicated(keep=False)
        if lone[line] and lone.sum() <= 2:
            return True
    return False


def find_totals(labels: pd.Series, numbers: dict[str, Numbers]) -> tuple[list[int], list[int]]:
    """The lines that are totals, and those that only might be. `labels` is the first column."""
    named, suspects = _named_rows(labels), set[int]()
    filled, agreeing = pd.Series(0, labels.index), pd.Series(0, labels.index)
    for values, _ in numbers.values():
        terms = values[np.isfinite(values) & (values != 0)]
        if len(terms) > _LEAST_TERMS:
            subtotals = _subtotals(terms)
            suspects.update(subtotals)
            filled[terms.index] += 1
            agreeing[[*subtotals, *_grand_totals(terms.drop(subtotals), named)]] += 1
    summing = labels.index[(agreeing > 0) & (2 * agreeing >= filled)]
    ends = [line for line in summing if line in labels.index[[0, -1]]]
    totals = {*summing.intersection(named.index)}
    totals.update(line for line in ends if _has_a_label_of_its_own(line, numbers))
    return sorted(totals), sorted({*suspects, *summing, *named.index} - totals)
