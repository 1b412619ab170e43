"""A user's own Ray Tune experiment, written out as a results folder."""

import hashlib
import json
import logging
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from analysis.store.config_file import AS_GIVEN, without_home
from analysis.store.files import Json
from analysis.store.schema import PLACE
from analysis.store.writing import Store
from trainables.errors import FolderError
from trainables.results import RECORD, UNFINISHED, WEIGHTS_FILE
from trainables.words import NO_VARIANT, counted, settings_label, shared_labels

log = logging.getLogger("depthsep")

_SHOWN_ELSEWHERE = {
    "grid": {"task", "budget", "hidden_layers", "seed"},
    "path": {*PLACE["path"], "solver", "noise", "max_width"},
}
"""The keys of a config that have a column of their own in a run's place."""
_TRAINED_ALIKE = {
    "grid": ["task"],
    "path": ["task", "d", "samples", "hidden_layers", "start", "solver"],
}
"""Runs that share these must share their settings. Under a penalty, a depth may have its own."""
_NAMING_FILES = ("task", "model", "optimizer", "name", "test")


def is_result_grid(given: object) -> bool:
    return hasattr(given, "get_best_result")  # its class would need Ray


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]


def _run(trial: Any) -> Json:
    """A trial's last record, with its config and, if it did not finish, the reason."""
    run: Json = json.loads(trial.metrics[RECORD]) | {"trial": trial, "config": trial.config}
    if "result" not in run:
        ended = {"epochs": trial.metrics["epoch"], "seconds": trial.metrics["time_total_s"]}
        error = _last_line(trial.error) if trial.error else None
        run["result"] = ended | {"status": "failed" if error else "stopped", "error": error}
    if run["inherited"]:  # its settings alone do not say what was computed
        lineage = f"{run['key']} {trial.path}"
        run["key"] = hashlib.sha256(lineage.encode()).hexdigest()[: len(run["key"])]
    return run


def _tell_tables_apart(runs: list[Json]) -> None:
    shared = shared_labels((run["labels"]["task"], run["long_label"]) for run in runs)
    for run in runs:
        if run["long_label"] and run["labels"]["task"] in shared:
            run["labels"]["task"] = run["long_label"]


def _rival_keys(runs: list[Json], table: str) -> list[str]:
    """The keys in which runs differ that would otherwise be pooled, or compared as equals."""
    keys = dict.fromkeys(key for run in runs for key in run["config"])
    values = defaultdict(set)
    for run in runs:
        cell = tuple(run["labels"][name] for name in _TRAINED_ALIKE[table])
        for key in keys.keys() - _SHOWN_ELSEWHERE[table]:
            values[key, cell].add(str(run["config"].get(key)))
    differing = {key for (key, _), seen in values.items() if len(seen) > 1}
    return [key for key in keys if key in differing]


def _label(run: Json, keys: list[str]) -> str:
    given = {key: run["config"][key] for key in keys if run["config"].get(key) is not None}
    return ", ".join(filter(None, [settings_label(given), "inherited" if run["inherited"] else ""]))


def _was_sampled(runs: list[Json], key: str) -> bool:
    """Tell a number that was searched from one that was compared. Tune's results do not say.

    Most of its values have more digits than anyone types, or were not tried at all their task's
    depths.
    """
    depths, every = defaultdict(set), defaultdict(set)
    for run in runs:
        task, value = run["labels"]["task"], run["config"].get(key)
        every[task].add(run["labels"]["hidden_layers"])
        if isinstance(value, int | float) and not isinstance(value, bool):
            depths[task, value].add(run["labels"]["hidden_layers"])
    drawn = [
        float(f"{value:g}") != value or at != every[task] for (task, value), at in depths.items()
    ]
    return key != "train_rows" and sum(drawn) > len(drawn) / 2


