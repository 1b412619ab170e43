"""Turning columns into a network's inputs, in a form that is saved as JSON."""

import numpy as np
import pandas as pd
from pydantic import BaseModel

from study.tabular.columns import FEW_VALUES, Columns
from trainables.data import Array

MAX_CATEGORIES = 50


class Numeric(BaseModel):
    """Enters as (value − mean) / scale, with `fill` for a gap."""

    fill: float
    mean: float
    scale: float
    codes: bool = False
    """A few whole numbers, which may stand for categories: new text there counts as a gap."""


class Encoder(BaseModel):
    """Inputs are the numeric columns in order, then a 0/1 input for each listed category."""

    target: str
    columns: list[str]
    """Every column of the file, for reading one without a header."""
    has_header: bool
    separator: str | None = None
    decimal: str
    missing: list[str]
    numeric: dict[str, Numeric]
    categorical: dict[str, list[str]]
    classes: list[str] | None = None
    target_mean: float = 0.0
    target_scale: float = 1.0

    @property
    def inputs(self) -> int:
        return len(self.numeric) + sum(map(len, self.categorical.values()))

    def encode(self, columns: Columns, rows: pd.Index) -> Array:
        x = np.zeros((len(rows), self.inputs), np.float32)
        for position, (name, how) in enumerate(self.numeric.items()):
            x[:, position] = (
                columns.numeric[name].loc[rows].fillna(how.fill) - how.mean
            ) / how.scale
        position = len(self.numeric)
        for name, known in self.categorical.items():
            codes = category_codes(columns.categorical[name].loc[rows], known)
            seen = np.flatnonzero(codes >= 0)
            x[seen, position + codes[seen]] = 1
            position += len(known)
        return x

    def encode_target(self, target: pd.Series) -> Array:
        if self.classes:
            return category_codes(target, self.classes)
        return ((target - self.target_mean) / self.target_scale).to_numpy(np.float32)


def category_codes(names: pd.Series, known: list[str]) -> Array:
    """Positions in `known`, in any case if need be, and −1 for the rest."""
    exact = {name: code for code, name in enumerate(known)}
    folded = {name.casefold(): code for name, code in exact.items()}
    codes = {name: exact.get(name, folded.get(name.casefold(), -1)) for name in names.unique()}
    return names.map(codes).to_numpy(np.int64)


def fit_numeric(values: pd.Series) -> Numeric:
    from sklearn.impute import SimpleImputer  # predict never needs scikit-learn
    from sklearn.preprocessing import StandardScaler

    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    scaler = StandardScaler().fit(imputer.fit_transform(values.to_numpy()[:, None]))
    codes = values.nunique() <= FEW_VALUES and bool((values.dropna() % 1 == 0).all())
    return Numeric(
        fill=imputer.statistics_[0], mean=scaler.mean_[0], scale=scaler.scale_[0], codes=codes
    )


def fit_categories(names: pd.Series) -> list[str]:
    """The most frequent categories. The others are encoded like unseen ones, as all zeros."""
    from sklearn.preprocessing import OneHotEncoder

    fitted = OneHotEncoder(max_categories=MAX_CATEGORIES + 1).fit(names.to_numpy(object)[:, None])
    rare = fitted.infrequent_categories_[0]
    return sorted(set(fitted.categories_[0]) - set([] if rare is None else rare))
