"""A study from plan to stored results."""

import signal
import time
from dataclasses import dataclass

import psutil

from analysis.errors import InputError, StudyError
from analysis.store.files import MANIFEST
from study.execution.agenda import Agenda
from study.execution.launch import ray_session
from study.execution.manifest import cores, manifest
from study.execution.progress import duration, show_progress
from study.execution.store import Store, write_json
from study.planning.plan import Plan

_START_SECONDS = 12


@dataclass(frozen=True)
class Where:
    """The machines to run on."""

    workers: int | None = None
    address: str | None = None
    wait: float = 15


def local_workers(plan: Plan, where: Where) -> int:
    """Check the plan against this machine, and say how many workers it has room for."""
    if where.address:
        return where.workers or cores()
    if plan.compute.device == "cuda":
        import torch

        if not torch.cuda.is_available():
            raise InputError("--device cuda: torch finds no CUDA GPU here. Use --device cpu.")
    if where.workers and where.workers > 4 * cores():
        raise InputError(f"--workers: {where.workers} is too many for {cores()} cores.")
    memory = psutil.virtual_memory().total
    return min(where.workers or cores(), int(memory // plan.check_memory(memory, "this machine")))


def dry_run(plan: Plan, store: Store, where: Where) -> None:
    workers, agenda = local_workers(plan, where), Agenda(plan.searches, store)
    for progress in agenda.progress:
        runs = progress.search.runs if progress.asked else progress.runs
        print(f"{progress.search.description}: {progress.stored}/{runs} stored")
    seconds = 0 if agenda.finished else _START_SECONDS + agenda.seconds_left / workers
    print(
        f"{agenda.total_runs:,} runs, {agenda.done_runs:,} stored, "
        f"{agenda.total_runs - agenda.done_runs:,} to train: about {duration(seconds)} on "
        f"{workers} worker{'s' * (workers > 1)}."
    )


def _train(plan: Plan, agenda: Agenda, where: Where, workers: int) -> None:
    workers = min(workers, agenda.total_runs - agenda.done_runs)
    with ray_session(where.address, workers) as scratch, show_progress(agenda, workers) as tick:
        from study.execution.capacity import (
            Capacity,  # these import Ray, which must wait for its settings
        )
        from study.execution.tuner import run_on_tune

        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ray has set its own
        limit = where.workers if where.address else workers
        capacity = Capacity(plan.compute.device, limit, where.wait)
        if where.address:
            plan.check_memory(capacity.largest_memory(), "the cluster's largest node")
        run_on_tune(agenda, plan.sources, capacity, scratch, tick)
    if not agenda.finished:
        raise StudyError(f"Ray Tune stopped with {agenda.open_runs} runs open.")


def run_study(plan: Plan, store: Store, where: Where, workers: int) -> int:
    """Train whatever the (locked) store lacks, and return the number of runs that failed."""
    began = time.monotonic()
    agenda = Agenda(plan.searches, store)
    for path in store.damaged:
        print(f"{path} is damaged (torn or corrupt), so that run will be repeated.")
    store.start_index(agenda.new_index_entries())
    write_json(store.folder / MANIFEST, manifest(plan, agenda.total_runs))
    if not agenda.finished:
        _train(plan, agenda, where, workers)
        write_json(store.folder / MANIFEST, manifest(plan, agenda.total_runs))
    trained = agenda.trained.total()
    print(
        f"{agenda.total_runs:,} runs: {trained:,} trained, {agenda.total_runs - trained:,} already "
        f"stored, in {duration(time.monotonic() - began)}."
    )
    for error, count in agenda.errors.most_common(5):
        print(f"{count:,} failed: {error}")
    return agenda.trained["failed"]
