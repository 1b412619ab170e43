"""The kinds of teacher. Each learns from some training rows, and may stop early on the others."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax
from sklearn import ensemble, linear_model

from depthsep.fitting.training.targets import squared_error
from trainables.data.arrays import Array, Split
from trainables.data.batches import batches
from trainables.engines.base import Member
from trainables.engines.tuned import TunedEngine
from trainables.loop import Check, Loop, cosine
from trainables.models.networks import random_network
from trainables.models.predictors import MOST_CLASSES_FOR_TREES, Predictor, predictor
from trainables.optimizers.adamw import AdamW

_MOST_TREES = 300
_WIDTH = 64
_INPUT_PENALTY = 0.03
_MOST_FOREST_ROWS = 10_000


@dataclass(frozen=True)
class FoldRows:
    train: Split
    held: Split
    outputs: int
    seed: int


def _boosting(fold: FoldRows, **settings: float) -> Predictor:
    train, held = fold.train, fold.held
    kind = ensemble.HistGradientBoostingRegressor
    if train.has_classes:
        kind = ensemble.HistGradientBoostingClassifier
        held = held[np.isin(held.y, train.y)]
    # Each round has a tree for each class, so many classes get fewer and larger steps.
    rounds = max(10, _MOST_TREES // (fold.outputs if fold.outputs > 2 else 1))
    model = kind(
        max_iter=rounds,
        learning_rate=min(0.3, max(0.1, 10 / rounds)),
        early_stopping=len(held) > 0,
        random_state=fold.seed,
        **settings,
    )
    watched = (
        {"X_val": held.x, "y_val": held.y, "sample_weight_val": held.weights} if len(held) else {}
    )
    return predictor(model.fit(train.x, train.y, train.weights, **watched), fold.outputs)


deep_boosting = partial(_boosting, min_samples_leaf=15)
gentle_boosting = partial(
    _boosting, min_samples_leaf=5, max_leaf_nodes=12, max_features=0.5, l2_regularization=1
)


def forest(fold: FoldRows) -> Predictor:
    train = fold.train[:_MOST_FOREST_ROWS]
    kind = ensemble.ExtraTreesClassifier if train.has_classes else ensemble.ExtraTreesRegressor
    model = kind(30, max_features=0.5, random_state=fold.seed)
    return predictor(model.fit(train.x, train.y, train.weights), fold.outputs)


def linear(fold: FoldRows) -> Predictor:
    train = fold.train
    model = linear_model.RidgeCV([0.1, 1, 10, 100])
    if train.has_classes:
        model = linear_model.LogisticRegression()
    return predictor(model.fit(train.x, train.y, train.weights), fold.outputs)


class _GroupLasso(Check):
    """Shrinks each input's weights every few steps, and keeps the best of 25 stretches."""

    remembered = ("least",)

    def __init__(self, engine: TunedEngine, rates: Array, error: Callable[[], float]) -> None:
        self._engine, self._rates, self._error, self.least = engine, rates, error, math.inf
        stretches = np.array_split(np.arange(1, len(rates) + 1), min(25, len(rates)))
        pieces = [few for each in stretches for few in np.array_split(each, -(-len(each) // 5))]
        self._shrinks_at = [int(few[-1]) for few in pieces]
        self._scores_at = {int(each[-1]) for each in stretches}

    def due(self, step: int) -> int:
        return self._shrinks_at[bisect_right(self._shrinks_at, step)]

    def look(self, loop: Loop, losses: Array) -> None:
        rates = self._rates[loop.step - len(losses) : loop.step]
        self._engine.shrink_inputs(rates.sum() * _INPUT_PENALTY * math.sqrt(_WIDTH))
        if loop.step in self._scores_at and (error := self._error()) < self.least:
            self.least = error
            self._engine.keep(0)


def network(fold: FoldRows) -> Predictor:
    """Train a network with a penalty on each input's weights, which removes useless columns."""
    train, held = fold.train, fold.held
    start = random_network([train.x.shape[1], *[_WIDTH] * 3, fold.outputs], fold.seed)
    engine = TunedEngine(Member(start, train, AdamW(beta2=0.99), weight_decay=0.05))
    steps = max(min(5 * len(train), 500), min(len(train), 4000))
    stream = batches(len(train), 64 if len(train) < 1500 else 128, fold.seed)

    def predict(x: Array) -> Array:
        (outputs,) = engine.predict([x])
        return np.asarray(softmax(outputs, axis=1)) if train.has_classes else outputs

    shares = (step / steps for step in range(steps))
    rates = np.array([cosine(0.01 * min(1, 30 * done + 0.01), done, 1) for done in shares])
    check = _GroupLasso(engine, rates, partial(squared_error, predict, held, fold.outputs))
    Loop(engine, lambda few: rates[few, None].tolist(), [stream], check, steps).run()
    engine.restore()
    return predict


def teacher_kinds(outputs: int, thorough: bool) -> list[Callable[[FoldRows], Predictor]]:
    if outputs > MOST_CLASSES_FOR_TREES:
        return [network, linear]
    if thorough:
        return [deep_boosting, network, linear, gentle_boosting, forest]
    return [deep_boosting, network, linear]
