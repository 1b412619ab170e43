"""Which columns are inputs, and why the others are not."""

import re

import pandas as pd

from trainables.data.tabular.cells import is_blank
from trainables.data.tabular.names import words_of
from trainables.data.tabular.roles import Roles
from trainables.data.tabular.values import FEW_VALUES

ROW_NUMBERS, IDENTIFIER, NAMES = "row numbers", "identifier", "identifier-like text"
UNUSABLE = "neither numbers nor text"
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|no|nr|uuid)[\W_]*$|^id[\W_]|^key$)|[a-z]I[dD]$|#$")
_INDEX_NAME = re.compile(r"(?i)^(index|rows?(names?)?|level_0)$|^unnamed|^__index")
_SERIAL_NAME = re.compile(r"\b(ref|serial|sample|record|case|invoice|order|ticket|entry|seq)\b")
_SWEEP_NAME = re.compile(r"x ?\d*|(.* )?rank")
"""The columns of an array are x0, x1 and so on."""


def is_whole(values: pd.Series) -> bool:
    return values.dtype == float and not (values.to_numpy() % 1 > 0).any()


def _number_fault(name: str, values: pd.Series, unnamed: bool) -> str | None:
    """Numbers are dropped only if their column's name and their values both say so."""
    known = values.dropna()
    count = known.nunique()
    if count <= FEW_VALUES or not is_whole(known):
        return None
    distinct = count >= 0.95 * len(known)
    if unnamed or name.lower().startswith("unnamed"):  # joined tables repeat their row numbers
        return ROW_NUMBERS if distinct or known.min() in (0, 1) else None
    if distinct and _INDEX_NAME.search(name):
        return ROW_NUMBERS
    return IDENTIFIER if distinct and ID_NAME.search(name) else None


def why_constant(values: pd.Series) -> str | None:
    """Why nothing can be learned from a column, if that is so."""
    if is_blank(values).all():
        return "empty"
    return "constant" if values.nunique() == 1 and not values.hasnans else None


def why_useless(values: pd.Series, roles: Roles, unnamed: bool) -> str | None:
    """`values` are those of the distinct rows."""
    name = str(values.name)
    if name == roles.group and name not in roles.keep:
        return "the groups of the split"
    constant = why_constant(values)
    if constant or name in (*roles.keep, *roles.categorical, roles.time):
        return constant
    if values.dtype != "str":
        return _number_fault(name, values, unnamed)
    known = values[values != ""]
    return NAMES if known.nunique() > max(FEW_VALUES, len(known) / 2) else None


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
