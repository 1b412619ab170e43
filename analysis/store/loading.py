"""From results folders to DataFrames."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from analysis.labels import LABELS, as_column, as_words
from analysis.store.facts import facts
from analysis.store.files import (
    INDEX,
    CorruptRecordError,
    Json,
    read_manifest,
    read_record,
    records_folder,
)
from analysis.store.index import check_whole, read_index
from analysis.store.merging import keep_unlike_apart, share_labels
from analysis.store.migration import upgraded_row
from analysis.store.schema import (
    COLUMNS,
    CONDITION,
    CURVE,
    DEFAULT_LABELS,
    LAYER,
    PLACE,
    REAL,
    TEXT,
    dtypes,
)
from analysis.store.trials import marks_for_curves
from analysis.store.tune_results import is_result_grid, write_results_folders
from trainables.collapse import cut_short, judged
from trainables.errors import FolderError
from trainables.paths import user_path
from trainables.results import UNFINISHED
from trainables.shortages import naming_shortages
from trainables.words import printable

if TYPE_CHECKING:
    from ray.tune import ResultGrid

Folder: TypeAlias = "str | PathLike[str] | ResultGrid"

_TEXTS = ("task", "variant", "variant_family", "task_name", "model", "error", "traceback")
"""These hold a user's names or messages, which need not even be valid Unicode."""
_MISSING = ["table", "task", "hidden_layers", "budget", "d", "samples", "seed", "reason", "key"]


@dataclass(frozen=True, repr=False)
class Results:
    """A study's results, as DataFrames. docs/reference/columns.md explains every column.

    Example:
        >>> results = depthsep.load("results/default")
        >>> means = results.runs.groupby(["task", "hidden_layers"])["test_score"].mean()
    """

    runs: pd.DataFrame
    """A row for each run of the grid."""
    path: pd.DataFrame
    """A row for each λ tried."""
    curves: pd.DataFrame
    """A row for each sampled epoch of each grid run."""
    tuning: pd.DataFrame
    """A row for each trial that tuned a grid cell's settings."""
    theory: pd.DataFrame
    """A row for each target and dimension of the computed bounds."""
    missing: pd.DataFrame
    """A row for each run that was asked for and has no sound record."""
    manifests: list[Json]
    """For each folder: its config, the versions of its packages, and its hardware."""
    certificates: pd.DataFrame = field(default_factory=lambda: _frame("certificates", []))
    """A row for each sample that was certified."""
    least_errors: pd.DataFrame = field(default_factory=lambda: _frame("least_errors", []))
    """A row for each cost at which depth 2's least error was computed, for a certified task."""
    baselines: pd.DataFrame = field(default_factory=lambda: _frame("baselines", []))
    """A row for default boosting on each seed's split of each table in the grid."""
    layers: pd.DataFrame = field(default_factory=lambda: _layers([]))
    """A row for each layer of each network on a path."""
    functions: pd.DataFrame = field(default_factory=lambda: _functions([]))
    """For each network on a path that has one input or two, points of it and of its data.

    A table's rows are left out.
    """
    shorter_runs: pd.DataFrame = field(default_factory=lambda: _frame("grid", []))
    """A row for each run of the grid whose condition was then trained longer. No table uses it."""

    @property
    def run_tables(self) -> tuple[pd.DataFrame, ...]:
        """The frames in which a row is a run."""
        bounds = self.theory, self.certificates, self.least_errors
        return self.runs, self.tuning, self.path, *bounds, self.baselines, self.shorter_runs

    def __repr__(self) -> str:
        frames = {k: v for k, v in vars(self).items() if isinstance(v, pd.DataFrame)}
        return f"Results({', '.join(f'{k}: {len(v)} rows' for k, v in frames.items())})"


def _stored(folder: Path, key: str) -> Json:
    """What a run's record adds to its row, or the reason why there is nothing."""
    try:
        record = read_record(folder, key)
    except CorruptRecordError:
        return {"reason": "damaged"}
    if record is None:
        return {"reason": "not run"}
    return _columns(record)


