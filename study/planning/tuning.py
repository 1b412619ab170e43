"""Choosing each cell's learning rate and weight decay.

Successive halving tries many settings briefly, and gives the better ones more epochs. It goes in
rounds, each of which waits for the whole of the round before, so no order of arrival can steer it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from analysis.store.files import Json
from analysis.words import series
from study.config.grid import Tuning
from study.planning.cells import Cell, Choice
from study.planning.searches import Point, Steps, minimise, quiet_study, together, tuning_loss
from trainables.quantities import rounded

Space = Mapping[str, Sequence[float]]

_RANGES = {"lr": (1e-4, 0.3), "weight_decay": (1e-4, 3.0)}
_RANGES_FOR_TRIALS = _RANGES | {"lr": (1e-4, 0.1)}
"""Stored searches by `trials` would take another course in any other range."""

_CUT = 3
"""A rung has this many times the epochs of the one before."""
_EDGE = 0.05
"""The share of a range, on a log scale, that counts as its end."""


def _space(tuning: Tuning) -> Space:
    ranges = (_RANGES_FOR_TRIALS if tuning.trials else _RANGES) | tuning.ranges
    return {name: ranges[name] for name in tuning.parameters}


def _own_point(cell: Cell, space: Space) -> Point:
    return {name: getattr(cell.spec.training, name) for name in space}


def _choice(point: Point, space: Space) -> Choice:
    def at_an_end(name: str) -> bool:
        low, high = space[name]
        margin = (high / low) ** _EDGE
        too_low = point[name] <= low * margin and name != "weight_decay"  # less is as good as none
        return too_low or point[name] >= high / margin

    return Choice(point, series(name for name in point if at_an_end(name)) or None)


def _distinct(points: Sequence[Point]) -> list[Point]:
    return [point for number, point in enumerate(points) if point not in points[:number]]


def _by_trials(cell: Cell, space: Space, trials: int) -> Steps[Choice]:
    """Full runs: the task's settings, a faster rate, that with a strong decay, and then TPE's."""
    own = _own_point(cell, _RANGES)
    fast = own | {"lr": rounded(5 * own["lr"])}
    candidates = (own, fast, fast | {"weight_decay": 0.5})
    first = _distinct([{name: point[name] for name in space} for point in candidates])
    seed = cell.spec.hidden_layers
    tried = yield from minimise(
        space, first[: max(1, trials - 1)], trials, seed, cell.tuning_job, tuning_loss
    )
    finished = [(point, result) for point, result in tried if result["status"] == "ok"]
    best = min(finished, key=lambda pair: tuning_loss(pair[1]))[0] if finished else {}
    return _choice(best, space)


@dataclass(frozen=True)
class Rungs:
    """How many settings each rung tries. Together they cost at most `effort` full runs."""

    short: int
    middle: int
    full: int

    @classmethod
    def within(cls, effort: float) -> "Rungs":
        full = int(effort / 3)
        middle = int((effort - full) / 2 * _CUT)
        return cls(int((effort - full) * _CUT**2 - middle * _CUT), middle, full)


def _loss(result: Json) -> float:
    """Accuracy saturates, and then it cannot tell settings apart. The loss can."""
    return float(result["val_loss"]) if result["status"] == "ok" else math.inf


@dataclass
class _Halving:
    """One cell's search."""

    cell: Cell
    space: Space
    points: list[Point] = field(default_factory=list)
    phases: list[str] = field(default_factory=list)
    losses: list[dict[int, float]] = field(default_factory=lambda: [{}, {}, {}])
    """For each rung, by the number of the point."""

    def ranked(self, rung: int) -> list[Point]:
        losses = self.losses[rung]
        return [self.points[number] for number in sorted(losses, key=losses.__getitem__)]

    def try_out(self, points: list[Point], rung: int, phase: str) -> Steps[None]:
        for point in _distinct(points):
            if point not in self.points:
                self.points.append(point)
                self.phases.append(phase)
        asked = [self.points.index(point) for point in _distinct(points)]
        numbers = [number for number in asked if number not in self.losses[rung]]
        # A short run has a whole schedule of its own, so that its rate has time to fall.
        epochs = max(1, self.cell.spec.training.max_epochs // _CUT ** (2 - rung))
        changes = {"max_epochs": epochs, "checkpoint": "loss"}
        results = yield [
            self.cell.tuning_job(self.points[n] | changes, n, self.phases[n], rung=rung)
            for n in numbers
        ]
        self.losses[rung].update(zip(numbers, map(_loss, results), strict=True))

    def proposals(self, count: int) -> list[Point]:
        """Optuna's: spread evenly at first, and then TPE's, given the short runs so far."""
        import optuna
        from scipy.stats import qmc

        if not self.points:
            low, high = zip(*[map(math.log, ends) for ends in self.space.values()], strict=True)
            logs = qmc.scale(qmc.Halton(len(self.space), rng=0).random(count), low, high)
            return [
                dict(zip(self.space, map(rounded, map(math.exp, row)), strict=True)) for row in logs
            ]
        ranges: dict[str, optuna.distributions.BaseDistribution] = {
            name: optuna.distributions.FloatDistribution(low, high, log=True)
            for name, (low, high) in self.space.items()
        }
        study = quiet_study(sampler=optuna.samplers.TPESampler(n_startup_trials=1, seed=0))
        for number, loss in self.losses[0].items():
            point = self.points[number]
            if all(low <= point[name] <= high for name, (low, high) in self.space.items()):
                study.add_trial(
                    optuna.trial.create_trial(params=point, distributions=ranges, value=loss)
                )
        trials = [study.ask(ranges) for _ in range(count)]
        return [{name: rounded(trial.params[name]) for name in self.space} for trial in trials]

    def explore(self, count: int) -> Steps[None]:
        guided = count // 3
        first = [_own_point(self.cell, self.space), *self.proposals(count - guided - 1)]
        yield from self.try_out(first, 0, "span")
        yield from self.try_out(self.proposals(guided), 0, "guided")


def _neighbours(cell: Cell, cells: Sequence[Cell]) -> list[int]:
    """The positions of the cells one step away, in budget first and then in depth."""
    budgets = sorted({each.spec.budget for each in cells})
    depths = sorted({each.spec.hidden_layers for each in cells})

    def steps(other: Cell) -> tuple[int, int]:
        across = budgets.index(other.spec.budget) - budgets.index(cell.spec.budget)
        down = depths.index(other.spec.hidden_layers) - depths.index(cell.spec.hidden_layers)
        return abs(across), abs(down)

    return [n for step in ((1, 0), (0, 1)) for n, other in enumerate(cells) if steps(other) == step]


def _by_halving(cells: Sequence[Cell], space: Space, rungs: Rungs) -> Steps[list[Choice]]:
    searches = [_Halving(cell, space) for cell in cells]
    yield from together([search.explore(rungs.short) for search in searches])

    def promoted(search: _Halving) -> list[Point]:
        """Its own best, and its neighbours' best in up to a third of the places."""
        own, lent = search.ranked(0), rungs.middle // 3
        theirs = [searches[n].ranked(0)[0] for n in _neighbours(search.cell, cells)]
        return _distinct([*own[: rungs.middle - lent], *theirs, *own])[: rungs.middle]

    yield from together([each.try_out(promoted(each), 1, "neighbour") for each in searches])
    yield from together([each.try_out(each.ranked(1)[: rungs.full], 2, "") for each in searches])
    return [_choice(search.ranked(2)[0], space) for search in searches]


def tuning_runs(tuning: Tuning) -> tuple[int, float]:
    """For one cell: the most runs, and their cost in full runs."""
    if tuning.effort is None:
        return tuning.trials or 0, tuning.trials or 0
    rungs = Rungs.within(tuning.effort)
    return rungs.short + rungs.middle + rungs.full, tuning.effort


def tune(cells: Sequence[Cell], tuning: Tuning) -> Steps[list[Choice]]:
    """A choice for each of the cells, which share a task and a variant."""
    space = _space(tuning)
    if tuning.effort is not None:
        return _by_halving(cells, space, Rungs.within(tuning.effort))
    return together([_by_trials(cell, space, tuning.trials or 1) for cell in cells])
