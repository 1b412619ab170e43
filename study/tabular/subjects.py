"""Finding the column that says whose rows these are: a patient's, a customer's or a machine's.

A model that has met a subject can recognise it, and so its score says nothing of new ones. A
category such as a town repeats too, but new rows will come from the same towns.
"""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from study.tabular.check_statistics import order_means_nothing
from study.tabular.likeness import in_order_of, likeness, outcomes, same_as_next
from study.tabular.names import words_of
from study.tabular.selection import ID_NAME, is_whole
from study.tabular.values import FEW_VALUES

_WHO = re.compile(
    r"(patient|subject|subj|participant|person|individual|respondent|user|customer|client|student"
    r"|employee|speaker|animal|donor) ?(id|no|nr|num|number|code|name|key)?"
)
KIND = re.compile(
    r"\b(type|kind|category|class|status|level|grade|brand|model|department|region|district|zone"
    r"|city|town|county|state|country|zip|postcode|postal|year|month|week|day|date|time|hour)\b"
)
"""Whatever has one of these words in its name sorts rows into kinds, even if it is called an id."""

_LEAST_SUBJECTS, _MANY_SUBJECTS = 4, 20
_LEAST_PAIRS = 20
_MOST_ROWS, _MOST_CANDIDATES = 20_000, 10


def fixed_within(groups: pd.Series, columns: pd.DataFrame) -> list[str]:
    """The columns of many values that never change within a group, as a patient's age does not."""
    groups, columns = groups.head(_MOST_ROWS), columns.head(_MOST_ROWS)
    order = np.argsort(groups.factorize()[0], kind="stable")
    pairs = same_as_next(groups, order)
    if pairs.sum() < _LEAST_PAIRS:
        return []
    return [
        name
        for name in columns.columns
        if same_as_next(columns[name], order)[pairs].all() and columns[name].nunique() > FEW_VALUES
    ]


def _names_a_person(values: pd.Series) -> bool:
    """A `customer` that is either new or old, or an `animal` that is a cat or a dog, does not."""
    named = _WHO.fullmatch(words_of(str(values.name)))
    if not named or values.nunique() < _LEAST_SUBJECTS:
        return False
    numbered = values.dropna().drop_duplicates().astype("str").str.contains(r"\d|^$").all()
    return bool(named[2] or numbered or values.nunique() > FEW_VALUES)


def _shares_targets(values: pd.Series, target: pd.Series) -> bool:
    order = in_order_of(values)
    return likeness(outcomes(target), order, same_as_next(values, order)) > 0


def _acts_as_subject(name: str, rows: pd.DataFrame, target: pd.Series) -> bool:
    """Whether a column under any other name has the signs of a subject's identifier."""
    values, called_id = rows[name], words_of(name).endswith("id") and ID_NAME.search(name)
    fixed = fixed_within(values, rows.drop(columns=name))
    if values.dtype == float and not called_id:
        # A quantity has columns that follow from it too, but they follow it smoothly.
        numbers = rows[fixed].select_dtypes(float) if fixed else outcomes(target)
        if not order_means_nothing(values, numbers, least_rows=1):
            return False
    if ID_NAME.search(name):
        return bool(fixed) or _shares_targets(values, target)
    has_traits = len(fixed) >= 2 or (len(fixed) == 1 and values.nunique() >= _MANY_SUBJECTS)
    return has_traits and _shares_targets(values, target)


def find_subjects(
    rows: pd.DataFrame, target: pd.Series, candidates: Collection[str]
) -> tuple[str | None, bool]:
    """The column that identifies subjects, if any, and whether its name says that they are people.

    `rows` must hold no copies.
    """
    counts = rows[list(candidates)].nunique()
    repeating = [
        name
        for name in counts.index[counts <= 0.9 * len(rows)]
        if rows[name].dtype == "str" or is_whole(rows[name])
    ]
    for name in repeating:
        if _names_a_person(rows[name]) and not _is_mostly_blank(rows[name]):
            return name, True
    others = [
        name for name in repeating if counts[name] > FEW_VALUES and not KIND.search(words_of(name))
    ]
    others.sort(key=lambda name: (not ID_NAME.search(name), rows[name].dtype != "str"))
    for name in others[:_MOST_CANDIDATES]:
        if not _is_mostly_blank(rows[name]) and _acts_as_subject(name, rows, target):
            return name, False
    return None, False


def _is_mostly_blank(values: pd.Series) -> bool:
    return bool((values == "" if values.dtype == "str" else values.isna()).mean() > 0.5)


def other_identifiers(groups: pd.Series, columns: pd.DataFrame) -> list[str]:
    """The columns that name a group once more, or a part of one: no new group has their values."""
    return [
        name
        for name in columns.columns
        if (columns[name].dtype == "str" or ID_NAME.search(name))
        and columns[name].nunique() > FEW_VALUES
        and groups.groupby(columns[name]).nunique().max() == 1
    ]
