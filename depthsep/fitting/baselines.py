"""What a network is judged against. Each baseline learns from the same rows as the network."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn import linear_model
from threadpoolctl import threadpool_limits

from depthsep.fitting.training.targets import as_targets, squared_error
from trainables.data.arrays import Fold
from trainables.models.predictors import MOST_CLASSES_FOR_TREES, Predictor, predictor
from trainables.runs.boosting import default_boosting

_PENALTIES = (100.0, 10.0, 1.0, 0.1, 0.001)
_MOST_LINEAR_ROWS = 100_000
_ROWS_FOR_ONE_THREAD = 20_000


def _constant(fold: Fold) -> Predictor:
    mean = np.average(as_targets(fold.train, fold.outputs).astype(float), 0, fold.train.weights)
    return lambda x: np.tile(mean, (len(x), 1))


def _linear(fold: Fold, penalty: float) -> Predictor:
    model = linear_model.Ridge(penalty)
    if fold.classes:
        model = linear_model.LogisticRegression(C=1 / penalty, max_iter=300)
    train = fold.train[:: 1 + len(fold.train) // _MOST_LINEAR_ROWS]
    return predictor(model.fit(train.x.astype(float), train.y, train.weights), fold.outputs)


def _tuned_linear(validated: Sequence[Fold], refit: Fold) -> list[Predictor]:
    models = {penalty: [_linear(fold, penalty) for fold in validated] for penalty in _PENALTIES}

    def error(penalty: float) -> float:
        pairs = zip(models[penalty], validated, strict=True)
        return sum(squared_error(predict, fold.val, fold.outputs) for predict, fold in pairs)

    penalty = min(_PENALTIES, key=error)
    return [*models[penalty], _linear(refit, penalty)]


def baselines(validated: Sequence[Fold], refit: Fold) -> dict[str, list[Predictor]]:
    """Train each baseline on every fold, and last on the rows of `refit`."""
    folds = [*validated, refit]
    threads = 1 if len(refit.train) < _ROWS_FOR_ONE_THREAD else None
    with threadpool_limits(threads), warnings.catch_warnings(action="ignore", category=UserWarning):
        found = {}
        if refit.classes <= MOST_CLASSES_FOR_TREES:
            found["boosting"] = [default_boosting(fold) for fold in folds]
        found["linear"] = _tuned_linear(validated, refit)
        found["constant"] = [_constant(fold) for fold in folds]
    return found
