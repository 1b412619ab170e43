"""Which columns are inputs, and why the others are not."""

import re

import pandas as pd

from trainables.data.tabular.columns import TypedTable
from trainables.data.tabular.splitting import distinct_rows
from trainables.data.tabular.values import FEW_VALUES, is_blank

ROW_NUMBERS, IDENTIFIER, NAMES = "row numbers", "identifier", "identifier-like text"
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|no|nr|uuid)[\W_]*$|^id[\W_]|^key$)|[a-z]I[dD]$|#$")
_INDEX_NAME = re.compile(r"(?i)^(index|rows?(names?)?|level_0)$|^unnamed|^__index")


def is_whole(values: pd.Series) -> bool:
    return values.dtype == float and bool((values.dropna() % 1 == 0).all())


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


def _fault(name: str, values: pd.Series, unnamed: bool) -> str | None:
    if values.dtype != "str":
        return _number_fault(name, values, unnamed)
    known = values[values != ""]
    return NAMES if known.nunique() > max(FEW_VALUES, len(known) / 2) else None


def why_constant(values: pd.Series) -> str | None:
    """Why nothing can be learned from a column, if that is so."""
    if is_blank(values).all():
        return "empty"
    return "constant" if values.nunique() == 1 and not values.hasnans else None


def useless_columns(typed: TypedTable) -> dict[str, str]:
    """Give each useless column's reason. Copies of a row do not count, as they hide an id."""
    roles, features = typed.roles, typed.frame.drop(columns=typed.roles.target)
    distinct = distinct_rows(typed.frame)
    wanted, reasons = {*roles.keep, *roles.categorical, roles.time}, {}
    for name in features.columns:
        reason = why_constant(features[name])
        if name == roles.group and name not in roles.keep:
            reason = "the groups of the split"
        elif reason is None and name not in wanted:
            reason = _fault(name, distinct[name], name in typed.unnamed)
        if reason:
            reasons[name] = reason
    return reasons | typed.dropped
