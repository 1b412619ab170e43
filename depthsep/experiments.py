"""Results as Optuna's and Ray Tune's own objects."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import optuna
import pandas as pd
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.trial import FrozenTrial, TrialState

from analysis.errors import InputError
from analysis.rules import CELL
from analysis.store.files import TUNE
from analysis.store.loading import Results
from study.planning.searches import quiet_study, tuning_loss

if TYPE_CHECKING:
    from ray.tune import ResultGrid

Row = Mapping[Any, Any]

_TUNING_CELL = ("task", "budget", "hidden_layers")


def _space(rows: pd.DataFrame, names: list[str]) -> dict[str, BaseDistribution]:
    """Each parameter ranges over the values that were tried."""
    ends = {name: (float(rows[name].min()), float(rows[name].max())) for name in names}
    return {name: FloatDistribution(low, high, log=low > 0) for name, (low, high) in ends.items()}


def _trial(
    row: Row, space: dict[str, BaseDistribution], objective: Callable[[Row], float]
) -> FrozenTrial:
    finished = row["status"] == "ok"
    return optuna.trial.create_trial(
        state=TrialState.COMPLETE if finished else TrialState.FAIL,
        value=objective(row) if finished else None,
        params={name: row[name] for name in space},
        distributions=space,
        user_attrs={name: row[name] for name in ("key", "phase", "status", "seconds")},
    )


def _cells(frame: pd.DataFrame, cell: tuple[str, ...]) -> Iterator[tuple[str, pd.DataFrame]]:
    for (task, *place), rows in frame.groupby(list(cell)):
        named = [f"{column}={value}" for column, value in zip(cell[1:], place, strict=True)]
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


def optuna_studies(results: Results) -> dict[str, optuna.Study]:
    """Each search of a study as an `optuna.Study`, for `optuna.visualization`.

    Args:
        results: What `run` or `load` returned.

    Returns:
        The studies, by the name of their cell, with trials in the order in which they were asked
        for. A regularization path has the parameter `lam`, and minimises `val_loss`. A grid cell's
        tuning has `lr`, `weight_decay` or both, and maximises `val_score` less a millionth of
        `val_loss`, which breaks ties. A run that diverged or failed is a failed trial. Each trial's
        `user_attrs` has the columns `key`, `phase`, `status` and `seconds`.

    Example:
        >>> studies = depthsep.optuna_studies(depthsep.load("results/default"))
        >>> best = {name: study.best_params for name, study in studies.items()}
    """
    studies = {}
    for name, rows in _cells(results.tuning, _TUNING_CELL):
        tuned = [each for each in ("lr", "weight_decay") if rows[each].nunique() > 1] or ["lr"]
        studies[name] = _study(name, rows, tuned, "maximize", lambda row: -tuning_loss(row))
    for name, rows in _cells(results.path, CELL):
        studies[name] = _study(name, rows, ["lam"], "minimize", lambda row: row["val_loss"])
    return studies


def result_grid(results: Results) -> "ResultGrid":
    """The Tune trials of a study that was run with callbacks or TensorBoard. Ray is not started.

    Args:
        results: What `run` or `load` returned.

    Returns:
        A `ray.tune.ResultGrid` of every logged trial of these runs. A trial's config has the run's
        settings under their column names, and its metrics are `epoch`, `train_loss` and
        `val_score` and, at the end, the run's numeric columns.

    Raises:
        InputError: None of these runs was logged.

    Example:
        >>> grid = {"tasks": "smooth_regression", "hidden_layers": 1, "budgets": 100}
        >>> results = depthsep.run({"grid": grid}, "results/logged", tensorboard=True, report=False)
        >>> best = depthsep.result_grid(results).get_best_result("val_score", "max")
    """
    from ray.tune import ExperimentAnalysis, ResultGrid

    runs = pd.concat([frame[["key", "folder"]] for frame in results.run_tables])
    states = [
        state
        for folder in runs["folder"].unique()
        for state in sorted(Path(folder).absolute().glob(f"{TUNE}/*/experiment_state-*.json"))
    ]
    keys = set(runs["key"])
    logged = [trial for state in states for trial in ExperimentAnalysis(str(state)).trials]
    trials = [trial for trial in logged if trial.config["key"] in keys and trial.last_result]
    if not trials:
        raise InputError(
            "None of these runs was logged. Pass callbacks or tensorboard=True to run, with a "
            "folder in which the runs are not stored yet."
        )
    return ResultGrid(ExperimentAnalysis(str(states[-1]), trials=trials))
