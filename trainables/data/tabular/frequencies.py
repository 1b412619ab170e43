"""A table of frequencies: a row for each combination of a few values, weighted by its count.

Split by rows, its test would get the very outcomes that training lacks. So the split deals out the
observations that the rows stand for.
"""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from trainables.data.tabular.splitting import MOST_LEVELS, repeats_by_chance
from trainables.data.tabular.typed_table import TypedTable

_MOST_ROWS = 50_000
_LEAST_EXPECTED_COPIES = 3


def _is_aggregated(cells: pd.DataFrame) -> bool:
    """Whether no row repeats, though single observations of so few values would."""
    levels = cells.nunique(dropna=False)
    combinations, pairs = math.prod(map(int, levels)), len(cells) ** 2 / 2
    crowded = len(cells) == combinations or pairs >= _LEAST_EXPECTED_COPIES * combinations
    return crowded and not cells.duplicated().any()


def counts_dealt_out(typed: TypedTable) -> TypedTable | None:
    """The table with a row for each observation, or for each bundle of them if they are many."""
    roles, frame, features = typed.roles, typed.frame, typed.features
    if typed.weights is None or roles.group or roles.time:
        return None
    few_outcomes = frame[roles.target].nunique() <= MOST_LEVELS
    if not (few_outcomes and _is_aggregated(frame[[*features, roles.target]])):
        return None
    counts = typed.weights.to_numpy()
    counts = counts if (counts % 1 == 0).all() else counts / counts.min()
    bundles = np.ceil((counts * min(1, _MOST_ROWS / counts.sum())).round(6)).clip(1).astype(int)
    rows = frame.iloc[np.repeat(np.arange(len(frame)), bundles)].reset_index(drop=True)
    if len(rows) == len(frame) or not repeats_by_chance(rows[features], rows[roles.target]):
        return None
    return replace(typed, frame=rows, weights=pd.Series(np.repeat(counts / bundles, bundles)))
