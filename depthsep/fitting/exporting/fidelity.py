"""Comparing floats or int8 with `predict`, and refusing a precision that cannot hold the data.

A difference is a share of the target's standard deviation, so its square is about the R² that is
lost. For classes, it is that of the probabilities.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from depthsep.fitting.exporting.floats import in_floats
from depthsep.fitting.exporting.trial_rows import trial_rows
from depthsep.fitting.int8.model import in_int8
from depthsep.fitting.saved_model import SavedModel
from trainables.data.arrays import Array
from trainables.data.tabular.encoder import DAY, Encoder, as_seconds
from trainables.data.tabular.names import listed
from trainables.errors import InputError
from trainables.words import number

_MOST = 0.02
"""The root-mean-square difference that the rounding of values may make."""
_MOST_WITH_INT8_WEIGHTS = 0.1
_MOST_IN_ONE_ROW = 0.1
"""In standard deviations: how far int8 may move a new row's answer by rounding its values."""
_LEAST_SPREAD_OF_CLASSES = 0.1
_FEW_ROWS = 0.02
_TILE = 20_000
_COLUMN_FAULTS = {
    "float": "its values need more digits or more powers of ten than a 32-bit float has",
    "int8": "its values need more digits than a 32-bit integer, or its 16-bit input, has",
}


@dataclass(frozen=True)
class _Comparison:
    """For each row, how far a precision's answer lies from that of `predict`."""

    of_inputs: Array
    """What the rounding of numbers and dates alone does."""
    of_all: Array
    blame: pd.DataFrame
    """How far each column's rounding moves the first layer."""
    spread: float
    """The standard deviation against which a difference is measured."""


def _spread(exact: Array, encoder: Encoder) -> float:
    """Made-up rows may give a wider range of answers than real ones do."""
    if encoder.classes is None:
        return max(1.0, float(exact.std()))
    shares = exact.mean(axis=0)
    return max(_LEAST_SPREAD_OF_CLASSES, float(np.sqrt(shares @ (1 - shares))))


def _sizes(differences: Array) -> Array:
    return np.asarray(np.nan_to_num(np.linalg.norm(differences, axis=1), nan=np.inf, posinf=np.inf))


def _rms(sizes: Array) -> float:
    return float(np.sqrt(np.square(sizes).mean()))


@np.errstate(all="ignore")
def _compare(model: SavedModel, precision: str, rows: pd.DataFrame) -> _Comparison:
    encoder = model.encoder
    inputs, found = (in_int8 if precision == "int8" else in_floats)(model, rows)
    if encoder.classes is None:
        found = (found.astype(float)[:, None] - encoder.target_mean) / encoder.target_scale
    x, columns = encoder.encode(rows), np.array(encoder.input_columns)
    is_label = np.isin(columns, list(encoder.known_categories))  # lookups count as weights
    rounded, exact = np.where(is_label, x, inputs), model.answers(x)
    moved = (rounded - x) * np.linalg.norm(model.layers[0][0], axis=0)
    blame = {name: _sizes(moved[:, columns == name]) for name in encoder.features}
    return _Comparison(
        _sizes(model.answers(rounded) - exact),
        _sizes(found - exact),
        pd.DataFrame(blame),
        _spread(exact, encoder),
    )


def _without_stray_midnights(rows: pd.DataFrame, encoder: Encoder) -> pd.DataFrame:
    """A float rounds a day's last minute into the next day. That matters only if it is common."""
    moves = np.zeros(len(rows), bool)
    for name in encoder.dates:
        seconds = np.nan_to_num(as_seconds(rows[name]))
        moves |= seconds.astype(np.float32).astype(float) // DAY != seconds // DAY
    return rows[~moves] if moves.sum() <= max(1, _FEW_ROWS * len(rows)) else rows


def _differing(difference: float, encoder: Encoder) -> str:
    if not difference < 1000:
        return "are nothing like those of predict"
    spread = "the probabilities' spread" if encoder.classes else "the target's standard deviation"
    amount = f"{number(100 * difference)}%" if difference >= 1e-4 else "under 0.01%"
    return f"differ from those of predict by {amount} of {spread}"


def _column_fault(blame: pd.DataFrame, precision: str) -> str:
    sizes = blame.apply(_rms).sort_values(ascending=False)
    names = [repr(name) for name, size in sizes.items() if size >= sizes.iloc[0] / 3]
    which = f"the column {names[0]}" if len(names) == 1 else f"each of the columns {listed(names)}"
    return f"{precision} cannot hold {which}: {_COLUMN_FAULTS[precision]}"


def check_precision(model: SavedModel, precision: str) -> str:
    """Say how closely the precision follows `predict`. Raise an `InputError` if it does not."""
    encoder, (rows, description) = model.encoder, trial_rows(model)
    if precision == "float":
        rows = _without_stray_midnights(rows, encoder)
    found = _compare(model, precision, rows)
    difference = _rms(found.of_all) / found.spread
    finding = f"On {description} its answers {_differing(difference, encoder)}."
    if _rms(found.of_inputs) / found.spread > _MOST:
        fault = _column_fault(found.blame, precision)
        remedy = ", or fit again on that column's logarithm, or its distance from a usual value"
    elif difference <= (_MOST_WITH_INT8_WEIGHTS if precision == "int8" else _MOST):
        return finding
    elif precision == "int8":
        fault, remedy = "8 bits are too few for this network's weights", ""
    else:
        fault = f"float cannot hold the target {encoder.target!r}, or the sums that give it"
        remedy = ", or fit again on the target in another unit, or its distance from a usual value"
    raise InputError(f"--precision: {fault}. {finding} Use --precision double{remedy}.")


def holds_in_floats(model: SavedModel) -> bool:
    try:
        check_precision(model, "float")
    except InputError:
        return False
    return True


def check_int8_rows(model: SavedModel, rows: pd.DataFrame) -> None:
    """Refuse new rows if int8 cannot hold one. Their index gives their lines."""
    for top in range(0, len(rows), _TILE):
        found = _compare(model, "int8", rows.iloc[top : top + _TILE])
        is_wrong = found.of_inputs > _MOST_IN_ONE_ROW
        if is_wrong.any():
            row = int(is_wrong.argmax())
            raise InputError(
                f"--precision: int8 cannot hold the value of {found.blame.iloc[row].idxmax()!r} "
                f"on line {rows.index[top + row]}. Use --precision double, or leave that row out."
            )
