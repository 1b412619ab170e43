"""Putting a config's `labels` in place of the names of its tasks and variants."""

from dataclasses import replace
from typing import Any

import pandas as pd

from analysis.labels import Label, mark_formulas
from analysis.store.loading import Results

_NAMES = ("task", "variant", "variant_family")


def _renamed(frame: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    def rename(column: pd.Series) -> pd.Series:
        renamed = column.astype("str").replace(names)
        return renamed.astype("category") if column.dtype == "category" else renamed

    return frame.assign(**{name: rename(frame[name]) for name in _NAMES if name in frame})


def labelled(results: Results) -> Results:
    labels: dict[str, Label] = results.manifests[0]["config"].get("labels", {})
    if not labels:
        return results
    names = {name: mark_formulas(label) for name, label in labels.items()}
    frames = {key: value for key, value in vars(results).items() if key != "manifests"}
    renamed: dict[str, Any] = {key: _renamed(frame, names) for key, frame in frames.items()}
    return replace(results, **renamed)
