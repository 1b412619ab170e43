"""A ensemble of teachers, weighted by how well they predict training rows that they did not see."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.optimize import nnls
from sklearn.model_selection import GroupKFold

from trainables.data.arrays import Array, Split
from trainables.distillation.predictors import Predictor, as_targets
from trainables.distillation.teachers import Problem, teacher_kinds

_PARTS = 4
_LEAST_WEIGHT = 0.05
_MOST_ROWS = 60_000
_ROWS_FOR_ALL_PARTS = {True: 10_000, False: 1000}
"""Past this many rows, thorough or not, one part is enough to weigh the teachers on."""


@dataclass(frozen=True)
class Ensemble:
    folds: list[list[Predictor]]
    """Each fold has a teacher of every kind, and has left out another part of the rows."""
    weights: Array
    """The weight of each kind of teacher."""

    def label(self, x: Array) -> Array:
        """Each fold labels some rows. That is cheaper than a vote, and the student averages."""
        parts = []
        for teachers, rows in zip(self.folds, np.array_split(x, len(self.folds)), strict=True):
            voters = [pair for pair in zip(self.weights, teachers, strict=True) if pair[0]]
            parts.append(sum(weight * predict(rows) for weight, predict in voters))
        return np.vstack(parts, dtype=np.float32)


def _problems(train: Split, groups: Array, outputs: int, seed: int) -> Iterator[Problem]:
    if len(np.unique(groups)) < _PARTS:
        groups = np.arange(len(train))
    splitter = GroupKFold(_PARTS, shuffle=True, random_state=seed)
    for kept, held in splitter.split(groups, groups=groups):
        if np.ptp(train.y[kept]) > 0:
            yield Problem(train[kept], train[held], outputs, seed + int(held[0]))


def _weights(folds: list[list[Predictor]], problems: list[Problem]) -> Array:
    """The blend with the least squared error on the rows that each fold left out."""
    guesses = [
        np.column_stack([predict(problem.held.x).ravel() for predict in teachers])
        for teachers, problem in zip(folds, problems, strict=True)
    ]
    truth = [as_targets(problem.held, problem.outputs).ravel() for problem in problems]
    weights: Array = nnls(np.vstack(guesses), np.concatenate(truth))[0]
    if not weights.any():
        weights[:] = 1
    weights[weights < _LEAST_WEIGHT * weights.max()] = 0
    return np.asarray(weights / weights.sum())


def train_ensemble(
    train: Split, groups: Array, outputs: int, thorough: bool, seed: int
) -> Ensemble:
    """`groups` keeps copies of a row together, or else whatever memorises would get the weight."""
    rows = np.random.default_rng(seed).permutation(len(train))[:_MOST_ROWS]
    count = _PARTS if len(rows) <= _ROWS_FOR_ALL_PARTS[thorough] else 1
    problems = list(islice(_problems(train[rows], groups[rows], outputs, seed), count))
    kinds = teacher_kinds(outputs, thorough)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # such as of convergence
        folds = [[learn(problem) for learn in kinds] for problem in problems]
    return Ensemble(folds, _weights(folds, problems))
