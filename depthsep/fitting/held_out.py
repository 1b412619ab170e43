"""What the test rows say of a model: its scores, its errors and the columns that it needs."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from analysis.store.files import Json, read_versioned
from depthsep.fitting.int8.model import Int8Model
from depthsep.fitting.metrics import METRICS, Metric, Predictions, metrics_for, recalls
from depthsep.fitting.row_intervals import Estimate, estimate
from depthsep.fitting.saved_model import SavedModel
from trainables.data.arrays import Array
from trainables.data.tabular.encoder import Encoder, Numeric
from trainables.data.tabular.new_rows import read_new_rows
from trainables.data.tabular.options import ReadOptions

_SHOWN_ROWS, _SHOWN_CLASSES = 500, 12
_MOST_SHUFFLED_COLUMNS, _MOST_SHUFFLED_ROWS, _SHUFFLES = 100, 2000, 3


def _finite_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _sample(rows: int, most: int) -> Array:
    """At random, as a regular step could fall in with a pattern in the rows' order."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def score_facts(part: str, found: Estimate) -> Json:
    low, high = found.interval
    interval = [low, high] if math.isfinite(low + high) else None
    return {f"{part}_score": _finite_or_none(found.score), f"{part}_interval": interval}


def positive_class(class_counts: Array) -> int:
    """Of two classes, the rarer one, or the second if they are as common."""
    return 0 if len(class_counts) == 2 and class_counts[0] < class_counts[1] else 1


@dataclass(frozen=True)
class HeldOut:
    rows: pd.DataFrame
    encoder: Encoder
    metric: Metric
    groups: Array
    weights: Array | None
    class_counts: Array
    """Each class's weight in the rows that trained the model."""
    positive: int
    """The class with fewer of those rows, whatever their weight."""

    @classmethod
    def read(cls, folder: Path, encoder: Encoder) -> Self:
        """Read a folder's held_out.csv, with what else `stored` kept of those rows."""
        target = Numeric(fill=0, mean=0, scale=1, unit=encoder.target_unit)
        options = ReadOptions(sep=",", decimal=".", header=True, encoding="utf-8")
        rows = read_new_rows(folder / "held_out.csv", options, encoder, target).frame
        listing = folder / "candidates.json"
        kept = read_versioned(listing).get("held_out", {}) if listing.exists() else {}
        # Before format 3 nothing was kept, and the rows' own classes stand in for the counts.
        classes = truth_of(rows, encoder) if encoder.classes else np.zeros(0, int)
        own_counts = np.bincount(classes, minlength=len(encoder.classes or []))
        return cls(
            rows,
            encoder,
            METRICS[read_versioned(folder / "model.json")["metric"]],
            np.array(kept.get("groups", range(len(rows)))),
            np.array(kept["weights"]) if kept.get("weights") else None,
            np.array(kept.get("class_counts", own_counts)),
            kept.get("positive", positive_class(own_counts)),
        )

    @property
    def stored(self) -> Json:
        weights = None if self.weights is None else self.weights.tolist()
        counts = self.class_counts.tolist()
        classes = {"class_counts": counts, "positive": self.positive}
        return {"groups": self.groups.tolist(), "weights": weights} | classes

    def predictions(self, model: SavedModel | Int8Model) -> Predictions:
        table, classes = model.predict_typed(self.rows), self.encoder.classes
        truth, predicted = truth_of(self.rows, self.encoder), table.pop("prediction")
        if classes is None:
            return Predictions(truth, predicted.to_numpy(), weights=self.weights)
        numbers = self.encoder.codes(predicted, classes)
        return Predictions(truth, numbers, table.to_numpy(), self.weights, self.positive)

    def scores(self, test: Predictions) -> Json:
        others = metrics_for(self.metric.for_classes)
        every = {each.name: _finite_or_none(each.score(test)) for each in others}
        return score_facts("test", estimate(self.metric, test, self.groups)) | {
            "test_scores": every
        }

    def facts(self, test: Predictions) -> Json:
        """Add, for classes, each one's recall and the majority rate, which accuracy would hide."""
        found, classes = self.scores(test), self.encoder.classes
        if classes is None:
            return found
        return found | {
            "majority_rate": test.mean(test.truth == self.class_counts.argmax()),
            "recall": {classes[number]: share for number, share in recalls(test).items()},
            "auc": found["test_scores"]["auc"],
        }

    def plot_data(self, test: Predictions) -> Json:
        """Collect some true and predicted values for the report, or a confusion matrix."""
        classes = self.encoder.classes
        if classes is None:
            rows = test[_sample(len(test.truth), _SHOWN_ROWS)]
            return {"truth": rows.truth.tolist(), "predicted": rows.predicted.tolist()}
        shown = np.sort(np.argsort(-self.class_counts, kind="stable")[:_SHOWN_CLASSES])
        places = np.full(len(classes), len(shown))
        places[shown] = range(len(shown))
        names = [classes[number] for number in shown]
        if len(classes) > len(shown):
            names.append("(others)")
        counts = np.zeros((len(names), len(names)), int)
        np.add.at(counts, (places[test.truth], places[test.predicted]), 1)
        return {"classes": names, "confusion": counts.tolist()}

    def importance(self, model: SavedModel) -> dict[str, float] | None:
        """How much worse the score gets when a column is shuffled, the most first."""
        from sklearn.dummy import DummyRegressor
        from sklearn.inspection import permutation_importance

        names = self.encoder.features
        if len(names) > _MOST_SHUFFLED_COLUMNS:
            return None
        some = _sample(len(self.rows), _MOST_SHUFFLED_ROWS)
        part = replace(self, weights=None if self.weights is None else self.weights[some])
        rows = self.rows.iloc[some].reset_index(drop=True)

        def merit(_: object, features: pd.DataFrame, target: pd.Series) -> float:
            shuffled = replace(part, rows=features.join(target))
            return -float(self.metric.error(self.metric.score(shuffled.predictions(model))))

        # It wants an estimator, but only hands that to `merit`.
        found = permutation_importance(
            DummyRegressor(),
            rows[names],
            rows[self.encoder.target],
            scoring=merit,
            n_repeats=_SHUFFLES,
            random_state=0,
        )
        losses = pd.Series(found.importances_mean, names).dropna().sort_values(ascending=False)
        return {str(name): float(loss) for name, loss in losses.items()}


def truth_of(rows: pd.DataFrame, encoder: Encoder) -> Array:
    target = rows[encoder.target]
    return encoder.encode_target(target) if encoder.classes else target.to_numpy()
