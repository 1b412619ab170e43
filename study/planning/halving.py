"""Successive halving: many settings get a third of the epochs, and the best of them get all.

While the winner lies at an end of the values tried, the search then goes a step further. It goes
in rounds, each of which waits for the whole of the round before, so no order of arrival can steer
it. With `trials`, there are only full runs.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

from study.config.grid import Tuning
from study.planning.searches import (
    Point,
    Space,
    Steps,
    clipped,
    proposed_point,
    together,
    tpe_study,
    val_loss,
)
from study.planning.seeds import TUNING_SEED, tuning_seeds
from trainables.collapse import judged
from trainables.config.budgeted import Cell
from trainables.job import Job
from trainables.optimizers.catalogue import optimizer_named
from trainables.quantities import rounded
from trainables.words import series

SHORT, FULL = 0, 1
_SHORT_RUN_DIVISOR = 3
_HALF_DECADES = (0, 1, 2, 3, 4, -1, 5, -2, -3, -4)
"""Half decades from the task's own value, in the order in which they are worth trying."""
_BOTH_WAYS = (0, 1, -1, 2, -2, 3, -3, 4, -4, 5)
"""The same for a table's default training, whose own values are near the best."""
_FACTORS = {"lr": 2, "weight_decay": 4}
"""How far one step goes past the end of the values tried."""
_SLIGHT_DECAY = 0.05
"""A decay that shrinks an idle weight by less than this share is as good as none."""


@dataclass(frozen=True)
class Rungs:
    """How many settings each rung tries. On one seed, they cost at most `effort` full runs."""

    short: int
    full: int
    extra: int
    """The most settings that get a full run after those, to extend the search."""
    seeds: int
    """A full run is made on this many seeds, whose mean loss counts."""

    @classmethod
    def of(cls, tuning: Tuning) -> "Rungs":
        if tuning.effort is None:
            return cls(short=0, full=tuning.trials or 0, extra=0, seeds=1)
        full = int(tuning.effort / 2)
        short = int((tuning.effort - full) * _SHORT_RUN_DIVISOR)
        return cls(short, full, tuning.extend, tuning.seeds)

    @property
    def most_runs(self) -> int:
        return self.short + (self.full + self.extra) * self.seeds

    def seconds(self, cell: Cell) -> float:
        """The likely time for this cell, whose search seldom goes more than one step further."""
        short, full = (_job(cell, {}, rung, TUNING_SEED) for rung in (SHORT, FULL))
        full_runs = (self.full + min(self.extra, 1)) * self.seeds
        return self.short * short.seconds + full_runs * full.seconds


def _distinct(points: Sequence[Point]) -> list[Point]:
    return [point for number, point in enumerate(points) if point not in points[:number]]


def own_point(cell: Cell, space: Space) -> Point:
    return {name: getattr(cell.spec.training, name) for name in space}


