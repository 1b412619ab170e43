"""Gradient boosting at scikit-learn's defaults, which gives a network's score a scale."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn import ensemble

from trainables.data.arrays import Dataset
from trainables.data.scores import score
from trainables.data.tasks.sources import Sources
from trainables.models.predictors import Predictor, predictor
from trainables.results import BoostingResult
from trainables.specs import BoostingSpec


def default_boosting(data: Dataset) -> Predictor:
    """Learn from the training rows."""
    model = ensemble.HistGradientBoostingRegressor(random_state=0)
    if data.train.has_classes:
        # On a large table it sets rows of every class aside, which a class of one row has not.
        lone_row = 1 in np.bincount(data.train.y)
        model = ensemble.HistGradientBoostingClassifier(
            early_stopping=False if lone_row else "auto", random_state=0
        )
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of many classes
        return predictor(model.fit(data.train.x, data.train.y, data.train.weights), data.outputs)


def run_boosting(specs: Sequence[BoostingSpec], sources: Sources) -> list[BoostingResult]:
    (spec,) = specs
    data = sources[spec.task.digest or ""]
    assert isinstance(data, Dataset)
    predict = default_boosting(data)
    val, test = (score(predict(split.x), split) for split in (data.val, data.test))
    return [BoostingResult(status="ok", metric=data.metric, val_score=val, test_score=test)]
