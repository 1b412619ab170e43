"""Choosing each cell's learning rate and weight decay: by successive halving, or by full runs."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.store.collapse import judged
from study.config.grid import Tuning
from study.planning.cells import Cell, Choice
from study.planning.halving import SHORT, Rungs, halve, rung_epochs
from study.planning.searches import (
    Point,
    Space,
    Steps,
    clipped,
    distinct,
    minimise,
    together,
    tuning_loss,
)
from trainables.quantities import rounded
from trainables.words import series

_RANGES = {"lr": (1e-4, 1.0), "weight_decay": (1e-4, 10.0)}
_RANGES_FOR_TRIALS = {"lr": (1e-4, 0.1), "weight_decay": (1e-4, 3.0)}
"""Stored searches by `trials` would take another course in any other range."""

_WARMUP = 0.05
"""Without a warm-up, a high rate wrecks a wide network on some seeds and not on others."""

_EDGE = 0.05
"""The share of a range, on a log scale, that counts as its end."""


def _space(cell: Cell, tuning: Tuning) -> Space:
    usual = _RANGES_FOR_TRIALS if tuning.trials else _RANGES
    ranges = {**usual, **cell.optimizer.ranges} | tuning.ranges
    return {name: ranges[name] for name in tuning.parameters}


def _limits(tuning: Tuning) -> Space:
    """The ranges that the user gave. A search may leave the default ones, but not these."""
    return {name: ends for name, ends in tuning.ranges.items() if name in tuning.parameters}


def _within(point: Point, tuning: Tuning) -> Point:
    return point | clipped(point, _limits(tuning))


def _choice(point: Point, space: Space) -> Choice:
    def at_an_end(name: str) -> bool:
        low, high = space[name]
        margin = (high / low) ** _EDGE
        too_low = point[name] <= low * margin and name != "weight_decay"  # less is as good as none
        return too_low or point[name] >= high / margin

    return Choice(point, series(filter(at_an_end, space)) or None)


def _by_trials(cell: Cell, tuning: Tuning) -> Steps[Choice]:
    """Full runs: the task's settings, a faster rate, that with a strong decay, and then TPE's."""
    own, space, trials = cell.own_point(_RANGES), _space(cell, tuning), tuning.trials or 1
    fast = own | {"lr": rounded(5 * own["lr"])}
    decayed = fast | {"weight_decay": cell.optimizer.strong_decay}
    candidates = [_within(point, tuning) for point in (own, fast, decayed)]
    first = distinct([{name: point[name] for name in space} for point in candidates])
    seed = cell.spec.hidden_layers
    tried = yield from minimise(
        space, first[: max(1, trials - 1)], trials, seed, cell.tuning_job, tuning_loss
    )
    finished = [(point, result) for point, result in tried if result["status"] == "ok"]
    best = min(finished, key=lambda pair: tuning_loss(pair[1]))[0] if finished else first[0]
    return _choice(best, space)


def tuning_runs(tuning: Tuning) -> int:
    """The most for one cell."""
    if tuning.effort is None:
        return tuning.trials or 0
    rungs = Rungs.of(tuning)
    return rungs.short + (rungs.full + rungs.extra) * rungs.seeds


def tuning_seconds(cell: Cell, tuning: Tuning) -> float:
    if tuning.effort is None:
        return (tuning.trials or 0) * cell.seconds
    rungs = Rungs.of(tuning)
    short = cell.tuning_job({"max_epochs": rung_epochs(cell, SHORT)}, 0, "")
    likely_extra = min(rungs.extra, 1)
    return rungs.short * short.seconds + (rungs.full + likely_extra) * rungs.seeds * cell.seconds


def _warmup(cell: Cell, tuning: Tuning) -> float:
    if tuning.warmup is not None:
        return tuning.warmup
    halves_rates = tuning.effort is not None and "lr" in tuning.parameters
    return cell.spec.training.warmup or (_WARMUP if halves_rates else 0.0)


def _ready_to_tune(cell: Cell, tuning: Tuning, warmup: float) -> Cell:
    changes = _within(cell.own_point(_RANGES), tuning) | {"warmup": warmup}
    training = cell.spec.training.model_copy(update=changes)
    return replace(cell, spec=cell.spec.model_copy(update={"training": training}))


def _with_collapses(search: Steps[list[Choice]]) -> Steps[list[Choice]]:
    """Run a search that is told of each run that collapsed, and so ranks it last."""
    jobs = next(search)
    while True:
        results = yield jobs
        try:
            jobs = search.send([*map(judged, results)])
        except StopIteration as stop:
            return list(stop.value)


def tune(cells: Sequence[Cell], tuning: Tuning) -> Steps[list[Choice]]:
    """A choice for each of the cells, which share a task and a variant."""
    space, warmup = _space(cells[0], tuning), _warmup(cells[0], tuning)
    cells = [_ready_to_tune(cell, tuning, warmup) for cell in cells]
    if tuning.effort is None:
        searches = together([_by_trials(cell, tuning) for cell in cells])
    else:
        searches = halve(cells, space, Rungs.of(tuning), _limits(tuning))
    choices = yield from _with_collapses(searches)
    return [replace(choice, point=choice.point | {"warmup": warmup}) for choice in choices]
