"""Scoring a network or a baseline: on validation rows to choose, and on test rows to report."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from analysis.store.files import Json
from depthsep.fitting.choosing import choose_thresholds
from depthsep.fitting.folds import Folds
from depthsep.fitting.held_out import HeldOut, positive_class, truth_of
from depthsep.fitting.metrics import Metric, Predictions
from depthsep.fitting.row_intervals import Estimate, estimate
from depthsep.fitting.saved_model import in_own_units
from trainables.data.arrays import Array
from trainables.data.tabular.encoder import Encoder
from trainables.data.tabular.prepare import TypedRows
from trainables.models.predictors import Predictor

_THRESHOLDS = [0.001, 0.002, 0.005, *(percent / 100 for percent in range(1, 100))]


@dataclass
class Evaluation:
    facts: Json = field(default_factory=lambda: {"thresholds": None})
    """What model.json says of the model."""
    validation: Estimate | None = None
    """This is None where a table is too small to have validation rows."""
    by_threshold: Json | None = None
    """For two classes: the precision and recall that each threshold gives on validation."""
    errors: Json | None = None
    """What the report draws of the test rows."""


def class_counts(rows: TypedRows, encoder: Encoder, weighted: bool = True) -> Array:
    """The weight of each class in all but the test rows. It is empty for a quantity."""
    if encoder.classes is None:
        return np.zeros(0)
    known = pd.concat([rows.train, rows.val])
    weights = rows.weights(known) if weighted else None
    return np.bincount(truth_of(known, encoder), weights, len(encoder.classes))


def _by_threshold(rows: Predictions) -> Json:
    is_positive, points = rows.truth == rows.positive, []
    for threshold in _THRESHOLDS:
        flagged = rows.answers[:, rows.positive] >= threshold
        if flagged.any() and is_positive.any():
            found = rows.mean(flagged & is_positive)
            points.append([threshold, found / rows.mean(flagged), found / rows.mean(is_positive)])
    return {"positive": rows.positive, "points": np.round(points, 4).tolist()}


class Scorer:
    def __init__(self, folds: Folds, rows: TypedRows, metric: Metric) -> None:
        self.folds, self.rows, self.metric, self.encoder = folds, rows, metric, folds.refit.encoder
        about = folds.test_groups, rows.weights(rows.test), class_counts(rows, self.encoder)
        positive = positive_class(class_counts(rows, self.encoder, weighted=False))
        self.held_out = HeldOut(rows.test, self.encoder, metric, *about, positive)

    def _predictions(self, rows: pd.DataFrame, answers: Array) -> Predictions:
        truth = truth_of(rows, self.encoder)
        return Predictions.of(truth, answers, self.rows.weights(rows), self.held_out.positive)

    def _validate(self, models: Sequence[Predictor]) -> Evaluation:
        folds, metric, data = self.folds.validated, self.metric, self.folds.refit.data
        rows = pd.concat(fold.val_rows for fold in folds)
        answers = [
            in_own_units(model(fold.data.val.x), fold.encoder)
            for model, fold in zip(models[:-1], folds, strict=True)
        ]
        unseen, thresholds = self._predictions(rows, np.concatenate(answers)), None
        if metric.for_classes:
            as_trained = np.bincount(data.train.y, data.train.weights, data.classes)
            thresholds = choose_thresholds(unseen, as_trained, metric)
        # The worse score counts. The refitted model trained on these rows, so it is the worse only
        # if its training failed.
        refitted = in_own_units(models[-1](data.train.x[self.folds.val_positions]), self.encoder)
        both = [p.with_thresholds(thresholds) for p in (unseen, self._predictions(rows, refitted))]
        worse = max(both, key=lambda each: metric.error(metric.score(each)))
        validation = estimate(metric, worse, self.folds.val_groups, len(folds))
        facts = validation.facts("val") | {"thresholds": thresholds}
        return Evaluation(facts, validation, _by_threshold(unseen) if data.classes == 2 else None)

    def evaluate(self, models: Sequence[Predictor]) -> Evaluation:
        """Score the models of each fold, and last the one refitted on all but the test rows."""
        found = self._validate(models) if self.folds.validated else Evaluation()
        if not self.rows.test.empty:
            answers = in_own_units(models[-1](self.folds.refit.data.test.x), self.encoder)
            test = self._predictions(self.rows.test, answers)
            test = test.with_thresholds(found.facts["thresholds"])
            found.facts |= self.held_out.facts(test)
            found.errors = self.held_out.plot_data(test)
        return found
