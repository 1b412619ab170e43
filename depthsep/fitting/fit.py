"""`depthsep fit`: search the networks for a table, and save the one that it recommends."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from depthsep.fitting.byte_budget import most_parameters, spare_bytes
from depthsep.fitting.choosing import default_metric
from depthsep.fitting.folds import FoldOptions, Folds, make_folds
from depthsep.fitting.metrics import METRICS, Metric, metric_named, metrics_for
from depthsep.fitting.recipes import FULL, QUICK, SearchEffort
from depthsep.fitting.report.writing import write_fit_report
from depthsep.fitting.saved_model import SavedModel, load_model
from depthsep.fitting.saving import save_choice
from depthsep.fitting.scoring import Scorer, class_counts
from depthsep.fitting.search import FitSearch, Shape, fold_task, shapes
from depthsep.running import PathLike, cluster_address, execute_plan
from study.config.files import parse_time_limit
from study.config.rerun import Rerun
from study.execution.options import Executor, Options, Progress
from study.planning.plan import Plan
from trainables.config.entries import as_in_yaml
from trainables.data.tabular.options import TableOptions, parse_limit
from trainables.data.tabular.prepare import PreparedTable, prepare
from trainables.data.tabular.reading import Source
from trainables.errors import InputError
from trainables.paths import user_path
from trainables.settings import compute_for
from trainables.shortages import naming_shortages
from trainables.words import series

_DEFAULT_LIMIT = 20_000
_SEARCH_KEYS = ("max_params", "max_bytes", "quick", "metric", "class_weight", "all_rows")


@dataclass(frozen=True)
class FitSettings:
    source: Source
    options: TableOptions
    max_params: int | str | None
    quick: bool = False
    metric: str | None = None
    device: str = "cpu"
    seed: int = 0
    scored: bool = True
    """Whether test rows are held out, and a report written."""
    max_bytes: int | str | None = None
    class_weight: str | None = None
    all_rows: bool = False
    config_file: Path | None = None

    @property
    def name(self) -> str:
        return self.source.name if isinstance(self.source, Path) else "table"

    @property
    def effort(self) -> SearchEffort:
        return QUICK if self.quick else FULL


def _metric(asked: Metric | None, table: PreparedTable, balanced: bool) -> Metric:
    classes = table.encoder.classes
    if balanced and not classes:
        raise InputError("--class-weight is for classes. Use --weight, or change --kind.")
    if asked is None and balanced:
        return METRICS["balanced_accuracy"]
    if asked is None:
        return default_metric(class_counts(table.rows, table.encoder))
    fitting = metrics_for(classes=bool(classes))
    if asked not in fitting:
        kind = "classes" if classes else "a quantity"
        raise InputError(
            f"--metric: {asked.name} is not for {kind}. Use "
            f"{series((each.name for each in fitting), 'or')}, or change --kind."
        )
    return asked


def _rerun(settings: FitSettings) -> Rerun:
    """The arguments of `fit` that decide its result. A DataFrame has no name to give."""
    source, test = settings.source, settings.options.test
    paths = {"data": source} if isinstance(source, Path) else {}
    paths |= {"test": user_path(test)} if test else {}
    names = {key: path.absolute().name for key, path in paths.items()}
    if len(set(names.values())) < len(names):
        names["test"] = f"test/{names['test']}"
    call = {"data": None} | settings.options.model_dump(exclude_none=True) | names
    call |= {name: value for name in _SEARCH_KEYS if (value := getattr(settings, name))}
    return Rerun({"fit": as_in_yaml(call)}, {names[key]: path for key, path in paths.items()})


def _plan(settings: FitSettings, table: PreparedTable, folds: Folds, limit: int) -> Plan:
    label, effort = f"{settings.name}(target={table.encoder.target})", settings.effort
    validated = [fold_task(label, each.data, table.files) for each in folds.validated]
    finals = [
        fold_task(label, each.data, table.files) for each in (folds.refit, folds.all_rows) if each
    ]
    compute = compute_for("tuned", settings.device)
    tried = shapes(finals[-1], limit, folds.final.encoder.params, effort)
    if not validated:  # nothing could choose among them
        tried = [Shape(tried[0].budget, 1)]
    search = FitSearch(validated, finals, tried, effort, compute, settings.seed).search()
    asked = {"data": settings.name, "max_params": limit, "quick": settings.quick}
    asked |= settings.options.model_dump(exclude_none=True)
    given = ("metric", "max_bytes", "class_weight", "all_rows")
    asked |= {name: getattr(settings, name) for name in given if getattr(settings, name)}
    return Plan({"fit": asked}, _rerun(settings), compute, [*validated, *finals], [search])


def _limits(settings: FitSettings) -> tuple[int, int | None]:
    """The most parameters, and the most bytes. A parameter takes a byte or more."""
    max_params = None if settings.max_params is None else parse_limit(settings.max_params)
    if settings.max_bytes is None:
        return _DEFAULT_LIMIT if max_params is None else max_params, None
    max_bytes = parse_limit(settings.max_bytes, "--max-bytes")
    return max_bytes if max_params is None else min(max_params, max_bytes), max_bytes


@naming_shortages()
def fit_table(settings: FitSettings, folder: Path, how: Options) -> SavedModel:
    (limit, max_bytes), effort = _limits(settings), settings.effort
    asked = metric_named(settings.metric) if settings.metric else None
    if settings.class_weight not in (None, "balanced"):
        raise InputError(f"--class-weight: {settings.class_weight!r} must be balanced.")
    table = prepare(settings.source, settings.options, limit, scored=settings.scored)
    table.log()
    balanced = settings.class_weight is not None
    metric = _metric(asked, table, balanced)
    room = limit if max_bytes is None else min(limit, spare_bytes(table.encoder, max_bytes))
    options = FoldOptions(room, effort.cross_validated_rows, balanced, settings.all_rows)
    folds = make_folds(table, options)
    if max_bytes is not None:
        for saved in (folds.refit, folds.final):
            limit = min(limit, most_parameters(saved.encoder, effort.depths, max_bytes))
    save = partial(save_choice, folder, table, Scorer(folds, table.rows, metric))
    plan = _plan(settings, table, folds, limit)
    report = write_fit_report if settings.scored else None
    execute_plan(plan, folder, how, report, config_file=settings.config_file, save_model=save)
    return load_model(folder)


def fit(
    data: pd.DataFrame | PathLike,
    target: str,
    out: PathLike | None = None,
    *,
    max_params: int | str | None = None,
    max_bytes: int | str | None = None,
    quick: bool = False,
    metric: str | None = None,
    class_weight: str | None = None,
    all_rows: bool = False,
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
        max_params: The most parameters, learned encodings included. By default 20K, unless
            `max_bytes` is given.
        max_bytes: The most flash that the int8 export may take on a Cortex-M0, code included.
        quick: Search less.
        metric: What chooses the network: r2, rmse, mae, accuracy, balanced_accuracy, f1, auc or
            log_loss. By default R² or accuracy, or balanced accuracy if one class has 90% of the
            rows.
        class_weight: "balanced" gives every class the same weight in training.
        all_rows: Once the network is scored, train the one that is saved on the test rows too.
        workers: As for `run`.
        address: As for `run`.
        device: As for `run`.
        wait: As for `run`.
        time_limit: As for `run`.
        executor: As for `run`.
        on_progress: As for `run`.
        **options: Those of docs/reference/tables.md, such as `drop=["street"]` or `group="owner"`.

    Returns:
        The saved model, as `load_model` gives it. Its scores are in model.json and the report.

    Raises:
        InputError: The table, an argument or the folder is wrong. Nothing was changed.
        StudyError: The search could not go on. Calling again resumes it.

    Example:
        >>> rows = pandas.read_csv("houses/held_out.csv")
        >>> model = depthsep.fit(rows, "level", "small", max_params=40, quick=True)
    """
    source = data if isinstance(data, pd.DataFrame) else user_path(data)
    read_as = TableOptions.from_flags(target=target, **options)
    settings = FitSettings(source, read_as, max_params, quick, metric, device)
    settings = replace(settings, max_bytes=max_bytes, class_weight=class_weight, all_rows=all_rows)
    folder = user_path(Path("results", Path(settings.name).stem) if out is None else out)
    head = None if executor == "process" and address is None else cluster_address(address)
    seconds = parse_time_limit(time_limit)
    how = Options(workers, head, wait, executor, time_limit=seconds, on_progress=on_progress)
    return fit_table(settings, folder, how)
