"""Results as Optuna's and Ray Tune's own objects."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import optuna
import pandas as pd
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.trial import FrozenTrial, TrialState

from analysis.rules import CELL
from analysis.store.files import TUNE, read_record, record_path
from analysis.store.loading import Results
from study.planning.searches import quiet_study
from trainables.errors import InputError
from trainables.trust import check_ours, of_experiment, tune_states
from trainables.words import NO_VARIANT

if TYPE_CHECKING:
    from ray.tune import ResultGrid

Row = Mapping[Any, Any]

_STATES = {"ok": TrialState.COMPLETE, "stopped": TrialState.PRUNED}
_TUNING_CELL = ("task", "variant", "budget", "hidden_layers")


def _space(rows: pd.DataFrame, names: list[str]) -> dict[str, BaseDistribution]:
    """Each parameter ranges over the values that were tried."""
    ends = {name: (float(rows[name].min()), float(rows[name].max())) for name in names}
    return {name: FloatDistribution(low, high, log=low > 0) for name, (low, high) in ends.items()}


def _start_of(row: Row) -> datetime:
    """A record that does not say when its run began was written as the run ended."""
    folder, key = Path(row["folder"]), row["key"]
    started = (read_record(folder, key) or {}).get("result", {}).get("started")
    written = record_path(folder, key).stat().st_mtime
    return datetime.fromtimestamp(started or written - row["seconds"])


def _trial(
    row: Row, space: dict[str, BaseDistribution], objective: Callable[[Row], float]
) -> FrozenTrial:
    finished = row["status"] == "ok"
    trial = optuna.trial.create_trial(
        state=_STATES.get(row["status"], TrialState.FAIL),
        value=objective(row) if finished else None,
        params={name: row[name] for name in space},
        distributions=space,
        user_attrs={name: row[name] for name in ("key", "phase", "status", "seconds")},
    )
    trial.datetime_start = _start_of(row)
    trial.datetime_complete = trial.datetime_start + timedelta(seconds=row["seconds"])
    return trial


def _cells(frame: pd.DataFrame, cell: tuple[str, ...]) -> Iterator[tuple[str, pd.DataFrame]]:
    for (task, *place), rows in frame.groupby(list(cell)):
        pairs = zip(cell[1:], place, strict=True)
        named = [f"{column}={value}" for column, value in pairs if value != NO_VARIANT]
        yield " ".join([str(task), *named]), rows.sort_values("trial", kind="stable")


def _study(
    name: str,
    rows: pd.DataFrame,
    names: list[str],
    direction: str,
    objective: Callable[[Row], float],
) -> optuna.Study:
    study, space = quiet_study(study_name=name, direction=direction), _space(rows, names)
    study.add_trials(_trial(row, space, objective) for row in rows.to_dict("records"))
    return study


def _score(row: Row) -> float:
    """Accuracies often tie, and then the loss decides."""
    return float(row["val_score"] - 1e-6 * row["val_loss"])


def _halved_trial(
    rungs: pd.DataFrame, space: dict[str, BaseDistribution], full: int
) -> FrozenTrial:
    """Make a trial of one setting's runs. It was pruned unless the last had the `full` epochs."""
    last = rungs.to_dict("records")[-1]
    trial = _trial(last, space, lambda row: row["val_loss"])
    finished = rungs[rungs["status"] == "ok"]
    trial.datetime_start = _start_of(rungs.to_dict("records")[0])
    trial.intermediate_values = dict(zip(finished["max_epochs"], finished["val_loss"], strict=True))
    if trial.state == TrialState.COMPLETE and last["max_epochs"] < full:
        trial.state = TrialState.PRUNED
    return trial


def _halving_study(name: str, rows: pd.DataFrame, names: list[str]) -> optuna.Study:
    study, space = quiet_study(study_name=name, direction="minimize"), _space(rows, names)
    # A setting's full runs may be on several seeds. It finished only if all of them did.
    rows = rows.assign(val_loss=rows.groupby(["trial", "rung"])["val_loss"].transform("mean"))
    once = rows.sort_values(["rung", "status"]).drop_duplicates(["trial", "rung"])
    settings = once.groupby("trial")
    study.add_trials(_halved_trial(rungs, space, rows["max_epochs"].max()) for _, rungs in settings)
    return study


