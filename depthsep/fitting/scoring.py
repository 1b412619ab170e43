"""Scoring a network or a baseline: on validation rows to choose, and on test rows to report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.choosing import choose_thresholds, decide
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


def _number(value: float) -> float | None:
    """JSON has no NaN."""
    return value if math.isfinite(value) else None


def _scored(part: str, found: Estimate) -> Json:
    low, high = found.interval
    interval = [low, high] if math.isfinite(low + high) else None
    return {f"{part}_score": _number(found.score), f"{part}_interval": interval}


def _truth(rows: pd.DataFrame, encoder: Encoder) -> Array:
    target = rows[encoder.target]
    return encoder.encode_target(target) if encoder.classes else target.to_numpy()


def _answers(predict: Predictor, x: Array, encoder: Encoder) -> Array:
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

    def _predictions(self, truth: Array, answers: Array, thresholds: Array | None) -> Predictions:
        return (
            decide(truth, answers, thresholds) if answers.ndim == 2 else Predictions(truth, answers)
        )

    def _validate(self, models: Sequence[Predictor]) -> tuple[Estimate, Array | None]:
        (*of_folds, refitted), refit = models, self.folds.refit
        pairs = list(zip(of_folds, self.folds.validated, strict=True))
        truth = np.concatenate([_truth(fold.val_rows, fold.encoder) for _, fold in pairs])
        answers = np.concatenate([_answers(m, fold.data.val.x, fold.encoder) for m, fold in pairs])
        thresholds = None
        if self.metric.for_classes:
            thresholds = choose_thresholds(truth, answers, self._class_counts, self.metric)
        # The refitted model has learned from these rows, so it can do worse only if it got stuck.
        own_answers = _answers(
            refitted, refit.data.train.x[self.folds.val_positions], refit.encoder
        )
        both = [self._predictions(truth, each, thresholds) for each in (answers, own_answers)]
        worse = max(both, key=lambda guesses: self.metric.error(self.metric.score(guesses)))
        return estimate(self.metric, worse, self.folds.val_groups, len(pairs)), thresholds

    def evaluate(self, models: Sequence[Predictor]) -> Evaluation:
        """`models` has one for each fold, and the refitted one last."""
        validation, thresholds = self._validate(models) if self.folds.validated else (None, None)
        if self.test_rows.empty:
            return Evaluation(validation, thresholds, None)
        refit = self.folds.refit
        answers = _answers(models[-1], refit.data.test.x, refit.encoder)
        test = self._predictions(_truth(self.test_rows, refit.encoder), answers, thresholds)
        return Evaluation(validation, thresholds, test)

    def scores(self, evaluation: Evaluation) -> Json:
        found = _scored("val", evaluation.validation) if evaluation.validation else {}
        if evaluation.test:
            found |= _scored("test", estimate(self.metric, evaluation.test, self.folds.test_groups))
            others = metrics_for(self.metric.for_classes)
            found["test_scores"] = {
                each.name: _number(each.score(evaluation.test)) for each in others
            }
        return found

    def by_class(self, test: Predictions) -> Json:
        """Compute each class's recall and the majority rate, which accuracy alone would hide."""
        classes = self.folds.refit.encoder.classes or []
        return {
            "majority_rate": float(np.mean(test.truth == self._class_counts.argmax())),
            "recall": {classes[number]: share for number, share in recalls(test).items()},
        }

    def errors(self, test: Predictions) -> Json:
        """Collect some rows' values for the report, or the confusion among the frequent classes."""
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
