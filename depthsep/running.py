"""Running a study: the one way in, for Python, the command line and `fit`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.report.ownership import check_writable, holds_a_study
from analysis.store.config_file import CONFIG, SPARE, began_as_ours, write_config
from analysis.store.files import MODEL_FILES, draft_in, read_manifest, records_folder
from analysis.store.history import replace_model
from analysis.store.writing import Store
from depthsep.reporting import WriteReport, write_and_log_report
from study.config.files import load_config, parse_config, preset_path
from study.config.schema import Config
from study.execution import machine
from study.execution.options import Executor, Options, Progress
from study.execution.preview import describe, few_notes
from study.execution.runner import run_plan
from study.planning.plan import Plan, make_plan
from trainables.errors import FolderError, InputError, RunsFailedError, StudyError
from trainables.paths import user_path
from trainables.shortages import naming_shortages
from trainables.words import counted

if TYPE_CHECKING:
    from analysis.store.loading import Results

    SaveModel = Callable[[Results], None]

PathLike = str | os.PathLike[str]


def default_folder(config_file: Path | None) -> Path:
    """All results folders' configs have the same name, so each goes back to its own folder."""
    if config_file is None:
        return Path("results", "study")
    folder, is_ours = config_file.parent, began_as_ours(config_file)
    if config_file.name in (CONFIG, SPARE):
        # Beside a spare, a user's own config.yaml is not the one that the folder ran.
        if (is_ours or not (folder / SPARE).exists()) and holds_a_study(folder):
            return records_folder(folder)
        if is_ours:
            return Path("results", folder.resolve().name)
    return Path("results", config_file.stem)


@dataclass(frozen=True)
class ConfigSource:
    """A config, with where it came from."""

    config: Config
    file: Path | None

    @property
    def base(self) -> Path:
        return self.file.parent if self.file else Path()

    def folder(self, out: PathLike | None) -> Path:
        return user_path(default_folder(self.file) if out is None else out, error=FolderError)


def _read_config(config: Mapping[str, Any] | PathLike, **overrides: Any) -> ConfigSource:
    if isinstance(config, Mapping):
        checked, file = parse_config(config), None
    elif isinstance(config, str | os.PathLike):
        file = user_path(config)
        if isinstance(config, str) and config.isidentifier() and not file.is_file():
            file = preset_path(config)
        checked = load_config(file)
    else:
        raise InputError(f"config: {config!r} must be a dict, a YAML file or a preset's name.")
    given = {key: value for key, value in overrides.items() if value is not None}
    return ConfigSource(parse_config(checked.given() | given), file)


def cluster_address(address: str | None) -> str | None:
    """Return the address of the cluster to join, or None to run on this machine."""
    address = os.environ.get("RAY_ADDRESS") if address is None else address
    return None if address in ("", "local") else address


def _load(folder: Path) -> "Results":
    # pandas takes a while to import, and training need not wait for it.
    from analysis.store.loading import load

    return load(folder)


def _train(
    plan: Plan, store: Store, options: Options, save_model: "SaveModel | None"
) -> "tuple[Results, int]":
    """Return the results, and the number of runs that failed."""
    folder = store.folder
    if save_model and (folder / MODEL_FILES[0]).exists():
        with draft_in(folder) as draft:  # so that the folder's model stays until there is a new one
            failed = run_plan(plan, Store(folder, listing=draft), options)
            results = _load(draft)
            replace_model(folder, draft, partial(save_model, results))
        write_config(folder, read_manifest(folder), store.config)
        return results, failed
    failed = run_plan(plan, store, options)
    results = _load(folder)
    if save_model:
        save_model(results)
    return results, failed


@naming_shortages()
def execute_plan(
    plan: Plan,
    folder: Path,
    options: Options,
    report: WriteReport | None,
    *,
    config_file: Path | None = None,
    save_model: "SaveModel | None" = None,
) -> "Results":
    """Train what the folder lacks, and report. `save_model` is called in between."""
    inputs = [*plan.files, config_file] if config_file else plan.files
    try:
        check_writable(folder, inputs, writes_model=save_model is not None)
        store = Store(folder, config=config_file)
        with store.locked():
            results, failed = _train(plan, store, options, save_model)
            if report:
                report(folder, results, machine.cores() if options.executor == "tune" else 1)
    except OSError as error:
        raise StudyError(f"{error}.") from error
    if failed:
        raise RunsFailedError(f"{counted(failed, 'run')} failed.", results)
    return results