def _columns(record: Json) -> Json:
    asked = facts(record["spec"])
    result: Json = record["result"]
    if record["spec"]["kind"] == "grid":
        result = judged(result)
        result["cut_short"] = cut_short(result, asked["checkpoint"])
    if "curve" in result:  # as lists, curves would be most of the memory
        result["curve"] = np.array([result["curve"][name] for name in CURVE])
    if result.get("function"):
        result["function"] = {part: np.array(points) for part, points in result["function"].items()}
    return asked | result | {"spec": record["spec"]}


def _rows(folder: Path, manifest: Json) -> Iterator[Json]:
    entries, records = read_index(folder), records_folder(folder)
    check_whole(folder, entries, manifest)
    labels = {name: as_column(each) for name, each in manifest["config"].get("labels", {}).items()}
    for entry in entries:
        row = upgraded_row(DEFAULT_LABELS | entry | _stored(records, entry["key"]), manifest)
        row |= {"folder": printable(str(records)), "loaded_from": as_words(str(folder))}
        row |= {LABELS[name]: labels[row[name]] for name in LABELS if row.get(name) in labels}
        yield row | {name: as_words(row[name]) for name in _TEXTS if isinstance(row.get(name), str)}


def _set_shorter_apart(rows: list[Json]) -> list[Json]:
    """Move the runs of a folder's conditions that were trained longer to a table of their own."""

    def condition(row: Json) -> tuple[Any, ...]:
        return tuple(row[name] for name in CONDITION)

    with_factor = [row for row in rows if row.get("epochs_factor") and "reason" not in row]
    with_factor.sort(key=lambda row: row["epochs_factor"])
    longest = {condition(row): row["epochs_factor"] for row in with_factor}
    for row in with_factor:
        if row["epochs_factor"] < longest[condition(row)]:
            row["table"] = "shorter"
    return rows


def _task_columns(rows: list[Json]) -> dict[str, str]:
    """The types of the facts that tasks state of themselves, which need no declaration."""
    names = {name for name in set().union(*rows) if name.startswith("task_")}
    names -= {column.name for column in COLUMNS}

    def is_numeric(name: str) -> bool:
        return all(isinstance(row.get(name), int | float | None) for row in rows)

    return {name: REAL if is_numeric(name) else TEXT for name in sorted(names)}


def _frame(table: str, rows: list[Json]) -> pd.DataFrame:
    columns = dtypes(table) | _task_columns(rows)
    try:
        frame = pd.DataFrame(rows, columns=list(columns)).astype(columns)
    except (ValueError, TypeError) as error:
        raise CorruptRecordError(
            f"{INDEX} is damaged: a line of the {table} table has a missing or wrong value "
            f"({error}). Run the study's command again to rebuild it."
        ) from None
    ties = [name for name in ("task", "rung") if name in frame and name not in PLACE[table]]
    order = [*PLACE[table], *ties, "key"]
    # Of two copies of one run, a finished one wins.
    unfinished = frame["status"].isin(UNFINISHED)
    frame = pd.concat([frame[~unfinished], frame[unfinished]]).drop_duplicates(order)
    return frame.sort_values(order).reset_index(drop=True)


@cache
def _empty_frame(table: str) -> pd.DataFrame:
    """Most tables of a study are empty, and typing their columns is most of a small load."""
    return _frame(table, [])


def _frame_of(table: str, rows: list[Json]) -> pd.DataFrame:
    return _frame(table, rows) if rows else _empty_frame(table).copy()


def _curves(runs: pd.DataFrame, rows: list[Json]) -> pd.DataFrame:
    by_key = {row["key"]: row["curve"] for row in rows if "curve" in row}
    arrays = [by_key.get(key, np.zeros((3, 0))) for key in runs["key"]]
    labels = runs[[*PLACE["grid"], "task_label", "variant_label"]].join(marks_for_curves(runs))
    labels = labels.astype(dict.fromkeys(labels.select_dtypes("str"), "category"))
    curves = labels.loc[labels.index.repeat([array.shape[1] for array in arrays])]
    values = dict(zip(CURVE, np.hstack([np.zeros((3, 0)), *arrays]), strict=True))
    return curves.assign(**values).astype({"epoch": "int64"}).reset_index(drop=True)


