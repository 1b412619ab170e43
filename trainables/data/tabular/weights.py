"""A column that says how much each row counts."""

import numpy as np
import pandas as pd

from trainables.data.tabular.arrow_column import Column
from trainables.data.tabular.values import Notation
from trainables.errors import InputError
from trainables.words import counted


def read_weights(cells: pd.Series, notation: Notation, warnings: list[str]) -> pd.Series:
    """Return the weights of the rows that count at all."""
    column = Column.of(cells)
    weights = column.series(notation.numbers(column)[0])
    wrong = cells[~(np.isfinite(weights) & (weights >= 0))]
    if len(wrong):
        raise InputError(
            f"weight: line {wrong.index[0]} has {wrong.tolist()[0]!r} as its {cells.name!r}. "
            "Each row needs a number of 0 or more."
        )
    if not weights.any():
        raise InputError(f"weight: every weight in the column {cells.name!r} is zero.")
    if zeros := int((weights == 0).sum()):
        warnings.append(f"Left out {counted(zeros, 'row')} whose weight is 0.")
    return weights[weights > 0]
