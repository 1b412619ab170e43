"""A user's own task, held to the small sample, or probe, from which its digest was made."""

from dataclasses import replace
from typing import Any

import torch

from trainables.data.arrays import Array, Split
from trainables.data.tasks.sampling import TaskFunction, draw, standardise
from trainables.data.tasks.sources import TaskCode, digest
from trainables.data.user_code import load_function
from trainables.settings import TaskRef

_PROBE_ROWS = 256
_ROUNDING = 1e-4
"""Other threads or another processor may move a value by this share of its column's deviation."""


class TaskChangedError(RuntimeError):
    def __init__(self, task: TaskRef) -> None:
        super().__init__(
            f"{task.name} no longer gives the sample that it gave when its study began, so "
            "something that it reads or imports has changed. Put that back, or run the study "
            "again to train on the new rows"
        )


def draw_probe(function: TaskFunction, parameters: dict[str, Any]) -> Split:
    return draw(function, _PROBE_ROWS, 0, parameters, torch.float64)


def task_digest(code: TaskCode) -> str:
    """With the probe in it, the digest also changes with what the code imports or reads."""
    probe = code.probe
    if probe is None:
        return digest(code.text)
    if probe.has_classes:
        return digest(code.text, probe)
    forms = [standardise(probe, 0, 1)]
    if code.scales_target:
        forms.append(standardise(probe, probe.y.mean(), probe.y.std() or 1))
    return digest(code.text, *forms)


def with_probe(code: TaskCode, task: TaskRef, d: int | None) -> TaskCode:
    """Before format 4 a folder kept only the probe's digest, so draw the probe again."""
    parameters = task.parameters if d is None else {**task.parameters, "d": d}
    code = replace(code, probe=draw_probe(load_function(code, task.name), parameters))
    if task_digest(code) != task.digest:
        raise TaskChangedError(task)
    return code


def _agree(old: Array, new: Array) -> bool:
    if (old.shape, old.dtype) != (new.shape, new.dtype):
        return False
    return bool((abs(new - old) <= _ROUNDING * old.std(axis=0)).all())


def _load_unchanged(code: TaskCode, task: TaskRef, parameters: dict[str, Any]) -> TaskFunction:
    """The file is run anew each time, as what it has read or cached may be out of date."""
    function = load_function(code, task.name)
    old, new = code.probe, draw_probe(function, parameters)
    if old is None or not (_agree(old.x, new.x) and _agree(old.y, new.y)):
        raise TaskChangedError(task)
    return function


def checked_function(code: TaskCode, task: TaskRef) -> TaskFunction:
    """The task's function, which raises rather than return the rows of a task that has changed."""

    def sample(rows: int, generator: torch.Generator, /, **parameters: Any) -> Any:
        drawn = _load_unchanged(code, task, parameters)(rows, generator, **parameters)
        _load_unchanged(code, task, parameters)  # a file may have changed during the draw
        return drawn

    return sample
