"""The models that `fit` is set beside, each at its defaults and on one thread.

Each learns from `known`, with text columns as categories, and gives its predictions for `new` and
its size in bytes.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

from benchmarks.common import size
from trainables.data.arrays import Array


def _text_columns(rows: pd.DataFrame) -> list[str]:
    return list(rows.select_dtypes("str"))


def catboost(known: pd.DataFrame, y: pd.Series, new: pd.DataFrame, seed: int) -> tuple[Array, int]:
    """Its size is that of its own file."""
    kind = CatBoostClassifier if y.dtype == "str" else CatBoostRegressor
    quiet = {"verbose": False, "allow_writing_files": False}
    model = kind(size(None, 5), random_seed=seed, thread_count=1, **quiet)
    model.fit(known, y.to_numpy(), cat_features=_text_columns(known))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.cbm")
        model.save_model(path)
        return np.ravel(model.predict(new)), path.stat().st_size


def realmlp(known: pd.DataFrame, y: pd.Series, new: pd.DataFrame, seed: int) -> tuple[Array, int]:
    """Its size is that of its weights. It refuses gaps in numbers, so they get the median."""
    kind = RealMLP_TD_Classifier if y.dtype == "str" else RealMLP_TD_Regressor
    model = kind(device="cpu", random_state=seed, n_threads=1, n_epochs=size(None, 1))
    medians = known.median(numeric_only=True)
    with warnings.catch_warnings(action="ignore"):  # of its own use of torch
        model.fit(known.fillna(medians), y.to_numpy(), cat_col_names=_text_columns(known))
        predicted = model.predict(new.fillna(medians))
    weights = model.alg_interface_.model.parameters()
    return np.ravel(predicted), sum(each.nbytes for each in weights)


RIVALS = {"catboost": catboost, "realmlp": realmlp}
