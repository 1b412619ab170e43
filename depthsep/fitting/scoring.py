"""Scoring a network or a baseline: on validation rows to choose, and on test rows to report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.choosing import apply_thresholds, choose_thresholds
from analysis.metrics import Metric, Predictions, metrics_for, recalls
from analysis.row_intervals import Estimate, estimate
from analysis.store.files import Json
from depthsep.fitting.folds import Folds
from study.tabular.encoder import Encoder
from trainables.data.arrays import Array
from trainables.distillation.predictors import Predictor

_SHOWN_ROWS, _SHOWN_CLASSES = 500, 12


@dataclass(frozen=True)
class Evaluation:
    validation: Estimate | None
    """This is None where a table is too small to have validation rows."""
    thresholds: Array | None
    test: Predictions | None


def _finite_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _scored(part: str, found: Estimate) -> Json:
    low, high = found.interval
    interval = [low, high] if math.isfinite(low + high) else None
    return {f"{part}_score": _finite_or_none(found.score), f"{part}_interval": interval}


def _truth(rows: pd.DataFrame, encoder: Encoder) -> Array:
    target = rows[encoder.target]
    return encoder.encode_target(target) if encoder.classes else target.to_numpy()


def _decoded_outputs(predict: Predictor, x: Array, encoder: Encoder) -> Array:
    """Probabilities, or the target in its own units."""
    outputs = predict(x).astype(float)
    return (
        outputs if encoder.classes else outputs[:, 0] * encoder.target_scale + encoder.target_mean
    )


@dataclass(frozen=True)
class Scorer:
    folds: Folds
    test_rows: pd.DataFrame
    metric: Metric

    @property
    def _class_counts(self) -> Array:
        data = self.folds.refit.data
        return np.bincount(data.train.y, minlength=data.classes)

    def _predictions(self, truth: Array, decoded: Array, thresholds: Array | None) -> Predictions:
        return (
            apply_thresholds(truth, decoded, thresholds)
            if decoded.ndim == 2
            else Predictions(truth, decoded)
        )

    def _validate(self, models: Sequence[Predictor]) -> tuple[Estimate, Array | None]:
        (*fold_models, final_model), refit = models, self.folds.refit
        pairs = list(zip(fold_models, self.folds.validated, strict=True))
        truth = np.concatenate([_truth(fold.val_rows, fold.encoder) for _, fold in pairs])
        decoded = np.concatenate(
            [_decoded_outputs(m, fold.data.val.x, fold.encoder) for m, fold in pairs]
        )
        thresholds = None
        if self.metric.for_classes:
            thresholds = choose_thresholds(truth, decoded, self._class_counts, self.metric)
        # The worse score counts. The refitted model trained on these rows, so it is the worse only
        # if its training failed.
        refit_outputs = _decoded_outputs(
            final_model, refit.data.train.x[self.folds.val_positions], refit.encoder
        )
        both = [self._predictions(truth, each, thresholds) for each in (decoded, refit_outputs)]
        worse = max(both, key=lambda predictions: self.metric.error(self.metric.score(predictions)))
        return estimate(self.metric, worse, self.folds.val_groups, len(pairs)), thresholds

    def evaluate(self, models: Sequence[Predictor]) -> Evaluation:
        """Score the models of each fold, and last the one refitted on all but the test rows."""
        validation, thresholds = self._validate(models) if self.folds.validated else (None, None)
        if self.test_rows.empty:
            return Evaluation(validation, thresholds, None)
        refit = self.folds.refit
        decoded = _decoded_outputs(models[-1], refit.data.test.x, refit.encoder)
        test = self._predictions(_truth(self.test_rows, refit.encoder), decoded, thresholds)
        return Evaluation(validation, thresholds, test)

    def scores(self, evaluation: Evaluation) -> Json:
        found = _scored("val", evaluation.validation) if evaluation.validation else {}
        if evaluation.test:
            found |= _scored("test", estimate(self.metric, evaluation.test, self.folds.test_groups))
            others = metrics_for(self.metric.for_classes)
            found["test_scores"] = {
                each.name: _finite_or_none(each.score(evaluation.test)) for each in others
            }
        return found

    def by_class(self, test: Predictions) -> Json:
        """Compute each class's recall and the majority rate, which accuracy alone would hide."""
        classes = self.folds.refit.encoder.classes or []
        return {
            "majority_rate": float(np.mean(test.truth == self._class_counts.argmax())),
            "recall": {classes[number]: share for number, share in recalls(test).items()},
        }

    def plot_data(self, test: Predictions) -> Json:
        """Collect some true and predicted values for the report, or a confusion matrix."""
        classes = self.folds.refit.encoder.classes
        if classes is None:
            rows = test[np.arange(0, len(test.truth), 1 + (len(test.truth) - 1) // _SHOWN_ROWS)]
            return {"truth": rows.truth.tolist(), "predicted": rows.predicted.tolist()}
        shown = np.sort(np.argsort(-self._class_counts, kind="stable")[:_SHOWN_CLASSES])
        places = np.full(len(classes), len(shown))
        places[shown] = range(len(shown))
        names = [classes[number] for number in shown]
        if len(classes) > len(shown):
            names.append("(others)")
        counts = np.zeros((len(names), len(names)), int)
        np.add.at(counts, (places[test.truth], places[test.predicted]), 1)
        return {"classes": names, "confusion": counts.tolist()}
