"""Specs in, results out, with no Ray involved."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from trainables.grid_run import run_grid
from trainables.path_run import run_path
from trainables.results import Result
from trainables.specs import GridSpec, PathSpec, Spec, TheorySpec, stack_key
from trainables.tasks.sampling import Sources
from trainables.theory.bounds import run_theory

_thread_pools = cache(ThreadpoolController)  # finding the pools takes milliseconds


@contextmanager
def _one_core() -> Iterator[None]:
    """One thread keeps sums in one order. Weight decay breeds denormals, which are slow."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with _thread_pools().limit(limits=1), np.errstate(all="ignore"):
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def _dispatch(stack: Sequence[Spec], sources: Sources) -> Sequence[Result]:
    if grid := [spec for spec in stack if isinstance(spec, GridSpec)]:
        return run_grid(grid, sources)
    if path := [spec for spec in stack if isinstance(spec, PathSpec)]:
        return run_path(path, sources)
    return [run_theory(spec) for spec in stack if isinstance(spec, TheorySpec)]


def _run_stack(stack: Sequence[Spec], sources: Sources) -> list[Result]:
    began = time.perf_counter()
    try:
        results = _dispatch(stack, sources)
    except (Exception, SystemExit) as error:  # a user's task may raise anything
        if len(stack) > 1:  # let the others in the stack finish
            return [_run_stack([spec], sources)[0] for spec in stack]
        results = [Result(status="failed", error=f"{type(error).__name__}: {error}")]
    seconds = (time.perf_counter() - began) / len(stack)
    return [replace(result, seconds=seconds) for result in results]


def execute(specs: Sequence[Spec], sources: Sources | None = None) -> list[Result]:
    """Run the specs and return their results in the same order. A run that raises is `failed`."""
    stacks: dict[str, dict[str, Spec]] = {}
    for spec in specs:
        stacks.setdefault(stack_key(spec), {})[spec.key] = spec
    results: dict[str, Result] = {}
    with _one_core():
        for stack in stacks.values():
            results.update(zip(stack, _run_stack([*stack.values()], sources or {}), strict=True))
    return [results[spec.key] for spec in specs]
