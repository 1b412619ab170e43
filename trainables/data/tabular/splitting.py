"""Splitting a table into training, validation and test rows."""

import math
import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from trainables.data.arrays import Array
from trainables.data.tabular.cells import is_blank
from trainables.data.tabular.roles import Roles
from trainables.errors import InputError

MIN_ROWS = 30
TRAIN, VALIDATION, TEST, UNUSED = 0, 1, 2, 3
MOST_LEVELS = 25
_MOST_STRATIFIED_GROUPS = 2000  # more are slow to place one by one, and balance by themselves
_MOST_DEALS, _SHARE_TOLERANCE = 50, 0.15
_ORIGIN_SPAN, _ORIGIN_BLOCK = 0.4, 0.1
"""The share of the rows over which seeds move the end of training, and that which each scores."""
_GOLDEN = (math.sqrt(5) - 1) / 2
_CYCLE = np.array([TRAIN, TEST, TRAIN, VALIDATION, TRAIN])
_CYCLE_WITHOUT_TEST = np.array([TRAIN, VALIDATION, TRAIN, TRAIN])


class TooFewRowsError(InputError):
    """The table cannot be split."""


@dataclass(frozen=True)
class RowSplit:
    part: pd.Series
    """TRAIN, VALIDATION, TEST or UNUSED for each row."""
    groups: pd.Series
    """The same number for rows that belong on one side of any split."""
    duplicates: int
    copies_together: bool


def duplicate_groups(values: pd.DataFrame) -> pd.Series:
    """The same number for rows that are equal, counted in order of first appearance."""
    hashes = pd.util.hash_pandas_object(values, index=False)
    return pd.Series(hashes.factorize()[0], values.index)


def distinct_rows(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[~duplicate_groups(rows).duplicated()]


def repeats_by_chance(features: pd.DataFrame, target: pd.Series) -> bool:
    """With few possible inputs, equal rows are separate observations rather than copies.

    If a column has many values, that shows in equal inputs with different targets.
    """
    counts = features.nunique(dropna=False)
    if sum(map(math.log, counts)) > math.log(10 * len(features)):
        return False
    if counts.max() <= MOST_LEVELS:
        return True
    outcomes = target.groupby(duplicate_groups(features).to_numpy()).transform("nunique")
    return bool(target.nunique() <= MOST_LEVELS and (outcomes > 1).mean() > 0.5)


def _stratified(target: pd.Series, groups: pd.Series, cycle: Array, seed: int = 0) -> Array:
    """Deal the groups out within each class, or each tenth of a numeric target.

    scikit-learn's stratified splitters refuse a class of one row.
    """
    firsts = target[~groups.duplicated()]
    strata = firsts
    if target.dtype == float:
        strata = firsts.rank(method="first") * 10 // (len(firsts) + 1)
    codes = strata.factorize(sort=True)[0]
    order = np.lexsort((np.random.default_rng(seed).permutation(len(codes)), codes))
    parts = np.empty(len(codes), int)
    parts[order] = cycle[np.arange(len(codes)) % len(cycle)]
    untrained = ~np.isin(codes, codes[parts == TRAIN])  # a class too rare to have been dealt one
    parts[untrained] = TRAIN
    return parts[groups.to_numpy()]


def _by_group(target: pd.Series, groups: pd.Series, held: list[int]) -> Array:
    count = groups.nunique()
    folds = min(count, 3 + len(held))
    splitter = GroupKFold(folds, shuffle=True, random_state=0)
    classes = target.dtype == "str" and target.value_counts().max() >= folds
    if classes and count <= _MOST_STRATIFIED_GROUPS:
        splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=0)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of rare classes
        tests = [rows for _, rows in splitter.split(target, target.factorize()[0], groups)]
    parts = np.full(len(target), TRAIN)
    # The folds nearest to a fair share, so that one large group does not fill the test.
    tests.sort(key=lambda rows: abs(len(rows) - len(target) / folds))
    for part, rows in zip(held, tests, strict=False):
        parts[rows] = part
    return parts


def _varies_in_each_part(target: pd.Series, parts: Array, held: list[int]) -> bool:
    return all(target[parts == part].nunique() > 1 for part in (TRAIN, *held))


def _by_random_groups(target: pd.Series, groups: pd.Series, held: list[int], seed: int) -> Array:
    """Deal the groups out at random, so that each gets its turn, which `_by_group` does not give.

    Groups may differ in size, so it deals again until each part has about its share of the rows.
    """
    random, count = np.random.default_rng(seed), groups.nunique()
    cycle = np.array([*held, TRAIN, TRAIN, TRAIN])
    wanted, deals = np.bincount(cycle) / len(cycle), []
    for _ in range(_MOST_DEALS):
        parts: Array = cycle[random.permutation(count) % len(cycle)][groups.to_numpy()]
        off = np.abs(np.bincount(parts, minlength=len(wanted)) / len(parts) - wanted).max()
        deals.append((off if _varies_in_each_part(target, parts, held) else math.inf, parts))
        if deals[-1][0] <= _SHARE_TOLERANCE:
            break
    return min(deals, key=lambda deal: deal[0])[1]


