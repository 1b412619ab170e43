"""One stratified split of a table into training, validation and test rows."""

import math

import numpy as np
import pandas as pd

from analysis.errors import InputError

MIN_ROWS = 30
_MOST_LEVELS = 25
TRAIN, VALIDATION, TEST = 0, 1, 2
_CYCLE = np.array([TRAIN, TEST, TRAIN, VALIDATION, TRAIN])


def copies(values: pd.DataFrame) -> pd.Series:
    """The same number for rows that are equal, counted in order of first appearance."""
    hashes = pd.util.hash_pandas_object(values, index=False)
    return pd.Series(hashes.factorize()[0], values.index)


def repeats_by_chance(features: pd.DataFrame) -> bool:
    """With few possible inputs, equal rows are separate observations rather than copies."""
    counts = features.nunique(dropna=False)
    few = sum(map(math.log, counts)) <= math.log(10 * len(features))
    return few and counts.max() <= _MOST_LEVELS


def assign(target: pd.Series, groups: pd.Series) -> pd.Series:
    """Deal the groups out 3 : 1 : 1 within each class, or each tenth of a numeric target."""
    firsts = target[~groups.duplicated()]
    if len(firsts) < MIN_ROWS:
        raise InputError(
            f"Too few rows: {len(firsts)} distinct ones have a target, and {MIN_ROWS} are needed."
        )
    numeric = pd.api.types.is_float_dtype(target)
    strata = firsts.rank(method="first") * 10 // (len(firsts) + 1) if numeric else firsts
    codes = strata.factorize(sort=True)[0]
    order = np.lexsort((np.random.default_rng(0).permutation(len(codes)), codes))
    parts = np.empty(len(codes), int)
    parts[order] = _CYCLE[np.arange(len(codes)) % len(_CYCLE)]
    untrained = ~np.isin(codes, codes[parts == TRAIN])  # a class too rare to have been dealt one
    parts[untrained] = TRAIN
    return groups.map(pd.Series(parts, groups[firsts.index].to_numpy()))