@naming_shortages()
def run(
    config: Mapping[str, Any] | PathLike = "default",
    out: PathLike | None = None,
    *,
    workers: int | None = None,
    address: str | None = None,
    device: str = "cpu",
    wait: float = 15,
    keep_weights: bool | None = None,
    time_limit: float | str | None = None,
    callbacks: Sequence[Any] | None = None,
    tensorboard: bool = False,
    executor: Executor = "auto",
    report: bool = True,
    on_progress: Callable[[Progress], None] | None = None,
) -> "Results":
    """Run a study, or resume it: only the runs that `out` lacks are trained.

    If you have started Ray, it is used and left running. Notes go to the logger "depthsep".

    Args:
        config: A dict with the keys of docs/reference/config.md, the path of a YAML file, or a
            preset's name. Paths in a dict start at the working folder.
        out: The results folder. By default results/NAME, after the file or preset, or
            results/study for a dict. The config.yaml of a results folder resumes that folder.
        workers: Runs at a time. By default one for each core.
        address: HOST:PORT of a Ray cluster's head, or "auto". By default RAY_ADDRESS, if set.
        device: "cpu" or "cuda".
        wait: Seconds to wait for a cluster node that fits a trial.
        keep_weights: By default the networks of scored runs and chosen λs are stored. True stores
            every λ's too, and False none. Overrides the config's key of this name.
        time_limit: A run that takes longer is ended and fails: seconds, or text such as "10m".
            Overrides the config's key.
        callbacks: `ray.tune.Callback` objects. With any, each run is a Tune trial of its own that
            reports `epoch`, `train_loss` and `val_score`, and the experiment is kept in out/tune.
        tensorboard: The same, with Tune's TensorBoard logger added.
        executor: "tune" trains on Ray Tune, and "process" in this process, a run at a time. "auto"
            takes "process" for a few seconds' work on built-in tasks or tables. Results are equal.
        report: Write the tables, figures and report too.
        on_progress: Is called often with a `Progress`.

    Returns:
        `Results`, whose DataFrames have the columns that docs/reference/columns.md explains.

    Raises:
        InputError: The config, an argument or the folder is wrong. Nothing was changed, unless a
            file of yours is in the way of the report: then the runs are saved.
        RunsFailedError: Some runs failed. Its `results` has them all, and each one's `error`.
        StudyError: The study could not go on. Calling again resumes it.

    Example:
        >>> grid = {"tasks": "smooth_regression", "hidden_layers": [1, 2], "budgets": 300}
        >>> results = depthsep.run({"grid": grid}, out="results/small", report=False)
        >>> means = results.runs.groupby("hidden_layers")["test_score"].mean()
    """
    source = _read_config(config, keep_weights=keep_weights, time_limit=time_limit)
    options = Options(
        workers=workers,
        address=None if executor == "process" and address is None else cluster_address(address),
        wait=wait,
        executor=executor,
        callbacks=callbacks or (),
        tensorboard=tensorboard,
        time_limit=source.config.time_limit,
        on_progress=on_progress,
    )
    folder = source.folder(out)
    plan = make_plan(source.config, source.base, device)
    write = write_and_log_report if report else None
    return execute_plan(plan, folder, options, write, config_file=source.file)


@naming_shortages()
def dry_run(
    config: PathLike, out: PathLike | None, device: str, options: Options, **overrides: Any
) -> list[str]:
    """What `run` would do, in lines of text. Nothing is written."""
    source = _read_config(config, **overrides)
    folder = source.folder(out)
    with few_notes() as notes:
        plan = make_plan(source.config, source.base, device)
        check_writable(folder, plan.files, writes_model=False)
        return describe(plan, Store(folder), options, notes)
