"""The ranges and the warm-up with which each cell's learning rate and weight decay are tuned."""

from collections.abc import Sequence

from study.config.grid import Tuning
from study.planning.halving import Rungs, halve, own_point
from study.planning.searches import Space, Steps, clipped
from trainables.config.budgeted import Cell
from trainables.optimizers.catalogue import optimizer_named

_RANGES = {"lr": (1e-4, 1.0), "weight_decay": (1e-4, 10.0)}

_WARMUP = 0.05
"""Without a warm-up, a high rate wrecks a wide network on some seeds and not on others."""


def _warmup(cell: Cell, tuning: Tuning) -> float:
    if tuning.warmup is not None:
        return tuning.warmup
    training = cell.spec.training
    needs_one = "lr" in tuning.parameters and training.schedule == "cosine"  # the other has its own
    return training.warmup or (_WARMUP if needs_one else 0.0)


def tune(cells: Sequence[Cell], tuning: Tuning) -> Steps[list[Cell]]:
    """The cells, which share a task and a variant, each with its best settings."""
    # A search may leave the default ranges, but not those that the user gave.
    limits: Space = {
        name: tuning.ranges[name] for name in tuning.parameters if name in tuning.ranges
    }
    ranges = {**_RANGES, **optimizer_named(cells[0].spec.training.optimizer).ranges, **limits}
    space: Space = {name: ranges[name] for name in tuning.parameters}
    warmup = {"warmup": _warmup(cells[0], tuning)}
    ready = [cell.changed(clipped(own_point(cell, limits), limits) | warmup) for cell in cells]
    return halve(ready, space, Rungs.of(tuning), limits)
