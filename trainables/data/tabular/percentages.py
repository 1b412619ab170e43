"""New rows of a column of percentages. A spreadsheet stores as 0.132 what it shows as 13.2%.

Each cell is read by itself. Its neighbours can get the file refused, but never change its value.
"""

import numpy as np
import pandas as pd

from trainables.data.arrays import Array
from trainables.data.tabular.cells import each, is_text, place
from trainables.data.tabular.encoder import Numeric
from trainables.data.tabular.values import FEW_VALUES
from trainables.errors import InputError


def _ambiguous(cells: pd.Series) -> InputError:
    return InputError(
        f"{place(cells)} may be a fraction or a percentage, and the training rows had percent "
        "signs. Write this column with percent signs, as text."
    )


def _fractions(
    cells: pd.Series, values: Array, bare: Array, how: Numeric, in_workbook: bool
) -> Array:
    """Mark the bare numbers that are fractions, in a column that was trained on percentages."""
    assert how.seen
    (low, high), largest = how.seen, max(map(abs, how.seen))
    could_be = bare & (values != 0) & (100 * np.abs(values) <= 2 * largest)
    cannot_be = bare & (values != 0) & ~could_be
    if in_workbook:
        if could_be.any() and cannot_be.any():
            raise _ambiguous(cells[could_be])
        return np.asarray(could_be)
    must_be = (
        could_be & (values < low - (high - low) / 2) & (100 * values >= low - (high - low) / 2)
    )
    unsure = could_be & ~must_be
    # Half of the training rows are too large for a fraction, and none of these many is.
    typical = abs(how.fill) > largest / 50
    if typical and not cannot_be.any() and len(np.unique(values[unsure])) > FEW_VALUES:
        raise _ambiguous(cells[unsure])
    return np.asarray(must_be)


def in_fitted_scale(
    cells: pd.Series, values: Array, how: Numeric, in_workbook: bool, notes: list[str]
) -> Array:
    """The `values` of these cells as fractions or as percentages, whichever the model knows."""
    if how.seen is None or not (how.unit == "%" or (how.unit is None and is_text(cells))):
        return values
    signed = each(cells, lambda cell: cell.endswith("%"))
    if how.unit == "%":
        changed = _fractions(cells, values, ~signed & ~np.isnan(values), how, in_workbook)
        factor, reading = 100.0, "0.1 as 10%"
    else:
        knows_fractions = abs(how.fill) <= 1 and max(map(abs, how.seen)) <= 10
        changed, factor, reading = signed & knows_fractions, 0.01, "10% as 0.1"
    if not changed.any():
        return values
    notes.append(f"Column {cells.name!r}: read {reading}, to match the training rows.")
    return np.where(changed, (values * factor).round(12), values)
