"""What a network's score is judged against."""

import warnings

import numpy as np
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score

from analysis.store.files import Json
from trainables.data import Array, Dataset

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


def class_scores(data: Dataset, logits: Array, classes: list[str]) -> Json:
    """What accuracy hides, on the test rows. AUC is the mean of each class against the rest."""
    truth, guess = data.test.y, logits.argmax(axis=1)
    present, beliefs = np.unique(truth), log_softmax(logits, axis=1)
    areas = [roc_auc_score(truth == c, beliefs[:, c]) for c in present if len(present) > 1]
    return {
        "majority_rate": float(np.mean(truth == np.bincount(data.train.y).argmax())),
        "auc": float(np.mean(areas)) if areas else None,
        "recall": {classes[c]: float(np.mean(guess[truth == c] == c)) for c in present},
    }
