"""The rows that a small network learns from: real ones, and made-up ones that teachers label."""

import numpy as np

from trainables.data import Array, Fold, Split
from trainables.settings import Lessons
from trainables.teaching.predictors import as_targets
from trainables.teaching.synthetic import synthetic_rows
from trainables.teaching.teachers import train_panel

_MOST_KEPT = 5
_taught: dict[tuple[object, ...], tuple[Array, Array]] = {}
"""Teachers cost more than a student, so the runs of one fold share their work."""


def _teach(fold: Fold, lessons: Lessons, seed: int) -> tuple[Array, Array]:
    """Only the fold's training rows go in."""
    panel = train_panel(fold.train, fold.groups, fold.outputs, lessons.thorough, seed)
    random = np.random.default_rng([seed, 3])
    x = synthetic_rows(fold.train.x, fold.columns, lessons.synthetic_rows, random)
    return x, panel.label(x)


def lesson_rows(fold: Fold, digest: str, lessons: Lessons, seed: int) -> Split:
    """`digest` names the fold."""
    order = np.random.default_rng([seed, 4]).permutation(len(fold.train))
    real = fold.train[np.resize(order, lessons.real_rows)]
    if not lessons.synthetic_rows:
        return real
    key = digest, lessons.synthetic_rows, lessons.thorough, seed
    if key not in _taught:
        if len(_taught) == _MOST_KEPT:
            del _taught[next(iter(_taught))]
        _taught[key] = _teach(fold, lessons, seed)
    x, y = _taught[key]
    y = np.vstack([y, as_targets(real, fold.outputs)])
    return Split(np.vstack([x, real.x]), y if fold.classes else y[:, 0].copy())
