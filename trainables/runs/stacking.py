"""Which specs of a stack share their rows, and which can train side by side."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from trainables.specs import GridSpec, PathSpec

S = TypeVar("S", GridSpec, PathSpec)
T = TypeVar("T")
R = TypeVar("R")


def sample_of(spec: GridSpec | PathSpec) -> Hashable:
    """Within a stack, this decides a spec's rows."""
    return spec.task.digest, spec.seed


def shared_rows(specs: Sequence[S], make: Callable[[S], T]) -> list[T]:
    """Make each sample once. Engines know shared rows by their being one object."""
    examples = {sample_of(spec): spec for spec in specs}
    rows = {sample: make(spec) for sample, spec in examples.items()}
    return [rows[sample_of(spec)] for spec in specs]


def in_groups(
    runs: Sequence[T], key: Callable[[T], Hashable], train: Callable[[list[T]], Sequence[R]]
) -> list[R]:
    """Train the runs with equal keys together, and return the results in the runs' order."""
    groups: dict[Hashable, list[int]] = {}
    for position, run in enumerate(runs):
        groups.setdefault(key(run), []).append(position)
    results: dict[int, R] = {}
    for positions in groups.values():
        results.update(zip(positions, train([runs[n] for n in positions]), strict=True))
    return [results[position] for position in range(len(runs))]
