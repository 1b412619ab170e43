"""Format 1 kept some facts only in a task's label. This is the one place that reads labels."""

import pandas as pd

from analysis.store.files import Json
from analysis.store.schema import LATER_LABELS

_PUBLISHED_EPOCHS = {"sparse_parity": 1500, "smooth_regression": 800}
_LATER_PATH_COLUMNS = ("warm_from", "error_floor")


def upgraded_entry(entry: Json, manifest: Json) -> Json:
    """An index line of any format as one of today's."""
    began = manifest.get("began_in_format") or manifest["format_version"]
    entry = LATER_LABELS | entry | {"from_format_1": began == 1}
    if manifest["format_version"] > 1 or entry["table"] != "grid":
        return entry
    changed = manifest["config"].get("grid", {}).get("training")
    return entry | {"as_published": entry["task"] in _PUBLISHED_EPOCHS and not changed}


def with_task_facts(row: Json) -> Json:
    """Before format 4 the index lacked a task's facts, so they are worked out from the spec."""
    if row["table"] not in ("path", "certificates") or "spec" not in row:
        return row
    task = row["spec"]["task"]
    if task["name"] in ("sawtooth", "sinusoid"):
        cycles = task["parameters"].get("cycles")
        return {"cycles": 3 * row["d"] if cycles == "paper" else cycles} | row
    return {"shallow_target": True} | row if task["name"] == "teacher" else row


def upgraded_function(function: Json, spec: Json) -> Json:
    """Format 3 stored some of a table's training rows with it, which must reach no report."""
    return {"learned": function["learned"]} if spec["task"]["name"] == "table" else function


def _task_names(labels: pd.Series) -> pd.Series:
    return labels.astype("str").str.replace(r"(\(| \+ noise ).*", "", regex=True)


def _filled(frame: pd.DataFrame, **columns: pd.Series) -> pd.DataFrame:
    """Rows may lack a fact too, where old and new frames were put together."""
    for name, values in columns.items():
        known = frame[name].where(frame[name].notna(), values) if name in frame else values
        frame = frame.assign(**{name: known})
    return frame


def with_variants(frame: pd.DataFrame) -> pd.DataFrame:
    """Runs or curves with the labels of variants, even if they come from format 1."""
    if "variant" in frame and "variant_family" not in frame:  # labelled by hand
        frame = frame.assign(variant_family=frame["variant"])
    incomplete = [name for name in LATER_LABELS if name not in frame or frame[name].hasnans]
    return _filled(
        frame, **{name: pd.Series(LATER_LABELS[name], frame.index) for name in incomplete}
    )


def with_solver(path: pd.DataFrame) -> pd.DataFrame:
    """A path that names no solver counts as descent."""
    return _filled(path, solver=pd.Series("descent", path.index))


def upgraded_runs(runs: pd.DataFrame) -> pd.DataFrame:
    """A frame of runs with today's facts, even if it comes from format 1's grid.parquet."""
    epochs = runs["task"].astype("str").map(_PUBLISHED_EPOCHS)
    published = epochs == runs["max_epochs"] if "max_epochs" in runs else epochs.notna()
    runs = _filled(runs, task_name=_task_names(runs["task"]), as_published=published)
    return runs.astype({"as_published": bool})


def upgraded_path(path: pd.DataFrame) -> pd.DataFrame:
    """A path with today's facts, even if it comes from format 1's path.parquet."""
    labels = path["task"].astype("str")
    noise = labels.str.extract(r" \+ noise ([-+.\de]+)$", expand=False).astype(float).fillna(0)
    cycles = (3.0 * path["d"]).where(labels.str.startswith("sawtooth(cycles=paper)"))
    unknown = pd.Series(float("nan"), path.index)
    path = _filled(path, **dict.fromkeys(_LATER_PATH_COLUMNS, unknown))
    papers = {"model": "mlp", "linear_layers": 0, "penalise_biases": True, "metric": "r2"}
    path = _filled(path, **{name: pd.Series(value, path.index) for name, value in papers.items()})
    path = _filled(path, task_name=_task_names(labels), noise=noise, cycles=cycles)
    return _filled(path, shallow_target=path["task_name"] == "teacher")
