"""How a table trains, unless a config says otherwise. The values were chosen on validation rows."""

import math

import numpy as np

from trainables.data.arrays import Dataset, Split
from trainables.data.batches import batches_per_epoch
from trainables.optimizers.catalogue import optimizer_named
from trainables.quantities import rounded
from trainables.settings import Json, Training

_OPTIMIZER = "muon"
_MOST_STEPS, _MOST_EPOCHS, _LEAST_EPOCHS = 48_000, 1000, 10
_STEPS_OF_PATIENCE, _MIN_GAIN, _AVERAGE = 300, 0.01, 0.98

_ADAMS_RATE = 0.01
_RATES_UNTIL_STALLED = {"muon": 0.02, "soap": 0.02}
"""These are lower than their peaks under a cosine, as they last longer."""
_DECAYS = {"muon": 1000, "soap": 500, "adamw": 250}
"""The weight decay times the training rows. Like a prior, it counts for less with more rows."""
_LEAST_ROWS = 2000
"""With fewer, the decay rises no further."""
_ROWS_A_DEVIATION = 500
"""A decay bounds the weights, and so the outputs. A target far from the mean needs less of it."""


def _rows_for_decay(train: Split) -> float:
    farthest = 0.0 if train.has_classes else float(np.abs(train.y).max())
    return max(len(train), _LEAST_ROWS, _ROWS_A_DEVIATION * farthest)


def _rates(name: str, train: Split) -> Json:
    """An optimiser with no defaults of its own has AdamW's."""
    decays = {key: rounded(decay / _rows_for_decay(train)) for key, decay in _DECAYS.items()}
    rates = {"lr": _ADAMS_RATE, "weight_decay": decays["adamw"], **optimizer_named(name).defaults}
    return rates | {"weight_decay": decays.get(name, rates["weight_decay"])}


def _batch_size(rows: int) -> int:
    return 128 if rows <= 2000 else 256 if rows <= 20_000 else 512


def _fixed_length(rows: int, given: Json) -> Json:
    """A cosine needs no average, which would lag behind a short run. Few epochs need many steps."""
    epochs = given.get("max_epochs", _MOST_EPOCHS)
    batch_size = _batch_size(rows) // (2 if rows <= 20_000 else 1)
    return {"batch_size": batch_size, "max_epochs": epochs, "patience": epochs}


def _until_stalled(rows: int, name: str, given: Json) -> Json:
    batch_size = given.get("batch_size", _batch_size(rows))
    steps = batches_per_epoch(rows, batch_size)
    rate = {"lr": _RATES_UNTIL_STALLED[name]} if name in _RATES_UNTIL_STALLED else {}
    return rate | {
        "batch_size": batch_size,
        "schedule": "inverse_root",
        "average": _AVERAGE,
        "max_epochs": min(max(_MOST_STEPS // steps, _LEAST_EPOCHS), _MOST_EPOCHS),
        "patience": math.ceil(_STEPS_OF_PATIENCE / steps),
        "min_gain": 0.0 if "patience" in given else _MIN_GAIN,
    }


def table_training(data: Dataset, given: Json, by_flops: bool = False) -> Training:
    """The settings that are `given`, and defaults that suit them and these rows."""
    rows, name = len(data.train), given.get("optimizer", _OPTIMIZER)
    is_fixed = by_flops or "max_epochs" in given or optimizer_named(name).needs_all_rows
    length = _fixed_length(rows, given) if is_fixed else _until_stalled(rows, name, given)
    others = {
        "optimizer": name,
        "checkpoint": "loss",
        "train_rows": rows + len(data.val),
        "test_rows": len(data.test),
    }
    return Training(**_rates(name, data.train) | length | others | given)
