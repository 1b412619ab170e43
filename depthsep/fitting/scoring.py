"""Scoring a network or a baseline: on validation rows to choose, and on test rows to report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.store.files import Json
from depthsep.fitting.choosing import choose_thresholds, with_thresholds
from depthsep.fitting.folds import Folds
from depthsep.fitting.held_out import HeldOut, positive_class, score_facts, truth_of
from depthsep.fitting.metrics import Metric, Predictions
from depthsep.fitting.row_intervals import Estimate, estimate
from trainables.data.arrays import Array
from trainables.data.tabular.encoder import Encoder
from trainables.data.tabular.prepare import TypedRows
from trainables.models.predictors import Predictor

_THRESHOLDS = [0.001, 0.002, 0.005, *(percent / 100 for percent in range(1, 100))]


@dataclass(frozen=True)
class Evaluation:
    validation: Estimate | None
    """This is None where a table is too small to have validation rows."""
    thresholds: Array | None
    test: Predictions | None
    by_threshold: Json | None = None
    """For two classes: the precision and recall that each threshold gives on validation."""


def _decoded_outputs(predict: Predictor, x: Array, encoder: Encoder) -> Array:
    """Probabilities, or the target in its own units."""
    outputs = predict(x).astype(float)
    return (
        outputs if encoder.classes else outputs[:, 0] * encoder.target_scale + encoder.target_mean
    )


def class_counts(rows: TypedRows, encoder: Encoder, weighted: bool = True) -> Array:
    """The weight of each class in all but the test rows. It is empty for a quantity."""
    if encoder.classes is None:
        return np.zeros(0)
    known = pd.concat([rows.train, rows.val])
    weights = rows.weights(known) if weighted else None
    return np.bincount(truth_of(known, encoder), weights, len(encoder.classes))


def _by_threshold(rows: Predictions) -> Json | None:
    if rows.probabilities is None or rows.probabilities.shape[1] != 2:
        return None
    is_positive, points = rows.truth == rows.positive, []
    for threshold in _THRESHOLDS:
        flagged = rows.probabilities[:, rows.positive] >= threshold
        if flagged.any() and is_positive.any():
            found = rows.mean(flagged & is_positive)
            points.append([threshold, found / rows.mean(flagged), found / rows.mean(is_positive)])
    return {"positive": rows.positive, "points": np.round(points, 4).tolist()}


@dataclass(frozen=True)
class Scorer:
    folds: Folds
    rows: TypedRows
    metric: Metric

    @cached_property
    def held_out(self) -> HeldOut:
        encoder, test = self.folds.refit.encoder, self.rows.test
        about = self.folds.test_groups, self.rows.weights(test), class_counts(self.rows, encoder)
        positive = positive_class(class_counts(self.rows, encoder, weighted=False))
        return HeldOut(test, encoder, self.metric, *about, positive)

    def _predictions(self, rows: pd.DataFrame, decoded: Array) -> Predictions:
        found = Predictions(
            truth_of(rows, self.folds.refit.encoder), decoded, None, self.rows.weights(rows)
        )
        if decoded.ndim == 1:
            return found
        positive = self.held_out.positive
        return replace(
            found, predicted=decoded.argmax(axis=1), probabilities=decoded, positive=positive
        )

    def _validate(self, models: Sequence[Predictor]) -> Evaluation:
        (*fold_models, final_model), refit = models, self.folds.refit
        pairs = list(zip(fold_models, self.folds.validated, strict=True))
        rows = pd.concat(fold.val_rows for _, fold in pairs)
        decoded = [_decoded_outputs(m, f.encoder.encode(f.val_rows), f.encoder) for m, f in pairs]
        unseen = self._predictions(rows, np.concatenate(decoded))
        # The worse score counts. The refitted model trained on these rows, so it is the worse only
        # if its training failed.
        x = refit.data.train.x[self.folds.val_positions]
        both = [unseen, self._predictions(rows, _decoded_outputs(final_model, x, refit.encoder))]
        thresholds = None
        if self.metric.for_classes:
            as_trained = np.bincount(
                refit.data.train.y, refit.data.train.weights, refit.data.classes
            )
            thresholds = choose_thresholds(unseen, as_trained, self.metric)
            both = [with_thresholds(each, thresholds) for each in both]
        worse = max(both, key=lambda predictions: self.metric.error(self.metric.score(predictions)))
        validation = estimate(self.metric, worse, self.folds.val_groups, len(pairs))
        return Evaluation(validation, thresholds, None, _by_threshold(unseen))

    def evaluate(self, models: Sequence[Predictor]) -> Evaluation:
        """Score the models of each fold, and last the one refitted on all but the test rows."""
        found = self._validate(models) if self.folds.validated else Evaluation(None, None, None)
        if self.rows.test.empty:
            return found
        refit = self.folds.refit
        decoded = _decoded_outputs(models[-1], refit.data.test.x, refit.encoder)
        test = self._predictions(self.rows.test, decoded)
        return replace(
            found, test=with_thresholds(test, found.thresholds) if self.metric.for_classes else test
        )

    def val_facts(self, evaluation: Evaluation) -> Json:
        return score_facts("val", evaluation.validation) if evaluation.validation else {}
