"""The statistics behind the checks, each linear in the number of cells but for a sort."""

import re

import numpy as np
import pandas as pd
from scipy import stats

from trainables.data.tabular.names import words_of
from trainables.data.tabular.values import FEW_VALUES

_GIVEN_AWAY = {"quantity": 0.99, "classes": 0.96}
_LEAST_PAIRS = 20
_SERIAL_NAME = re.compile(r"\b(ref|serial|sample|record|case|invoice|order|ticket|entry|seq)\b")
_SWEEP_NAME = re.compile(r"x ?\d*|(.* )?rank")
"""The columns of an array are x0, x1 and so on."""


def gives_away(column: pd.Series, target: pd.Series) -> bool:
    """Whether rows that are neighbours in the column have all but the same target.

    The rows must come shuffled, or ties would inherit the order of a sorted target.
    """
    codes = column.factorize(sort=True)[0]
    order = np.argsort(codes, kind="stable")
    # Categories have no order, and a few numbers may be codes: only equal ones are neighbours.
    unordered = column.dtype == "str" or codes.max() < FEW_VALUES
    pairs = np.diff(codes[order]) == 0 if unordered else np.full(len(codes) - 1, True)
    if pairs.sum() < max(_LEAST_PAIRS, len(codes) / 2):
        return False
    if target.dtype == float:
        ranks = target.rank().to_numpy()
        miss = np.mean(np.diff(ranks[order])[pairs] ** 2) / (2 * ranks.var())
        return bool(1 - miss >= _GIVEN_AWAY["quantity"])
    classes = target.factorize()[0]
    changes = np.count_nonzero(np.diff(classes[order])[pairs])
    if not unordered:
        changes -= classes.max()  # even a perfect column passes from each class to the next
    by_chance = pairs.sum() * (1 - ((np.bincount(classes) / len(classes)) ** 2).sum())
    return bool(by_chance >= FEW_VALUES and 1 - changes / by_chance >= _GIVEN_AWAY["classes"])


def _is_sorted(target: pd.Series) -> bool:
    in_order = target if target.dtype == float else pd.Series(target.factorize()[0])
    return in_order.is_monotonic_increasing or in_order.is_monotonic_decreasing


def is_serial(values: pd.Series, target: pd.Series) -> bool:
    """Whether whole numbers count the rows, and are no measurement or sweep of one.

    They must differ in each row. Then they lie so close that measured ones would often repeat, or
    they rise: under a name such as `ref`, or down a table that is sorted by its `target`.
    """
    count, distinct, name = values.count(), values.nunique(), words_of(str(values.name))
    are_years = values.min() >= 1700 and values.max() <= 2100
    if are_years or distinct <= FEW_VALUES or distinct < 0.95 * count:
        return False
    steps = values.dropna().sort_values().diff().dropna()
    is_sweep = (steps.nunique() == 1 and steps.iloc[0] > 1) or _SWEEP_NAME.fullmatch(name)
    expected_repeats = count**2 / (2 * (values.max() - values.min() + 1))
    is_dense = expected_repeats > 10 + 4 * (count - distinct)
    if is_dense and not is_sweep:
        return True
    if _SERIAL_NAME.search(name) and (is_dense or values.is_monotonic_increasing):
        return True
    return values.is_monotonic_increasing and _is_sorted(target)


def order_means_nothing(numbers: pd.Series, columns: pd.DataFrame, least_rows: int = 3) -> bool:
    """Whether the columns depend on the numbers, but 3 is no more like 4 than it is like 9.

    This is von Neumann's ratio on the columns' means by number: 1 in a random order, and near 0
    in a smooth one. Numbers with fewer than `least_rows` rows are passed over.
    """
    sizes = numbers.map(numbers.value_counts())
    # In a quantity that is often 0, the step from 0 to anything would pass for roughness.
    used = (sizes >= least_rows) & ~((numbers == 0) & (sizes > len(numbers) / 4))
    numbers, columns = numbers[used], columns[used].rank(pct=True)
    rows, levels = len(numbers), numbers.nunique()
    if levels <= 5 or rows == levels:
        return False
    grouped = columns.groupby(numbers)
    within = ((columns - grouped.transform("mean")) ** 2).sum() / (rows - levels)
    between = (columns.var() * (rows - 1) - within * (rows - levels)) / (levels - 1)
    # Far beyond chance, and large enough that noise does not make the means look rough.
    depends = between > within * max(8, stats.f.isf(1e-6, levels - 1, rows - levels))
    means = grouped.mean().loc[:, depends & (between > 0)]
    if means.empty:
        return False
    return bool((means.diff() ** 2).mean().sum() > 0.7 * 2 * means.var().sum())
