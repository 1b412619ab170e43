"""`depthsep fit`: search the networks for a table, and save the one that it recommends."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.choosing import default_metric
from analysis.errors import InputError
from analysis.metrics import Metric, metric_named, metrics_for
from analysis.words import series
from depthsep.fitting.folds import Folds, make_folds
from depthsep.fitting.saving import save_choice
from depthsep.fitting.scoring import Scorer
from depthsep.running import PathLike, cluster_address, execute_plan
from depthsep.saved_model import SavedModel, load_model
from study.config.files import parse_time_limit
from study.execution.options import Executor, Options, Progress
from study.planning.fit import FitSearch, Shape, fold_task, shapes
from study.planning.plan import Plan, compute_for
from study.planning.recipes import FULL, QUICK, SearchEffort
from study.tabular.options import TableOptions, parse_limit
from study.tabular.prepare import PreparedTable, prepare
from study.tabular.reading import Source


@dataclass(frozen=True)
class FitSettings:
    source: Source
    options: TableOptions
    max_params: int | str
    quick: bool = False
    metric: str | None = None
    device: str = "cpu"
    seed: int = 0
    scored: bool = True
    """Whether test rows are held out, and a report written."""

    @property
    def name(self) -> str:
        return self.source.name if isinstance(self.source, Path) else "table"

    @property
    def effort(self) -> SearchEffort:
        return QUICK if self.quick else FULL


def _metric(asked: Metric | None, folds: Folds) -> Metric:
    data = folds.refit.data
    if asked is None:
        return default_metric(np.bincount(data.train.y) if data.classes else None)
    fitting = metrics_for(classes=data.classes > 0)
    if asked not in fitting:
        kind = "classes" if data.classes else "a quantity"
        raise InputError(
            f"--metric: {asked.name} is not for {kind}. Use "
            f"{series((each.name for each in fitting), 'or')}, or change --kind."
        )
    return asked


def _plan(settings: FitSettings, table: PreparedTable, folds: Folds, limit: int) -> Plan:
    label, effort = f"{settings.name}(target={table.encoder.target})", settings.effort
    validated = [fold_task(label, each.data, table.files) for each in folds.validated]
    refit = fold_task(label, folds.refit.data, table.files)
    compute = compute_for("tuned", settings.device)
    tried = shapes(refit, limit, folds.refit.encoder.params, effort)
    if not validated:  # nothing could choose among them
        tried = [Shape(tried[0].budget, 1)]
    search = FitSearch(validated, refit, tried, effort, compute, settings.seed).search()
    asked = {"data": settings.name, "max_params": limit, "quick": settings.quick}
    asked |= settings.options.model_dump(exclude_none=True)
    asked |= {"metric": settings.metric} if settings.metric else {}
    return Plan({"fit": asked}, compute, [*validated, refit], [search])


def fit_table(settings: FitSettings, folder: Path, how: Options) -> SavedModel:
    limit = parse_limit(settings.max_params)
    asked = metric_named(settings.metric) if settings.metric else None
    table = prepare(settings.source, settings.options, limit, scored=settings.scored)
    table.log()
    folds = make_folds(table, limit, settings.effort.cross_validated_rows)
    scorer = Scorer(folds, table.rows.test, _metric(asked, folds))
    save = partial(save_choice, folder, table, scorer)
    plan = _plan(settings, table, folds, limit)
    execute_plan(plan, folder, how, report=settings.scored, save_model=save)
    return load_model(folder)


def fit(
    data: pd.DataFrame | PathLike,
    target: str,
    out: PathLike | None = None,
    *,
    max_params: int | str = "20K",
    quick: bool = False,
    metric: str | None = None,
    workers: int | None = None,
    address: str | None = None,
    device: str = "cpu",
    wait: float = 15,
    time_limit: float | str | None = None,
    executor: Executor = "auto",
    on_progress: Callable[[Progress], None] | None = None,
    **options: Any,
) -> SavedModel:
    """Choose a small network for a table, score it on held-out rows, and save it with a report.

    Args:
        data: A DataFrame, or the path of a table.
        target: The column to predict.
        out: The folder to write. By default results/NAME, after the file.
        max_params: The most parameters, learned encodings included.
        quick: Search less.
        metric: What chooses the network: r2, rmse, mae, accuracy, balanced_accuracy, auc or
            log_loss. By default R² or accuracy, or balanced accuracy if one class has 90% of the
            rows.
        workers: As for `run`.
        address: As for `run`.
        device: As for `run`.
        wait: As for `run`.
        time_limit: As for `run`.
        executor: As for `run`.
        on_progress: As for `run`.
        **options: Those of docs/data.md, such as `drop=["street"]` or `group="owner"`.

    Returns:
        The saved model, as `load_model` gives it. Its scores are in model.json and the report.

    Raises:
        InputError: The table, an argument or the folder is wrong. Nothing was changed.
        StudyError: The search could not go on. Calling again resumes it.

    Example:
        >>> rows = pandas.read_csv("houses/held_out.csv")
        >>> model = depthsep.fit(rows, "level", "small", max_params=40, quick=True)
    """
    source = data if isinstance(data, pd.DataFrame) else Path(data).expanduser()
    read_as = TableOptions.from_flags(target=target, **options)
    settings = FitSettings(source, read_as, max_params, quick, metric, device)
    folder = Path("results", Path(settings.name).stem) if out is None else Path(out).expanduser()
    head = None if executor == "process" and address is None else cluster_address(address)
    seconds = None if time_limit is None else parse_time_limit(time_limit)
    how = Options(workers, head, wait, executor, time_limit=seconds, on_progress=on_progress)
    return fit_table(settings, folder, how)
