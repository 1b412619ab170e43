"""Finding the column that says whose rows these are: a patient's, a customer's or a machine's.

A model that has met a subject can recognise it, and so its score says nothing of new ones. A
category such as a town repeats too, but new rows will come from the same towns.
"""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from trainables.data.tabular.cells import is_blank
from trainables.data.tabular.likeness import (
    in_order_of,
    likeness,
    order_means_nothing,
    outcomes,
    same_as_next,
)
from trainables.data.tabular.names import words_of
from trainables.data.tabular.selection import ID_NAME, is_whole
from trainables.data.tabular.values import FEW_VALUES

_WHO = re.compile(
    r"(?:patient|subject|subj|participant|person|individual|respondent|user|customer|client|student"
    r"|employee|speaker|animal|mouse|donor|player) ?(?P<suffix>id|no|nr|number|code|name|key)?"
    r"|(?P<short>usubjid|ptid|pid|mrn)"
)
KIND = re.compile(
    r"\b(type|kind|category|class|status|level|grade|brand|model|department|region|district|zone"
    r"|city|town|county|state|country|zip|postcode|postal|year|month|week|day|date|time|hour)\b"
)
"""Whatever has one of these words in its name sorts rows into kinds, even if it is called an id."""

_LEAST_SUBJECTS, _MANY_SUBJECTS, _MANY_NAMES = 4, 20, 50
_TRAIT = 0.8
"""An input whose values correlate by this much within a subject lets a model recognise it."""
_LEAST_PAIRS = 20
_MOST_ROWS, _MOST_COLUMNS, _MOST_CANDIDATES = 20_000, 50, 10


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


def _are_numbered(values: pd.Series) -> bool:
    """Subjects are called P17, or 17. Towns and browsers have words for names."""
    return bool(values.drop_duplicates().astype("str").str.contains(r"\d").all())


def _were_followed(values: pd.Series) -> bool:
    """Whether each value has its rows in one block, or as many as the others, as no draw gives."""
    blocks, sizes = (values != values.shift()).sum(), values.value_counts()
    return bool(blocks <= 2 * len(sizes) < len(values) or sizes.var() < 0.2 * sizes.mean())


def _shared_within(values: pd.Series, other: pd.Series) -> float:
    order = in_order_of(values)
    return likeness(outcomes(other), order, same_as_next(values, order))


def _traits(values: pd.Series, others: pd.DataFrame) -> list[str]:
    """The columns by which a subject could be recognised, as they hardly change within it."""
    values, others = values.head(_MOST_ROWS), others.head(_MOST_ROWS)
    measured = others.select_dtypes(float).iloc[:, :_MOST_COLUMNS].dropna(axis=1)
    steady = [
        name
        for name in measured.columns
        if measured[name].nunique() > FEW_VALUES and _shared_within(values, measured[name]) > _TRAIT
    ]
    return list(dict.fromkeys([*fixed_within(values, others), *steady]))


def _names_people(values: pd.Series, others: pd.DataFrame) -> bool:
    """A `subject` that is taught does not, nor a `user` that is a share of the processor's time."""
    named, count = _WHO.fullmatch(words_of(str(values.name))), values.nunique()
    if not named or count < _LEAST_SUBJECTS:
        return False
    if named["suffix"] or named["short"]:
        return True
    if values.dtype == "str" and (_are_numbered(values) or count >= _MANY_NAMES):
        return True
    is_repeated = values.dtype == float and _were_followed(values)
    return is_repeated or (count > FEW_VALUES and bool(_traits(values, others)))


def _acts_as_subject(values: pd.Series, others: pd.DataFrame, target: pd.Series) -> bool:
    """Whether a column under any other name has the signs of a subject's identifier."""
    name, count = str(values.name), values.nunique()
    if ID_NAME.search(name) and (values.dtype == "str" or words_of(name).endswith("id")):
        return bool(fixed_within(values, others) or _shared_within(values, target))
    if not (_were_followed(values) and (_are_numbered(values) or count >= _MANY_NAMES)):
        return False
    if not _shared_within(values, target):
        return False
    traits = _traits(values, others)
    if values.dtype == float:
        # A quantity has columns that follow from it too, but they follow it smoothly.
        following = pd.concat(
            [others[traits].select_dtypes(float), outcomes(target)], axis=1, ignore_index=True
        )
        if not order_means_nothing(values, following, least_rows=1):
            return False
    return len(traits) >= 2 or (len(traits) == 1 and count >= _MANY_SUBJECTS)


def find_subjects(
    rows: pd.DataFrame, target: pd.Series, candidates: Collection[str]
) -> tuple[str | None, bool]:
    """The column that identifies subjects, if any, and whether its name says that they are people.

    `rows` must hold no copies.
    """
    given = {name: rows[name][~is_blank(rows[name])] for name in candidates}
    repeating = [
        values
        for values in given.values()
        if (values.dtype == "str" or is_whole(values))
        and values.nunique() <= 0.9 * len(values)
        and len(values) >= len(rows) / 2
    ]

    def others(values: pd.Series) -> pd.DataFrame:
        return rows.loc[values.index].drop(columns=values.name)

    for values in repeating:
        if _WHO.fullmatch(words_of(str(values.name))) and _names_people(values, others(values)):
            return str(values.name), True
    rest = [
        v for v in repeating if v.nunique() > FEW_VALUES and not KIND.search(words_of(str(v.name)))
    ]
    rest.sort(key=lambda values: (not ID_NAME.search(str(values.name)), values.dtype != "str"))
    for values in rest[:_MOST_CANDIDATES]:
        if _acts_as_subject(values, others(values), target[values.index]):
            return str(values.name), False
    return None, False


def other_identifiers(groups: pd.Series, columns: pd.DataFrame) -> list[str]:
    """The columns that name a group once more, or a part of one: no new group has their values."""
    return [
        name
        for name in columns.columns
        if (columns[name].dtype == "str" or ID_NAME.search(name))
        and columns[name].nunique() > FEW_VALUES
        and groups.groupby(columns[name].mask(is_blank(columns[name]))).nunique().max() == 1
    ]
