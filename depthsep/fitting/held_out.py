"""What the test rows say of a model: its scores, its errors and the columns that it needs."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from analysis.store.files import Json, read_versioned
from depthsep.fitting.metrics import METRICS, Metric, Predictions, metrics_for, recalls
from depthsep.fitting.row_intervals import estimate
from depthsep.fitting.saved_model import SavedModel, in_own_units
from trainables.data.arrays import Array
from trainables.data.tabular.encoder import Encoder, Numeric
from trainables.data.tabular.new_rows import read_new_rows
from trainables.data.tabular.options import ReadOptions

AS_WRITTEN = ReadOptions(sep=",", decimal=".", header=True, encoding="utf-8")
"""How to read held_out.csv."""
_SHOWN_ROWS, _SHOWN_CLASSES = 500, 12
_MOST_SHUFFLED_COLUMNS, _MOST_SHUFFLED_ROWS, _SHUFFLES = 100, 2000, 3


def _sample(rows: int, most: int) -> Array:
    """At random, as a regular step could fall in with a pattern in the rows' order."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def truth_of(rows: pd.DataFrame, encoder: Encoder) -> Array:
    target = rows[encoder.target]
    return encoder.encode_target(target) if encoder.classes else target.to_numpy()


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
        rows = read_new_rows(folder / "held_out.csv", AS_WRITTEN, encoder, target).frame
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
        classes = {"class_counts": self.class_counts.tolist(), "positive": self.positive}
        return {"groups": self.groups.tolist(), "weights": weights} | classes

    def predictions(self, model: SavedModel, answers: Array | None = None) -> Predictions:
        """`answers` stand in for the model's own, as a device would compute them."""
        if answers is None:
            answers = in_own_units(model.answers(model.encoder.encode(self.rows)), model.encoder)
        test = Predictions.of(
            truth_of(self.rows, self.encoder), answers, self.weights, self.positive
        )
        return test.with_thresholds(model.thresholds)

    def score(self, model: SavedModel, answers: Array | None = None) -> float:
        return self.metric.score(self.predictions(model, answers))

    def facts(self, test: Predictions) -> Json:
        """Every score, and for classes the recalls and the majority rate, which accuracy hides."""
        classes = self.encoder.classes
        every = {each.name: each.score(test) for each in metrics_for(bool(classes))}
        found = estimate(self.metric, test, self.groups).facts("test")
        found["test_scores"] = {name: s if np.isfinite(s) else None for name, s in every.items()}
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
            return -self.metric.error(replace(part, rows=features.join(target)).score(model))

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
