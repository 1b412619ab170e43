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


def label_names(results: Results) -> dict[str, str]:
    """The labels of all folders. The first folder's come first, and no two may look alike."""
    names: dict[str, str] = {}
    for manifest in results.manifests:
        labels: dict[str, Label] = manifest["config"].get("labels", {})
        for name, label in labels.items():
            if mark_formulas(label) not in names.values():
                names.setdefault(name, mark_formulas(label))
    frames = [frame for frame in results.run_tables if len(frame)]
    used = {name for f in frames for column in _NAMES if column in f for name in f[column].unique()}
    return {name: label for name, label in names.items() if label not in used - names.keys()}


def labelled(results: Results) -> Results:
    names = label_names(results)
    if not names:
        return results
    frames = {key: value for key, value in vars(results).items() if key != "manifests"}
    renamed: dict[str, Any] = {key: _renamed(frame, names) for key, frame in frames.items()}
    return replace(results, **renamed)
