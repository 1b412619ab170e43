"""One form for the answers of any model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from trainables.data.arrays import Array

Predictor = Callable[[Array], Array]
"""A predictor maps inputs to a column of targets, or to a probability for each class."""

MOST_CLASSES_FOR_TREES = 100
"""The time and memory that trees take grow with the number of classes."""


def predictor(model: Any, outputs: int) -> Predictor:
    """Wrap a fitted scikit-learn model, which may not have met every class."""

    def predict(x: Array) -> Array:
        if not hasattr(model, "classes_"):
            return np.asarray(model.predict(x))[:, None]
        probabilities = np.zeros((len(x), outputs))
        probabilities[:, model.classes_] = model.predict_proba(x)
        return probabilities

    return predict
