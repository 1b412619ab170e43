"""Specs in, results out, with no Ray involved."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from trainables.data.tasks.sources import Sources
from trainables.engines import tuned  # noqa: F401 (loads the kernels, which no run should pay for)
from trainables.results import OnMetrics, Result, failure
from trainables.runs.boosting import run_boosting
from trainables.runs.fit import run_fit
from trainables.runs.grid import run_grid
from trainables.runs.path import run_path
from trainables.runs.theory import run_certificates, run_least_errors, run_theory
from trainables.specs import Spec

_RUNNERS: dict[str, Any] = {
    "grid": run_grid,
    "fit": run_fit,
    "boosting": run_boosting,
    "path": run_path,
    "theory": run_theory,
    "certificate": run_certificates,
    "least_error": run_least_errors,
}
_torch_state = threading.RLock()  # its thread count and generator belong to the whole process


@cache
def _thread_pools(with_sklearn: bool) -> ThreadpoolController:
    """Finding the pools takes milliseconds, and finds only those of the libraries loaded so far."""
    if with_sklearn:
        import_module("trainables.distillation.student_rows")
    return ThreadpoolController()


@contextmanager
def _one_core(with_sklearn: bool) -> Iterator[None]:
    """One thread keeps sums in one order. Weight decay breeds denormals, which are slow."""
    with _torch_state:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        try:
            with (
                _thread_pools(with_sklearn).limit(limits=1),
                np.errstate(all="ignore"),
                torch.enable_grad(),
            ):
                yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(threads)


def stacks(specs: Sequence[Spec]) -> list[list[Spec]]:
    """The specs in the groups that train together, in the order of their first members."""
    groups: dict[str, list[Spec]] = {}
    for position, spec in enumerate(specs):
        groups.setdefault(spec.stack_key or str(position), []).append(spec)
    return list(groups.values())


def run_stack(
    stack: Sequence[Spec], sources: Sources, on_metrics: OnMetrics | None = None
) -> list[Result]:
    """Run one of `stacks`. `on_metrics` follows the training of a stack of one."""
    began = time.perf_counter()
    kind = stack[0].kind
    try:
        with _one_core(with_sklearn=kind in ("fit", "boosting")):
            results = _RUNNERS[kind](stack, sources, on_metrics)
    except (Exception, SystemExit) as error:  # a user's task may raise anything
        if len(stack) > 1:  # let the others in the stack finish
            return [run_stack([spec], sources)[0] for spec in stack]
        results = [failure(error)]
    seconds = (time.perf_counter() - began) / len(stack)
    return [replace(result, seconds=seconds) for result in results]


def execute(specs: Sequence[Spec], sources: Sources | None = None) -> list[Result]:
    """Run the specs and return their results in the same order. A run that raises is `failed`."""
    results: dict[int, Result] = {}
    for stack in stacks(specs):
        results.update(zip(map(id, stack), run_stack(stack, sources or {}), strict=True))
    return [results[id(spec)] for spec in specs]
