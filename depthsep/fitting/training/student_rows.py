"""The rows that a small network learns from: real ones, and made-up ones that teachers label."""

import numpy as np

from depthsep.fitting.training.ensemble import train_ensemble
from depthsep.fitting.training.spec import Distillation
from depthsep.fitting.training.synthetic import synthetic_rows
from depthsep.fitting.training.targets import as_targets
from trainables.data.arrays import Fold, Split

_MOST_KEPT = 5
_labelled: dict[tuple[object, ...], Split] = {}
"""Teachers cost more than a student, so the runs of one fold share their work."""


def _label_rows(fold: Fold, distillation: Distillation, seed: int) -> Split:
    """Make up rows, and label them with teachers that have seen the training rows alone."""
    ensemble = train_ensemble(fold, distillation.thorough, seed)
    random = np.random.default_rng([seed, 3])
    x, origins = synthetic_rows(fold.train.x, fold.columns, distillation.synthetic_rows, random)
    weights = fold.train.weights
    return Split(x, ensemble.label(x), None if weights is None else weights[origins])


def student_rows(fold: Fold, digest: str, distillation: Distillation, seed: int) -> Split:
    """`digest` names the fold."""
    order = np.random.default_rng([seed, 4]).permutation(len(fold.train))
    real = fold.train[np.resize(order, distillation.real_rows)]
    if not distillation.synthetic_rows:
        return real
    key = digest, distillation.synthetic_rows, distillation.thorough, seed
    if key not in _labelled:
        if len(_labelled) == _MOST_KEPT:
            del _labelled[next(iter(_labelled))]
        _labelled[key] = _label_rows(fold, distillation, seed)
    made_up = _labelled[key]
    y = np.vstack([made_up.y, as_targets(real, fold.outputs)])
    weights = None
    if made_up.weights is not None and real.weights is not None:
        weights = np.hstack([made_up.weights, real.weights])
    return Split(np.vstack([made_up.x, real.x]), y if fold.classes else y[:, 0].copy(), weights)
