"""An ensemble of teachers, weighted by how well they predict training rows they did not see."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.optimize import nnls
from sklearn.model_selection import GroupKFold

from trainables.data.arrays import Array, Split
from trainables.distillation.predictors import Predictor, as_targets
from trainables.distillation.teachers import FoldRows, teacher_kinds

_FOLDS = 4
_LEAST_RELATIVE_WEIGHT = 0.05
_MOST_ROWS = 60_000
_MOST_ROWS_FOR_ALL_FOLDS = {True: 10_000, False: 1000}
"""Above this many rows only one fold is trained. The key says whether the search is thorough."""


@dataclass(frozen=True)
class Ensemble:
    folds: list[list[Predictor]]
    """Each fold has a teacher of every kind, and holds out different rows."""
    weights: Array
    """The weight of each kind of teacher."""

    def label(self, x: Array) -> Array:
        """Label a slice of `x` with each fold's teachers, which is cheaper than averaging all."""
        chunks = []
        for teachers, rows in zip(self.folds, np.array_split(x, len(self.folds)), strict=True):
            voters = [pair for pair in zip(self.weights, teachers, strict=True) if pair[0]]
            chunks.append(sum(weight * predict(rows) for weight, predict in voters))
        return np.vstack(chunks, dtype=np.float32)


def _fold_rows(train: Split, groups: Array, outputs: int, seed: int) -> Iterator[FoldRows]:
    if len(np.unique(groups)) < _FOLDS:
        groups = np.arange(len(train))
    splitter = GroupKFold(_FOLDS, shuffle=True, random_state=seed)
    for kept, held in splitter.split(groups, groups=groups):
        if np.ptp(train.y[kept]) > 0:
            yield FoldRows(train[kept], train[held], outputs, seed + int(held[0]))


def _weights(folds: list[list[Predictor]], fold_rows: list[FoldRows]) -> Array:
    """The blend with the least squared error on the rows that each fold left out."""
    guesses = [
        np.column_stack([predict(fold.held.x).ravel() for predict in teachers])
        for teachers, fold in zip(folds, fold_rows, strict=True)
    ]
    truth = [as_targets(fold.held, fold.outputs).ravel() for fold in fold_rows]
    weights: Array = nnls(np.vstack(guesses), np.concatenate(truth))[0]
    if not weights.any():
        weights[:] = 1
    weights[weights < _LEAST_RELATIVE_WEIGHT * weights.max()] = 0
    return np.asarray(weights / weights.sum())


def train_ensemble(
    train: Split, groups: Array, outputs: int, thorough: bool, seed: int
) -> Ensemble:
    """Train and weight the teachers. `groups` keeps duplicates in one fold, so memorising fails."""
    rows = np.random.default_rng(seed).permutation(len(train))[:_MOST_ROWS]
    count = _FOLDS if len(rows) <= _MOST_ROWS_FOR_ALL_FOLDS[thorough] else 1
    fold_rows = list(islice(_fold_rows(train[rows], groups[rows], outputs, seed), count))
    kinds = teacher_kinds(outputs, thorough)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # ConvergenceWarning
        folds = [[learn(fold) for learn in kinds] for fold in fold_rows]
    return Ensemble(folds, _weights(folds, fold_rows))