def optuna_studies(results: Results) -> dict[str, optuna.Study]:
    """Each search of a study as an `optuna.Study`, for `optuna.visualization`.

    Args:
        results: What `run` or `load` returned.

    Returns:
        The studies, by the name of their cell, with trials in the order in which they were asked
        for. A regularization path has the parameter `lam`, and minimises `val_loss`. A grid cell's
        tuning has `lr`, `weight_decay` or both. It minimises `val_loss`, with a pruned trial for
        each setting that got no full run. Where the runs have no `rung`, as in `fit` and in older
        searches by `trials`, it maximises `val_score` less a millionth of `val_loss`. A run that
        diverged or failed is a failed trial. Each trial has the times at which it trained, and its
        `user_attrs` has the columns `key`, `phase`, `status` and `seconds`.

    Example:
        >>> studies = depthsep.optuna_studies(depthsep.load("results/default"))
        >>> best = {name: study.best_params for name, study in studies.items()}
    """
    studies = {}
    for name, rows in _cells(results.tuning, _TUNING_CELL):
        tuned = [each for each in ("lr", "weight_decay") if rows[each].nunique() > 1] or ["lr"]
        if rows["rung"].notna().all():
            studies[name] = _halving_study(name, rows, tuned)
        else:
            studies[name] = _study(name, rows, tuned, "maximize", _score)
    for cell, of_cell in _cells(results.path, tuple(name for name in CELL if name != "solver")):
        for solver, rows in of_cell.groupby("solver"):
            is_fallback = solver != "descent" and len(rows) < len(of_cell)
            name = f"{cell} solver={solver}" if is_fallback else cell
            studies[name] = _study(name, rows, ["lam"], "minimize", lambda row: row["val_loss"])
    return studies


def result_grid(results: Results, *, trust: bool = False) -> "ResultGrid":
    """The Tune trials of a study that was run with callbacks or TensorBoard. Ray is not started.

    Args:
        results: What `run` or `load` returned.
        trust: Load the pickles in Tune's files, which can run code, even if this process did not
            write them.

    Returns:
        A `ray.tune.ResultGrid` of every logged trial of these runs. A trial's config has the run's
        settings under their column names, and its metrics are `epoch`, `train_loss` and
        `val_score` and, at the end, the run's numeric columns.

    Raises:
        InputError: None of these runs was logged.
        FolderError: The logs need `trust`.

    Example:
        >>> grid = {"tasks": "smooth_regression", "hidden_layers": 1, "budgets": 100}
        >>> results = depthsep.run({"grid": grid}, "results/logged", tensorboard=True, report=False)
        >>> best = depthsep.result_grid(results).get_best_result("val_score", "max")
    """
    from ray.tune import ExperimentAnalysis, ResultGrid

    runs = pd.concat([frame[["key", "folder"]] for frame in results.run_tables])
    folders = [Path(folder).absolute() for folder in runs["folder"].unique()]
    experiments = [each for folder in folders for each in sorted(folder.glob(f"{TUNE}/*"))]
    if not trust:
        for experiment in experiments:
            check_ours(of_experiment(experiment), experiment, "the code in Tune's pickles")
    states = [state for experiment in experiments for state in tune_states(experiment)]
    keys = set(runs["key"])
    logged = [trial for state in states for trial in ExperimentAnalysis(str(state)).trials]
    trials = [trial for trial in logged if trial.config["key"] in keys and trial.last_result]
    if not trials:
        raise InputError(
            "None of these runs was logged. Pass callbacks or tensorboard=True to run, with a "
            "folder in which the runs are not stored yet."
        )
    return ResultGrid(ExperimentAnalysis(str(states[-1]), trials=trials))
