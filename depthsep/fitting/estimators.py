"""`fit` as scikit-learn estimators."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from depthsep.fitting.fit import FitSettings, fit_table
from depthsep.fitting.saved_model import SavedModel
from study.execution import machine
from study.execution.options import Options
from trainables.data.arrays import Array
from trainables.data.tabular.options import TableOptions
from trainables.data.tabular.splitting import repeats_by_chance
from trainables.errors import InputError

_MANUAL = """The smallest ReLU network within a budget that validation finds as good as any.

    It searches as `depthsep.fit` does, but holds out no test rows. X is an array of numbers, or a
    DataFrame that may also have categories and dates. Either may have gaps. Warnings about them
    go to the logger "depthsep", which by default prints them.

    Args:
        max_params: The most parameters, learned encodings included.
        quick: Search less.
        random_state: Seeds the teachers and the networks.
        metric: What chooses the network, as for `depthsep.fit`.
        n_jobs: None trains in this process. A number of workers lets a longer search start Ray:
            -1 is every core, -2 all but one, and so on.
        keep: Columns to take as they are, as `--keep` does. Those of an array are "x0", "x1" and
            so on, and y is "target".

    Attributes:
        hidden_layers_: The chosen network's.
        width_: The units in each of those.
        n_params_: Its size.

    Example:
        >>> model = depthsep.{name}(max_params=500, quick=True).fit(X, y)
        >>> predictions = model.predict(X)
    """


def _execution(n_jobs: int | None) -> Options:
    if n_jobs is None or n_jobs == 1:
        return Options(executor="process")
    return Options(workers=n_jobs if n_jobs >= 0 else max(1, machine.cores() + 1 + n_jobs))


def _a_value_a_row(values: Any, rows: pd.DataFrame, name: str) -> Array:
    values = np.asarray(values)
    if values.shape != (len(rows),):
        raise ValueError(f"{name} has the shape {values.shape}, but X has {len(rows)} rows.")
    return np.asarray(values)


def _table(
    rows: pd.DataFrame, y: Array, sample_weight: Any, groups: Any
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Join the arguments of `fit` into one table. Also return each new column's name, by role."""
    columns = {"target": y}
    if groups is not None:
        labels = pd.Series(_a_value_a_row(groups, rows, "groups"))
        if (blank := labels.isna() | (labels.astype("str").str.strip() == "")).any():
            raise InputError(
                f"groups: row {blank.argmax()} has none, so it belongs to no side of the split. "
                "Give it a group, or remove the row."
            )
        columns["group"] = labels.factorize()[0]
    if sample_weight is not None:
        weights = _a_value_a_row(sample_weight, rows, "sample_weight").astype(float)
        are_counts = ((weights >= 0) & (weights % 1 == 0)).all() and 0 < weights.mean() <= 10
        copies = np.repeat(np.arange(len(rows)), weights.astype(int) if are_counts else 1)
        # scikit-learn takes counts to mean repeated rows. With few possible inputs the split would
        # take the copies for separate observations, and put them on both sides.
        if are_counts and not repeats_by_chance(
            rows.iloc[copies], pd.Series(y[copies], rows.index[copies])
        ):
            rows, columns = (
                rows.iloc[copies],
                {role: each[copies] for role, each in columns.items()},
            )
        else:
            columns["weight"] = weights
    names = {role: role for role in columns}
    for role in columns:
        while names[role] in rows.columns.str.lower().str.strip():
            names[role] += "_"
    return rows.assign(**{names[role]: values for role, values in columns.items()}), names


class _BudgetEstimator(BaseEstimator):  # type: ignore[misc]
    keep: Sequence[str] | None = None  # for one that an older release pickled

    def __init__(
        self,
        max_params: int | str = 5000,
        quick: bool = False,
        random_state: Any = 0,
        metric: str | None = None,
        n_jobs: int | None = None,
        keep: Sequence[str] | None = None,
    ) -> None:
        self.max_params, self.quick, self.random_state = max_params, quick, random_state
        self.metric, self.n_jobs, self.keep = metric, n_jobs, keep

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _rows(self, X: Any, reset: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            least = 2 if reset else 1
            X = validate_data(
                self,
                X,
                reset=reset,
                dtype=float,
                ensure_all_finite="allow-nan",
                ensure_min_samples=least,
            )
        names = getattr(self, "feature_names_in_", [f"x{n}" for n in range(self.n_features_in_)])
        if not isinstance(X, pd.DataFrame):
            return pd.DataFrame(X, columns=list(names))
        return X if X.columns.tolist() == list(names) else X.set_axis(list(names), axis=1)

    def _search(self, X: Any, y: Array, kind: str, sample_weight: Any, groups: Any) -> None:
        rows = self._rows(X, reset=True)
        check_consistent_length(rows, y)
        table, roles = _table(rows, y, sample_weight, groups)
        options = TableOptions.from_flags(kind=kind, keep=self.keep, **roles)
        seed = int(check_random_state(self.random_state).randint(2**24))
        settings = FitSettings(
            table, options, self.max_params, self.quick, self.metric, seed=seed, scored=False
        )
        with tempfile.TemporaryDirectory() as folder:
            model = fit_table(settings, Path(folder), _execution(self.n_jobs))
        self._model = replace(model, folder=None)
        self.hidden_layers_, self.width_ = self._model.shape
        self.n_params_ = self._model.params

    def _for_export(self) -> SavedModel:
        check_is_fitted(self, "n_params_")
        return self._model

    def _new_rows(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self, "n_params_")
        return self._rows(X, reset=False)


class BudgetRegressor(RegressorMixin, _BudgetEstimator):  # type: ignore[misc]
    __doc__ = _MANUAL.format(name="BudgetRegressor")

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """`sample_weight` says how much each row counts. Validation never splits `groups`."""
        y = validate_data(self, y=y, y_numeric=True).astype(float)
        self._search(X, y, "regression", sample_weight, groups)
        return self

    def predict(self, X: Any) -> Array:
        rows = self._new_rows(X)
        return self._model.predict(rows).to_numpy(copy=True)


class BudgetClassifier(ClassifierMixin, _BudgetEstimator):  # type: ignore[misc]
    __doc__ = _MANUAL.format(name="BudgetClassifier")

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """`sample_weight` says how much each row counts. Validation never splits `groups`."""
        y = validate_data(self, y=y)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self._search(X, numbers, "classification", sample_weight, groups)
        return self

    def predict(self, X: Any) -> Array:
        """Predict each row's class. With imbalanced classes, it need not be the most probable."""
        rows = self._new_rows(X)
        return np.asarray(self.classes_[self._model.predict(rows)])

    def _for_export(self) -> SavedModel:
        """The model knows its classes by their numbers, and an export by their names."""
        model = super()._for_export()
        names = [str(self.classes_[int(number)]) for number in model.encoder.classes or []]
        return replace(model, encoder=model.encoder.model_copy(update={"classes": names}))

    def predict_proba(self, X: Any) -> Array:
        rows = self._new_rows(X)
        table = self._model.predict_proba(rows)
        probabilities = np.zeros((len(table), len(self.classes_)))
        probabilities[:, table.columns.to_numpy()] = table.to_numpy()
        return probabilities
