"""The ranges and the warm-up with which each cell's learning rate and weight decay are tuned."""

from collections.abc import Sequence
from dataclasses import replace

from study.config.grid import Tuning
from study.planning.cells import Cell, Choice
from study.planning.halving import Rungs, halve
from study.planning.searches import Space, Steps, clipped

_RANGES = {"lr": (1e-4, 1.0), "weight_decay": (1e-4, 10.0)}

_WARMUP = 0.05
"""Without a warm-up, a high rate wrecks a wide network on some seeds and not on others."""


def _warmup(cell: Cell, tuning: Tuning) -> float:
    if tuning.warmup is not None:
        return tuning.warmup
    return cell.spec.training.warmup or (_WARMUP if "lr" in tuning.parameters else 0.0)


def _ready_to_tune(cell: Cell, limits: Space, warmup: float) -> Cell:
    changes = clipped(cell.own_point(limits), limits) | {"warmup": warmup}
    training = cell.spec.training.model_copy(update=changes)
    return replace(cell, spec=cell.spec.model_copy(update={"training": training}))


def tune(cells: Sequence[Cell], tuning: Tuning) -> Steps[list[Choice]]:
    """A choice for each of the cells, which share a task and a variant."""
    # A search may leave the default ranges, but not those that the user gave.
    limits: Space = {
        name: tuning.ranges[name] for name in tuning.parameters if name in tuning.ranges
    }
    ranges = {**_RANGES, **cells[0].optimizer.ranges, **limits}
    space: Space = {name: ranges[name] for name in tuning.parameters}
    warmup = _warmup(cells[0], tuning)
    cells = [_ready_to_tune(cell, limits, warmup) for cell in cells]
    choices = yield from halve(cells, space, Rungs.of(tuning), limits)
    return [replace(choice, point=choice.point | {"warmup": warmup}) for choice in choices]
