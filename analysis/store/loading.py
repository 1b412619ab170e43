"""From results folders to DataFrames. docs/results.md describes every column."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.errors import FolderError
from analysis.store.files import (
    MANIFEST,
    CorruptRecordError,
    Json,
    read_index,
    read_record,
    read_versioned,
)

Folder = str | PathLike[str]


def _columns(spec: str) -> dict[str, str]:
    """`name` is a float; `:i` marks an integer, `:n` one that may be missing, and `:s` text."""
    kinds = {"": "float64", "i": "int64", "n": "Int64", "s": "str", "b": "boolean"}
    pairs = (word.partition(":") for word in f"{spec} error:s node:s key:s".split())
    return {name: kinds[kind] for name, _, kind in pairs}


_GRID = """task:s hidden_layers:i budget:i seed:i width:n params:n status:s metric:s train_score
    val_score test_score best_epoch:n epochs:n epochs_to_threshold seconds lr weight_decay
    max_epochs:i hit_epoch_cap:b flops_to_threshold seconds_to_threshold val_loss final_train_loss
    val_samples:n"""
_PATH = """task:s d:i samples:i hidden_layers:i seed:i start:s lam status:s train_loss val_loss
    test_loss relative_error cost width:n duality_gap seconds solver:s trial:i phase:s train_error
    val_error oracle_loss train_variance objective gap_kind:s stopped_by:s rademacher gap_bound
    val_samples:n"""
_THEORY = """d:i epsilon status:s r2_lower r3_upper norm_squared a_2d degree:n pieces:n
    samples_lower seconds"""
_COLUMNS = {
    "grid": _columns(f"{_GRID} settings:s"),
    "tuning": _columns(f"{_GRID} trial:i phase:s"),
    "path": _columns(_PATH),
    "theory": _columns(_THEORY),
}
_PLACE = {
    "grid": ["task", "settings", "budget", "hidden_layers", "seed"],
    "tuning": ["task", "budget", "hidden_layers", "trial"],
    "path": ["task", "d", "samples", "hidden_layers", "start", "seed", "lam"],
    "theory": ["d"],
}
_CURVE = ("epoch", "train_loss", "val_score")


@dataclass(frozen=True, repr=False)
class Results:
    runs: pd.DataFrame
    """A row for each run of the grid."""
    path: pd.DataFrame
    """A row for each λ tried."""
    curves: pd.DataFrame
    """A row for each sampled epoch of each grid run."""
    tuning: pd.DataFrame
    """A row for each trial that tuned a grid cell's settings."""
    theory: pd.DataFrame
    """A row for each dimension of the computed bounds."""
    missing: pd.DataFrame
    """A row for each run that was asked for and has no sound record."""
    manifests: list[Json]

    def __repr__(self) -> str:
        frames = {k: v for k, v in vars(self).items() if isinstance(v, pd.DataFrame)}
        return f"Results({', '.join(f'{k}: {len(v)} rows' for k, v in frames.items())})"


def _rows(folder: Path) -> Iterable[Json]:
    for entry in read_index(folder):
        place = entry | {"folder": str(folder)}
        try:
            record = read_record(folder, entry["key"])
        except CorruptRecordError:
            yield place | {"reason": "damaged"}
            continue
        if record is None:
            yield place | {"reason": "not run"}
            continue
        result = record["result"]
        if curve := result.get("curve"):  # as lists, curves would be most of the memory
            result["curve"] = np.array([curve[name] for name in _CURVE])
        yield place | result


def _frame(table: str, rows: list[Json]) -> pd.DataFrame:
    columns = _COLUMNS[table] | {"folder": "str"}
    frame = pd.DataFrame(rows, columns=list(columns)).astype(columns)
    order = [*_PLACE[table], "key"]
    # Of two copies of one run, a finished one wins.
    frame = frame.sort_values("status", ascending=False, kind="stable").drop_duplicates(order)
    return frame.sort_values(order).reset_index(drop=True)


def _curves(runs: pd.DataFrame, rows: list[Json]) -> pd.DataFrame:
    by_key = {row["key"]: row["curve"] for row in rows if "curve" in row}
    arrays = [by_key.get(key, np.zeros((3, 0))) for key in runs["key"]]
    labels = runs[_PLACE["grid"]].astype({"task": "category", "settings": "category"})
    curves = labels.loc[labels.index.repeat([array.shape[1] for array in arrays])]
    values = dict(zip(_CURVE, np.hstack([np.zeros((3, 0)), *arrays]), strict=True))
    return curves.assign(**values).astype({"epoch": "int64"}).reset_index(drop=True)


def load(folder: Folder | Iterable[Folder], *more: Folder) -> Results:
    """Read one or several results folders. A run that several of them hold appears once."""
    first = [folder] if isinstance(folder, str | PathLike) else list(folder)
    folders = [Path(each).expanduser() for each in (*first, *more)]
    if not folders:
        raise FolderError("Name at least one results folder.")
    manifests = [read_versioned(each / MANIFEST) for each in folders]
    rows: dict[str, list[Json]] = {table: [] for table in (*_COLUMNS, "missing")}
    for each in folders:
        for row in _rows(each):
            rows["missing" if "reason" in row else row["table"]].append(row)
    frames = {table: _frame(table, rows[table]) for table in _COLUMNS}
    missing = ["table", "task", "hidden_layers", "budget", "d", "samples", "seed", "reason", "key"]
    return Results(
        runs=frames["grid"],
        path=frames["path"],
        curves=_curves(frames["grid"], rows["grid"]),
        tuning=frames["tuning"],
        theory=frames["theory"],
        missing=pd.DataFrame(rows["missing"], columns=[*missing, "folder"]),
        manifests=manifests,
    )
