"""One form for the answers of any model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from trainables.data.arrays import Array, Split

Predictor = Callable[[Array], Array]
"""A predictor maps inputs to a column of targets, or to a probability for each class."""

MOST_CLASSES_FOR_TREES = 100
"""The time and memory that trees take grow with the number of classes."""


def as_targets(split: Split, outputs: int) -> Array:
    """The targets in the form that a `Predictor` gives."""
    return np.eye(outputs, dtype=np.float32)[split.y] if split.has_classes else split.y[:, None]


def squared_error(predict: Predictor, split: Split, outputs: int) -> float:
    """The sum over the rows, each by its weight."""
    errors = np.square(predict(split.x) - as_targets(split, outputs))
    return float((errors if split.weights is None else errors * split.weights[:, None]).sum())


def predictor(model: Any, outputs: int) -> Predictor:
    """Wrap a fitted scikit-learn model, which may not have met every class."""

    def predict(x: Array) -> Array:
        if not hasattr(model, "classes_"):
            return np.asarray(model.predict(x))[:, None]
        probabilities = np.zeros((len(x), outputs))
        probabilities[:, model.classes_] = model.predict_proba(x)
        return probabilities

    return predict
