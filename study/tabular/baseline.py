"""The linear model that a network has to beat."""

import warnings

from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from trainables.data import Dataset

_PENALTIES = (100.0, 10.0, 1.0, 0.1, 0.001)


def linear_scores(data: Dataset) -> tuple[float, float]:
    """Validation and test score of ridge or logistic regression, tuned on validation."""
    train, val = data.train, data.val
    x = train.x.astype(float)
    models = [
        LogisticRegression(C=1 / penalty, max_iter=300) if train.has_classes else Ridge(penalty)
        for penalty in _PENALTIES
    ]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        best = max((model.fit(x, train.y) for model in models), key=lambda m: m.score(val.x, val.y))
    return float(best.score(val.x, val.y)), float(best.score(data.test.x, data.test.y))