def _job(cell: Cell, point: Point, rung: int, seed: int, **labels: Any) -> Job:
    # A short run has a whole schedule of its own, so that its rate has time to fall.
    divisor = _SHORT_RUN_DIVISOR if rung == SHORT else 1
    epochs = max(1, cell.spec.training.max_epochs // divisor)
    # Accuracy saturates, and then it cannot tell settings apart. The loss can.
    training = {**point, "max_epochs": epochs, "checkpoint": "loss"}
    trial = cell.changed(training, keep_weights=False, fresh_rows=0)
    return trial.job(seed, table="tuning", settings=None, epochs_factor=None, rung=rung, **labels)


@dataclass
class _Halving:
    """One cell's search."""

    cell: Cell
    space: Space
    seeds: int
    points: list[Point] = field(default_factory=list)
    phases: list[str] = field(default_factory=list)
    losses: tuple[dict[int, float], ...] = field(default_factory=lambda: ({}, {}))
    """The validation losses of each rung, by the number of the point."""

    def ranked(self, rung: int) -> list[Point]:
        losses = self.losses[rung]
        return [self.points[number] for number in sorted(losses, key=losses.__getitem__)]

    def winner(self) -> Point:
        """The best in a full run. If none of those was sound, the best of the other short runs."""
        full = self.ranked(FULL)
        if min(self.losses[FULL].values()) < math.inf:
            return full[0]
        return next((point for point in self.ranked(SHORT) if point not in full), full[0])

    def try_out(self, points: list[Point], rung: int, phase: str) -> Steps[None]:
        for point in points:
            if point not in self.points:
                self.points.append(point)
                self.phases.append(phase)
        asked = [self.points.index(point) for point in _distinct(points)]
        numbers = [number for number in asked if number not in self.losses[rung]]
        seeds = tuning_seeds(self.seeds if rung == FULL else 1)
        results = yield [
            _job(self.cell, self.points[n], rung, seed, trial=n, phase=self.phases[n])
            for n in numbers
            for seed in seeds
        ]
        losses = (val_loss(judged(result)) for result in results)
        for number in numbers:
            self.losses[rung][number] = fmean(next(losses) for _ in seeds)

    def _changed(self, point: Point, name: str, value: float) -> Point:
        if name not in self.space:
            return point
        return point | clipped({name: rounded(value)}, {name: self.space[name]})

    def _first_points(self) -> list[Point]:
        """The own settings, and other values of the rate, or of the decay if it alone is tuned."""
        own, name = own_point(self.cell, self.space), next(iter(self.space))
        middle = clipped(own, self.space)[name]
        steps = _HALF_DECADES if self.cell.spec.training.schedule == "cosine" else _BOTH_WAYS
        others = [self._changed(own, name, middle * 10 ** (step / 2)) for step in steps]
        return _distinct([own, *others])

    def _decay_scale(self, point: Point) -> float:
        """The decay that shrinks an idle weight by a factor of e over a full run.

        A run with no set length goes by its own decay, which suits its rows.
        """
        training = self.cell.spec.training
        if training.schedule != "cosine" and training.weight_decay:
            return _FACTORS["weight_decay"] * training.weight_decay
        steps = (
            training.max_epochs * training.train_rows / (training.batch_size or training.train_rows)
        )
        optimizer = optimizer_named(training.optimizer, momentum=training.momentum)
        return 2 / (point.get("lr", training.lr) * optimizer.decay_steps(steps))

    def _with_strong_decay(self, point: Point) -> Point:
        return self._changed(point, "weight_decay", self._decay_scale(point))

    def _guided(self, count: int, rung: int) -> list[Point]:
        known = [(self.points[number], loss) for number, loss in self.losses[rung].items()]
        study, ranges = tpe_study(self.space, known, seed=len(known))
        trials = [study.ask(ranges) for _ in range(count)]
        return [proposed_point(trial, self.space) for trial in trials]

    def explore(self, count: int, rung: int) -> Steps[None]:
        """Try at most `count` settings: a span of values, a strong decay, and then Optuna's."""
        spanned = min(count, max(3, 5 * count // 8))  # the rate matters most
        yield from self.try_out(self._first_points()[:spanned], rung, "span")
        if len(self.points) < count:
            yield from self.try_out(
                [self._with_strong_decay(self.ranked(rung)[0])], rung, "refined"
            )
        while (left := count - len(self.points)) > 0:
            known = len(self.points)
            yield from self.try_out(self._guided(min(left, 4), rung), rung, "guided")
            if len(self.points) == known:  # the range has no more to offer
                return

    def borrow(self, offered: list[Point], count: int) -> Steps[None]:
        """Try the neighbours' best settings. Optuna fills the places that they leave."""
        new = [point for point in _distinct(offered) if point not in self.points][:count]
        yield from self.try_out(new, SHORT, "neighbour")
        yield from self.try_out(self._guided(count - len(new), SHORT), SHORT, "guided")

    def finish(self, count: int) -> Steps[None]:
        yield from self.try_out(self.ranked(SHORT)[: count - 1], FULL, "")
        # Short runs favour low rates, so the last run doubles the winner's.
        best = self.ranked(FULL)[0]
        yield from self.try_out([self._changed(best, "lr", 2 * best.get("lr", 0))], FULL, "refined")

    def _steps_past_the_ends(self) -> Iterator[tuple[str, float]]:
        """Yield a further value for each parameter in which nothing tried lies past the winner."""
        best = self.winner()
        for name in self.space:
            value, rivals = best[name], self.points
            if name == "lr":  # short runs favour low rates, so they cannot rule out a higher one
                rivals = [point for point in self.ranked(FULL) if point | {name: value} == best]
            if all(value >= point[name] for point in rivals):
                yield name, value * _FACTORS[name]
            slight = name == "weight_decay" and value < _SLIGHT_DECAY * self._decay_scale(best)
            if value <= min(point[name] for point in self.points) and not slight:
                yield name, value / _FACTORS[name]

    def extend(self, most_steps: int, limits: Space) -> Steps[Cell]:
        """Search on while the winner is at an end, but not past the `limits` that the user set."""
        for _ in range(most_steps):
            best = self.winner()
            further = [best | {name: rounded(value)} for name, value in self._steps_past_the_ends()]
            allowed = [point | clipped(point, limits) for point in further]
            new = [point for point in (best, *allowed) if point not in self.ranked(FULL)]
            if not new:
                break
            yield from self.try_out(new[:1], FULL, "extended")
        labels = {"settings": "tuned", "on_edge": series(dict(self._steps_past_the_ends())) or None}
        return replace(self.cell.changed(self.winner()), labels=self.cell.labels | labels)


def _neighbours(cell: Cell, cells: Sequence[Cell]) -> list[int]:
    """The positions of the cells one step away, in budget first and then in depth."""
    budgets = sorted({each.spec.budget for each in cells})
    depths = sorted({each.spec.hidden_layers for each in cells})

    def steps(other: Cell) -> tuple[int, int]:
        across = budgets.index(other.spec.budget) - budgets.index(cell.spec.budget)
        down = depths.index(other.spec.hidden_layers) - depths.index(cell.spec.hidden_layers)
        return abs(across), abs(down)

    return [n for step in ((1, 0), (0, 1)) for n, other in enumerate(cells) if steps(other) == step]


def _short_runs(searches: Sequence[_Halving], count: int) -> Steps[None]:
    borrowed = max(1, count // 6)
    yield from together([search.explore(count - borrowed, SHORT) for search in searches])
    cells = [search.cell for search in searches]
    bests = [search.ranked(SHORT)[0] for search in searches]
    offers = [[bests[n] for n in _neighbours(cell, cells)] for cell in cells]
    pairs = zip(searches, offers, strict=True)
    yield from together([search.borrow(offered, borrowed) for search, offered in pairs])


def halve(cells: Sequence[Cell], space: Space, rungs: Rungs, limits: Space) -> Steps[list[Cell]]:
    """The cells, which share a task and a variant, each with its best settings."""
    searches = [_Halving(cell, space, rungs.seeds) for cell in cells]
    if rungs.short:
        yield from _short_runs(searches, rungs.short)
        yield from together([search.finish(rungs.full) for search in searches])
    else:
        yield from together([search.explore(rungs.full, FULL) for search in searches])
    return (yield from together([search.extend(rungs.extra, limits) for search in searches]))