def _by_time(times: pd.Series, held: list[int], seed: int | None) -> Array:
    """The latest rows are held out. Each seed has an origin of its own, and no rows after its test.

    Seed 0 has the latest origin. Steps of the golden ratio spread any run of seeds evenly.
    """
    rows = len(times)
    block, end = rows // (3 + len(held)), rows
    if seed is not None:
        block, end = (
            round(_ORIGIN_BLOCK * rows),
            round(rows * (1 - _ORIGIN_SPAN * (seed * _GOLDEN % 1))),
        )
    sizes = [end - block * len(held), *[block] * len(held), rows - end]
    parts = np.empty(rows, int)
    parts[np.argsort(times.to_numpy(), kind="stable")] = np.repeat([TRAIN, *held, UNUSED], sizes)
    # Rows of one moment go together, to where the middle one fell.
    middle = pd.Series(parts).groupby(times.to_numpy()).transform("median")
    return middle.to_numpy().astype(int)


def can_split_by_time(times: pd.Series, target: pd.Series) -> bool:
    dated, held = times.notna(), [VALIDATION, TEST]
    return _varies_in_each_part(target[dated], _by_time(times[dated], held, seed=None), held)


def _split_column(frame: pd.DataFrame, name: str, role: str, least: int) -> pd.Series:
    values = frame[name]
    if role == "time" and values.dtype == "str":
        example = values[values != ""].head(1).tolist()
        raise InputError(f"time: the column {name!r} must hold dates or numbers, not {example}.")
    blank = values.index[is_blank(values)]
    if len(blank):
        raise InputError(
            f"{role}: line {blank[0]} has no {name!r}, so it belongs to no side of the split. "
            "Fill the cell, or remove the row."
        )
    if values.nunique() < least:
        raise InputError(
            f"{role}: the column {name!r} has {values.nunique()} different values, and the split "
            f"needs {least}."
        )
    return values


def thirds(target: pd.Series, groups: pd.Series, whole_groups: bool) -> Array:
    """0, 1 or 2 for each training row. `whole_groups` says that the user named the groups."""
    numbered = pd.Series(groups.factorize()[0], groups.index)
    if not whole_groups:
        return _stratified(target, numbered, np.arange(3))
    parts = np.zeros(len(target), int)
    splitter = GroupKFold(3, shuffle=True, random_state=0)
    for part, (_, rows) in enumerate(splitter.split(target, groups=numbered)):
        parts[rows] = part
    return parts


def all_training_rows(frame: pd.DataFrame) -> RowSplit:
    return RowSplit(pd.Series(TRAIN, frame.index), duplicate_groups(frame), 0, copies_together=True)


def _deal(
    frame: pd.DataFrame, roles: Roles, groups: pd.Series, held: list[int], seed: int | None
) -> Array:
    target = frame[roles.target]
    if roles.time:
        times = _split_column(frame, roles.time, "time", 1 + len(held))
        return _by_time(times.groupby(groups).transform("min"), held, seed)
    if roles.group and seed is None:
        return _by_group(target, groups, held)
    if roles.group:
        return _by_random_groups(target, groups, held, seed or 0)
    return _stratified(target, groups, _CYCLE if TEST in held else _CYCLE_WITHOUT_TEST, seed or 0)


def _with_training_rows(split: RowSplit, frame: pd.DataFrame) -> RowSplit:
    """The rows of `frame` that the split lacks train, so that they cannot flatter its scores."""
    own_groups = split.groups.max() + 1 + duplicate_groups(frame)
    groups = split.groups.reindex(frame.index).fillna(own_groups).astype(int)
    return replace(split, part=split.part.reindex(frame.index, fill_value=TRAIN), groups=groups)


def split_rows(
    frame: pd.DataFrame, roles: Roles, with_test: bool, seed: int | None = None
) -> RowSplit:
    """Split 3 : 1 : 1, or 3 : 1 if the test rows come from elsewhere.

    Without a `seed`, this is the table's fixed split.
    """
    blanks = [is_blank(frame[name]) for name in roles.found]
    if blanks and (unplaced := np.any(blanks, axis=0)).any():
        return _with_training_rows(split_rows(frame[~unplaced], roles, with_test, seed), frame)
    target, copy = frame[roles.target], duplicate_groups(frame)
    together = not repeats_by_chance(frame.drop(columns=roles.target), target)
    groups = copy if together else pd.Series(range(len(frame)), frame.index)
    if groups.nunique() < MIN_ROWS:
        raise TooFewRowsError(
            f"Too few rows: {groups.nunique()} distinct ones have a target, and {MIN_ROWS} are "
            "needed."
        )
    held = [VALIDATION, TEST] if with_test else [VALIDATION]
    if roles.group:
        labels = _split_column(frame, roles.group, "group", 2 + len(held))
        groups = pd.Series(labels.factorize()[0], frame.index)
    # A seed whose split cannot be scored draws again, with numbers that no other seed has.
    for draw in [None] if seed is None else range(seed, seed + (_MOST_DEALS << 32), 1 << 32):
        parts = _deal(frame, roles, groups, held, draw)
        if _varies_in_each_part(target, parts, held):
            copies = int(copy.duplicated().sum())
            return RowSplit(pd.Series(parts, frame.index), groups, copies, together)
    column = roles.time or roles.group
    cause = f"the split by {column!r}" if column else "the split"
    raise TooFewRowsError(
        f"Too few rows differ in {target.name!r}: {cause} would leave a part with one value or "
        "none."
    )