def _layers(rows: list[Json]) -> pd.DataFrame:
    by_key = {row["key"]: row["layers"] for row in rows if row.get("layers")}
    layers = [{"key": key} | layer for key in sorted(by_key) for layer in by_key[key]]
    return pd.DataFrame(layers, columns=["key", *LAYER]).astype({"key": "str"} | LAYER)


def _functions(rows: list[Json]) -> pd.DataFrame:
    by_key = {row["key"]: row["function"] for row in rows if row.get("function")}
    parts = [(key, *part) for key in sorted(by_key) for part in by_key[key].items()]
    labels = pd.DataFrame([part[:2] for part in parts], columns=["key", "part"], dtype="category")
    # With one input, x2 is empty.
    points = [p if p.shape[1] == 3 else np.insert(p, 1, np.nan, axis=1) for _, _, p in parts]
    x1, x2, y = np.vstack([np.zeros((0, 3)), *points]).T
    repeated = labels.loc[labels.index.repeat([*map(len, points)])]
    return repeated.assign(x1=x1, x2=x2, y=y).reset_index(drop=True)


def row_of(run: Json) -> pd.Series:
    """The row of a run that is in no folder. `run` has its `key`, `labels`, `spec` and `result`."""
    row = DEFAULT_LABELS | run["labels"] | _columns(deepcopy(run))
    row |= {"key": run["key"], "from_format_1": False}
    return _frame(row["table"], [row]).iloc[0]


def _flattened(given: Any) -> list[Any]:
    if isinstance(given, str | bytes) or is_result_grid(given) or not isinstance(given, Iterable):
        return [given]
    return [folder for each in given for folder in _flattened(each)]


@naming_shortages()
def load(folder: "Folder | Iterable[Folder]", *more: Folder) -> Results:
    """Read one or several results folders, or Ray Tune experiments of your own.

    Args:
        folder: A folder that a study wrote, finished or not; or the `ResultGrid` of a `BudgetedMLP`
            or a `PenalisedMLP`, which is first written out as the folder `depthsep` inside its
            experiment; or a list of those.
        *more: Further folders. A run that several of them hold appears once. Where they ran
            different things under one label, the `task` or `variant` gains the folder's name.

    Returns:
        `Results`, whose DataFrames have the columns that docs/reference/columns.md explains.

    Raises:
        FolderError: A folder holds no results, or its manifest or index is damaged.

    Example:
        >>> results = depthsep.load("results/default")
        >>> best = results.runs.nlargest(3, "val_score")
    """
    given = _flattened([folder, *more])
    folders = [user_path(each, error=FolderError) for each in given if not is_result_grid(each)]
    folders += write_results_folders([*filter(is_result_grid, given)])
    if not folders:
        raise FolderError("Name at least one results folder.")
    manifests = [read_manifest(each) for each in folders]
    rows: dict[str, list[Json]] = {table: [] for table in (*PLACE, "shorter", "missing")}
    for each, manifest in zip(folders, manifests, strict=True):
        for row in _set_shorter_apart([*_rows(each, manifest)]):
            rows["missing" if "reason" in row else row["table"]].append(row)
    if len(folders) > 1:
        stored = [row for table in (*PLACE, "shorter") for row in rows[table]]
        keep_unlike_apart(stored)
        share_labels(stored)
    frames = {table: _frame_of(table, rows[table]) for table in PLACE}
    return Results(
        runs=frames["grid"],
        path=frames["path"],
        curves=_curves(frames["grid"], rows["grid"]),
        tuning=frames["tuning"],
        theory=frames["theory"],
        missing=pd.DataFrame(rows["missing"], columns=[*_MISSING, "folder"]),
        manifests=manifests,
        certificates=frames["certificates"],
        least_errors=frames["least_errors"],
        baselines=frames["baselines"],
        layers=_layers(rows["path"]),
        functions=_functions(rows["path"]),
        shorter_runs=_frame_of("grid", rows["shorter"]),
    )