def _digest(config: Json, sampled: set[str]) -> str:
    """What a search held fixed, by which it is told from one that was loaded apart."""
    fixed = config.keys() - sampled - _SHOWN_ELSEWHERE["grid"]
    text = settings_label({key: config[key] for key in sorted(fixed) if config[key] is not None})
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _label_variants(runs: list[Json]) -> None:
    keys, numbers = _rival_keys(runs, "grid"), dict[str, int]()
    compared = [key for key in keys if not _was_sampled(runs, key)]
    for run in runs:
        label = _label(run, keys) or NO_VARIANT
        family = _label(run, [key for key in keys if key != "train_rows"]) or NO_VARIANT
        number = numbers.setdefault(label, len(numbers))
        run["labels"] |= {"variant": label, "variant_family": family, "variant_number": number}
        if compared != keys:
            run["labels"]["search"] = _label(run, compared) or NO_VARIANT
            run["labels"]["unsampled"] = _digest(run["config"], {*keys} - {*compared})


def _label_paths(runs: list[Json]) -> None:
    keys = _rival_keys(runs, "path")
    for number, run in enumerate(runs):
        task = " + ".join(filter(None, [run["labels"]["task"], _label(run, keys)]))
        run["labels"] |= {"task": task, "trial": number, "phase": "guided"}


def _weights(trial: Any) -> bytes | None:
    if trial.checkpoint is None:
        return None
    with trial.checkpoint.as_directory() as folder:
        path = Path(folder, WEIGHTS_FILE)
        return path.read_bytes() if path.exists() else None


def _folder_for(grid: Any) -> Path:
    if grid.filesystem.type_name == "local":
        return Path(grid.experiment_path, "depthsep")
    return Path(tempfile.mkdtemp(prefix="depthsep-"))


def _plain(value: Any, key: str = "") -> Any:
    """A trial's config as YAML can hold it, without the home folder in the names of files."""
    if isinstance(value, Mapping):
        return {str(name): _plain(part, name) for name, part in value.items()}
    if isinstance(value, list | tuple | range):
        return [*map(_plain, value)]
    if hasattr(value, "tolist"):
        return value.tolist()
    if value is None or isinstance(value, int | float):
        return value
    return without_home(str(value)) if key in _NAMING_FILES else str(value)


def _manifest(grid: Any, runs: list[Json]) -> Json:
    config = {"tune_experiment": Path(grid.experiment_path).name}
    return {
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
        "config": config,
        AS_GIVEN: config | {"trials": [_plain(run["config"]) for run in runs]},
        "compute": runs[0]["spec"]["compute"],
        "planned_runs": len(runs),
        "versions": {},
        "hardware": {},
    }


def _runs_of(grid: Any) -> list[Json]:
    runs = [_run(trial) for trial in grid if RECORD in (trial.metrics or {})]
    cause = f" The first error was: {_last_line(grid.errors[0])}" if grid.errors else ""
    if not runs:
        raise FolderError(f"No trial has reported as a BudgetedMLP or a PenalisedMLP.{cause}")
    if silent := len(grid) - len(runs):
        log.warning("Left out: %s that never reported.%s", counted(silent, "trial"), cause)
    return runs


def _write(grid: Any, runs: list[Json]) -> Path:
    store = Store(_folder_for(grid))
    with store.locked():
        store.begin(_manifest(grid, runs), [{"key": run["key"], **run["labels"]} for run in runs])
        # Of two trials of one run, a finished one is written last.
        for run in sorted(runs, key=lambda run: run["result"]["status"] not in UNFINISHED):
            store.put(run["key"], run["spec"], run["result"], _weights(run["trial"]))
    return store.folder


def write_results_folders(grids: list[Any]) -> list[Path]:
    """A folder for each experiment. Labels do not depend on how trials were split among them."""
    # Tuners that were given one name share their experiment's folder.
    experiments = {grid.experiment_path: grid for grid in grids}
    runs_in: dict[str, list[Json]] = {path: [] for path in experiments}
    for grid in grids:
        runs_in[grid.experiment_path] += _runs_of(grid)
    runs = [run for of_experiment in runs_in.values() for run in of_experiment]
    _tell_tables_apart(runs)
    _label_variants([run for run in runs if run["labels"]["table"] == "grid"])
    _label_paths([run for run in runs if run["labels"]["table"] == "path"])
    return [_write(grid, runs_in[path]) for path, grid in experiments.items()]
