"""An ensemble of teachers, weighted by how well they predict training rows they did not see."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, islice

import numpy as np
from scipy.optimize import nnls
from sklearn.model_selection import GroupKFold

from depthsep.fitting.training.targets import as_targets
from depthsep.fitting.training.teachers import FoldRows, teacher_kinds
from trainables.data.arrays import Array, Fold, Split
from trainables.models.predictors import Predictor

_FOLDS = 4
_LEAST_RELATIVE_WEIGHT = 0.05
_LEAST_ROWS_TO_DROP_A_KIND = 200
_MOST_ROWS = 60_000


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


def fold_count(rows: int, thorough: bool) -> int:
    """The teachers of a larger table are trained on fewer of the folds."""
    if rows > (10_000 if thorough else 1000):
        return 1
    return 2 if rows > 2000 else _FOLDS


def _fold_rows(train: Split, groups: Array, outputs: int, seed: int) -> Iterator[FoldRows]:
    if len(np.unique(groups)) < _FOLDS:
        groups = np.arange(len(train))
    splitter = GroupKFold(_FOLDS, shuffle=True, random_state=seed)
    for kept, held in splitter.split(groups, groups=groups):
        if np.ptp(train.y[kept]) > 0:
            yield FoldRows(train[kept], train[held], outputs, seed + int(held[0]))


def _weights(guesses: list[Array], truths: list[Array]) -> Array:
    """The blend with the least squared error. Each fold's guesses have a column for each kind."""
    weights: Array = nnls(np.vstack(guesses), np.concatenate(truths))[0]
    if not weights.any():
        weights[:] = 1
    weights[weights < _LEAST_RELATIVE_WEIGHT * weights.max()] = 0
    return np.asarray(weights / weights.sum())


def _train_folds(fold_rows: list[FoldRows], thorough: bool) -> Ensemble:
    kinds, held_rows = teacher_kinds(fold_rows[0].outputs, thorough), 0
    folds, guesses, truths = list[list[Predictor]](), list[Array](), list[Array]()
    for fold in fold_rows:
        if thorough and held_rows >= _LEAST_ROWS_TO_DROP_A_KIND:
            useful = _weights(guesses, truths) > 0
            kinds = list(compress(kinds, useful))
            folds = [list(compress(teachers, useful)) for teachers in folds]
            guesses = [each[:, useful] for each in guesses]
        folds.append([learn(fold) for learn in kinds])
        # Least squares weighs each row by the square of its factor.
        factors = 1 if fold.held.weights is None else np.sqrt(fold.held.weights)[:, None]
        answers = [factors * predict(fold.held.x) for predict in folds[-1]]
        guesses.append(np.column_stack([each.ravel() for each in answers]))
        truths.append((factors * as_targets(fold.held, fold.outputs)).ravel())
        held_rows += len(fold.held)
    return Ensemble(folds, _weights(guesses, truths))


def train_ensemble(fold: Fold, thorough: bool, seed: int) -> Ensemble:
    """Train and weight the teachers. Duplicates stay in one part, so memorising fails."""
    rows = np.random.default_rng(seed).permutation(len(fold.train))[:_MOST_ROWS]
    every = _fold_rows(fold.train[rows], fold.groups[rows], fold.outputs, seed)
    fold_rows = list(islice(every, fold_count(len(rows), thorough)))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # ConvergenceWarning
        return _train_folds(fold_rows, thorough)
