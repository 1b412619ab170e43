"""Specs in, results out, with no Ray involved."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from trainables.data.tasks.sources import Sources
from trainables.engines import tuned  # noqa: F401 (loads the kernels, which no run should pay for)
from trainables.errors import StudyError
from trainables.results import Result, failure
from trainables.specs import Spec, TrainedSpec

_torch_state = threading.RLock()  # its thread count and generator belong to the whole process


@cache
def _thread_pools(runner: str) -> ThreadpoolController:
    """Finding the pools takes milliseconds, and finds only those of the libraries loaded so far."""
    resolve_name(runner)
    return ThreadpoolController()


@contextmanager
def _one_core(pools: ThreadpoolController) -> Iterator[None]:
    """One thread keeps sums in one order. Weight decay breeds denormals, which are slow."""
    with _torch_state:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        try:
            with pools.limit(limits=1), np.errstate(all="ignore"), torch.enable_grad():
                yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(threads)


@contextmanager
def _full_float32(on_gpu: bool) -> Iterator[None]:
    """The caller or the environment may have allowed TF32, which keeps 10 bits of a factor."""
    backends: Any = torch.backends  # its stubs lack these settings
    operations = [backends.cuda.matmul, backends.mkldnn.matmul]
    if on_gpu:  # only then, as `cudnn.flags` in a user's module raises once these are set
        operations += [backends.cudnn.conv, backends.cudnn.rnn]
    before = [operation.fp32_precision for operation in operations]
    try:
        for operation in operations:
            operation.fp32_precision = "ieee"
        yield
    finally:
        for operation, precision in zip(operations, before, strict=True):
            operation.fp32_precision = precision


@contextmanager
def surroundings(spec: Spec) -> Iterator[None]:
    """Set torch and BLAS up so that a run gives the same result in any process."""
    on_gpu = isinstance(spec, TrainedSpec) and spec.compute.on_gpu
    with _one_core(_thread_pools(spec.runner)), _full_float32(on_gpu):
        yield


def stacks(specs: Sequence[Spec]) -> list[list[Spec]]:
    """The specs in the groups that train together, in the order of their first members."""
    groups: dict[str, list[Spec]] = {}
    for position, spec in enumerate(specs):
        groups.setdefault(spec.stack_key or str(position), []).append(spec)
    return list(groups.values())


def release_gpu() -> None:
    """Other workers share the GPU, and cannot use what this one has cached.

    After some faults every call to CUDA raises. The process must then end, or it would fail every
    run that follows.
    """
    if not torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        return
    try:
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
    except RuntimeError as error:
        fault = str(error).partition("\n")[0]
        raise StudyError(f"This process can no longer use the GPU ({fault}).") from error


def _attempt(stack: Sequence[Spec], sources: Sources) -> list[Result]:
    """Give a result for each spec, or one failure. The traceback's tensors are freed on return."""
    try:
        with surroundings(stack[0]):
            results: list[Result] = resolve_name(stack[0].runner)(stack, sources)
    except (Exception, SystemExit) as error:  # a user's task may raise anything
        results = [failure(error)]
    release_gpu()
    return results


def run_stack(stack: Sequence[Spec], sources: Sources) -> list[Result]:
    """Run one of `stacks`. The time that no run claims as its own is shared equally."""
    started, began = time.time(), time.perf_counter()
    results = _attempt(stack, sources)
    if len(results) < len(stack):  # halves need less memory, and close in on a run that raises
        half = len(stack) // 2
        return run_stack(stack[:half], sources) + run_stack(stack[half:], sources)
    unclaimed = time.perf_counter() - began - sum(result.seconds for result in results)
    share = max(unclaimed, 0) / len(stack)
    return [
        replace(result, started=result.started or started, seconds=result.seconds + share)
        for result in results
    ]


def execute(specs: Sequence[Spec], sources: Sources | None = None) -> list[Result]:
    """Run the specs and return their results in the same order. A run that raises is `failed`."""
    results: dict[int, Result] = {}
    for stack in stacks(specs):
        results.update(zip(map(id, stack), run_stack(stack, sources or {}), strict=True))
    return [results[id(spec)] for spec in specs]
