"""A study from plan to stored results."""

import logging
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.store import history
from analysis.store.files import TUNE
from analysis.store.writing import Store
from study.execution import machine
from study.execution.in_process import InProcessExecutor, ReportProgress
from study.execution.manifest import manifest
from study.execution.options import Options, Progress
from study.execution.run_queue import RunQueue
from study.execution.time_left import ShareDone, TimeLeft
from study.planning.plan import Plan
from trainables.data.tasks.sources import pack
from trainables.errors import InputError
from trainables.words import counted, duration

if TYPE_CHECKING:
    from study.execution.tune_executor import TuneExecutor

log = logging.getLogger("depthsep")

_START_SECONDS = 6
"""Starting Ray and its workers."""
_TRIAL_SECONDS = 0.015
"""What a trial costs Tune's driver, which handles one at a time."""
_BESIDE_WORKERS = 0.7e9
"""The bytes that this process and Ray's own take."""


def local_workers(plan: Plan, options: Options) -> int:
    """Check the plan against this machine, and say how many workers it has room for."""
    cores = machine.cores()
    if options.address or _users_ray_is_running():
        return options.workers or cores
    if plan.compute.device == "cuda":
        import torch

        if not torch.cuda.is_available():
            raise InputError("--device cuda: torch finds no CUDA GPU here. Use --device cpu.")
    if options.workers and options.workers > 4 * cores:
        raise InputError(f"--workers: {options.workers} is too many for {cores} cores.")
    memory = machine.memory_bytes()
    room = (memory - _BESIDE_WORKERS) // plan.check_memory(memory, "this machine")
    return max(1, min(options.workers or cores, int(room)))


def _users_ray_is_running() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def seconds_on_ray(queue: RunQueue, workers: int) -> float:
    handling = _TRIAL_SECONDS * (queue.total_runs - queue.done_runs)
    return _START_SECONDS + max(handling, (queue.seconds_left + handling) / workers)


def _runs_in_process(plan: Plan, queue: RunQueue, options: Options, workers: int) -> bool:
    if queue.finished or options.executor == "process":
        return True
    if options.executor == "tune" or options.needs_tune or _users_ray_is_running():
        return False
    # A user's code could crash or hang, and must not take the caller with it.
    is_quicker = queue.seconds_left < seconds_on_ray(queue, max(workers, 2))
    return is_quicker and not plan.has_users_code


@contextmanager
def _executor(
    plan: Plan, queue: RunQueue, store: Store, options: Options
) -> "Iterator[InProcessExecutor | TuneExecutor]":
    """An executor that is ready to train. Whatever could refuse the study does so in here."""
    workers = local_workers(plan, options)
    if _runs_in_process(plan, queue, options, workers):
        yield InProcessExecutor()
        return

    from study.execution.ray_adapter import ray_session  # Ray is slow to import
    from study.execution.tune_executor import tune_executor

    workers = min(workers, queue.total_runs - queue.done_runs)
    logs = history.next_numbered(store.folder / TUNE) if options.logs_each_run else None
    _check_callbacks(options)
    with ray_session(options.address, workers) as session:
        yield tune_executor(plan, options, session, workers, logs)


def _check_callbacks(options: Options) -> None:
    for callback in options.callbacks:
        if not isinstance(callback, import_module("ray.tune").Callback):
            raise InputError(f"callbacks: {callback!r} is not a ray.tune.Callback object.")


def _progress_reporter(queue: RunQueue, options: Options, workers: int) -> ReportProgress:
    began, named, forecast = time.monotonic(), set[str](), TimeLeft(workers)
    share = ShareDone()

    def report_progress(overdue: Sequence[str]) -> None:
        for name in sorted(set(overdue) - named):
            named.add(name)
            log.warning("Far overdue: %s. If it hangs, --time-limit would end it.", name)
        if options.on_progress is None:
            return
        done, left = queue.seconds_trained, max(queue.seconds_left, 0)
        seconds = forecast.seconds_left(time.monotonic() - began, queue.trained, done, left)
        fraction = 1.0 if queue.finished else share.after(done, left)
        runs, asked = (queue.done_runs, queue.total_runs), (queue.asked_runs, queue.extra_runs)
        options.on_progress(Progress(*runs, fraction, seconds, tuple(overdue), *asked))

    return report_progress


def _set_aside_other_study(
    plan: Plan, queue: RunQueue, store: Store, earlier_keys: set[str]
) -> Path | None:
    """Set aside a different study that the folder holds, and say where it went."""
    ignored = {"labels": None, "keep_weights": None}  # these alone make no new study
    stored = history.stored_config(store.listing)
    same_config = stored | ignored == plan.config | ignored
    if same_config and earlier_keys <= queue.keys:
        return None
    return history.set_aside(store.listing)


def _log_summary(queue: RunQueue, seconds: float) -> None:
    runs = len(queue.keys)  # searches may ask for one run twice
    log.info(
        f"{runs:,} runs: {queue.trained:,} trained, {runs - queue.trained:,} already stored, in "
        f"{duration(seconds)}."
    )
    if repeats := queue.done_runs - runs:
        log.info("Searches shared runs, which spared %s.", f"{repeats:,}")
    errors = Counter(result["error"] for result in queue.failures.values())
    for error, count in errors.most_common(5):
        log.info("%s failed: %s", f"{count:,}", error)


def run_plan(plan: Plan, store: Store, options: Options) -> int:
    """Train whatever the (locked) store lacks, and return the number of runs that failed."""
    began, queue = time.monotonic(), RunQueue(plan, store)
    earlier_keys = history.listed_keys(store.listing)
    # First, as a private Ray has a home folder of its own.
    given, code = plan.rerun.for_folder(store.folder)
    with _executor(plan, queue, store, options) as executor:
        kept = _set_aside_other_study(plan, queue, store, earlier_keys)
        store.begin(manifest(plan, queue.total_runs, given), queue.new_index_entries())
        for place, text in code.items():
            store.put_code(place, text)
        for digest, source in plan.sources.items():
            store.put_source(digest, pack(source))
        try:
            if not queue.finished:
                report_progress = _progress_reporter(queue, options, executor.workers)
                report_progress([])
                executor.run_all(queue, plan.sources, report_progress)
                store.write_manifest(manifest(plan, queue.total_runs, given))
            queue.weights.decide()
        finally:
            if dropped := len(earlier_keys - queue.keys):
                log.warning(
                    "This folder held a different study, and the tables no longer list %s of it. "
                    "It is kept in %s, which `depthsep report` and `depthsep.load` can open.",
                    counted(dropped, "earlier run"),
                    kept,
                )
    _log_summary(queue, time.monotonic() - began)
    return len(queue.failures)
