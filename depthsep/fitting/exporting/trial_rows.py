"""The rows on which an export's arithmetic is compared with `predict`."""

from contextlib import suppress

import numpy as np
import pandas as pd

from depthsep.fitting.held_out import AS_WRITTEN
from depthsep.fitting.saved_model import SavedModel
from trainables.data.arrays import Array
from trainables.data.tabular.encoder import DAY, Encoder, Numeric, as_seconds
from trainables.data.tabular.new_rows import read_new_rows
from trainables.errors import InputError

_MADE_UP_ROWS, _MOST_ROWS = 1000, 20_000
_LEAST_ROWS = 10


def _made_up_numbers(how: Numeric, random: np.random.Generator) -> Array:
    """Normal as the network sees them, and within the training range."""
    values = how.mean + how.scale * random.normal(size=_MADE_UP_ROWS)
    values = how.squash.undo(values) if how.squash else values
    return np.asarray(values.clip(*how.seen or (-np.inf, np.inf)))


def _made_up(encoder: Encoder) -> pd.DataFrame:
    random = np.random.default_rng(0)
    columns = {name: _made_up_numbers(how, random) for name, how in encoder.numeric.items()}
    for name, date in encoder.dates.items():
        step = 1 if "hour" in date.cycles else DAY
        seconds = _made_up_numbers(date.seconds, random) // step * step
        columns[name] = seconds.astype(np.int64).astype("datetime64[s]")
    for name, known in encoder.known_categories.items():
        columns[name] = random.choice(np.array(known, object), _MADE_UP_ROWS)
    return pd.DataFrame(columns)


def _without_extremes(rows: pd.DataFrame, encoder: Encoder) -> pd.DataFrame:
    """A typo among the test rows says nothing of a precision, and the header reports it."""
    numbers = [(how, rows[name].to_numpy()) for name, how in encoder.numeric.items()]
    numbers += [(date.seconds, as_seconds(rows[name])) for name, date in encoder.dates.items()]
    is_extreme = np.zeros(len(rows), bool)
    for how, values in numbers:
        is_extreme |= how.extreme(values) & ~how.gaps(values)
    return rows[~is_extreme]


def trial_rows(model: SavedModel) -> tuple[pd.DataFrame, str]:
    """Rows, and what to call them. An estimator or a copied model has no held-out ones."""
    if model.folder is not None:
        with suppress(InputError):
            rows = read_new_rows(model.folder / "held_out.csv", AS_WRITTEN, model.encoder).frame
            rows = _without_extremes(rows, model.encoder)
            if len(rows) >= _LEAST_ROWS:
                return rows.sample(min(len(rows), _MOST_ROWS), random_state=0), "the held-out rows"
    return _made_up(model.encoder), "made-up rows within the training range"
