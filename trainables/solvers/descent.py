"""Gradient descent on the training loss + λ‖φ‖²/L, at a fixed width."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from pydantic import model_validator
from torch import nn

from trainables.data.arrays import Array
from trainables.data.batches import batches
from trainables.data.scores import loss
from trainables.engines.base import Member
from trainables.engines.choose import able_to_run, in_parts, make_engine, predict
from trainables.loop import Check, Loop, cosine
from trainables.models.base import Shape
from trainables.models.cost import weight_layers, without_idle_units
from trainables.optimizers.base import Shapes, layer_shapes
from trainables.optimizers.catalogue import OptimizerName, optimizer_named
from trainables.quantities import Count, Many, Positive, Share
from trainables.sections import Section
from trainables.settings import Compute
from trainables.solvers.base import (
    WARM_SHARE,
    Problem,
    Route,
    Setting,
    Solution,
    Solver,
    WarmStart,
    routes_along,
    routes_around,
)
from trainables.solvers.starts import Random, growth, start_named

_WARM_UP = 0.05
_BATCH_SIZE = 256
_STEPS_AT_ONCE = 200
_LEAST_WARM_STEPS = 200
"""In fewer steps, Adam cannot move a weight far enough to shrink it to nothing."""
_STEPS_A_PRUNING = 5 * _STEPS_AT_ONCE
_PRUNED_BELOW = 1e-4
_SECOND_START = 5e-4
"""About where a small deep network from a random start neither memorises nor dies away."""
_SEEDS_APART = 1_000_000_007
_SCORING_ROWS = 80_000
"""Scoring a run passes about this many rows' worth of arithmetic through the network."""


class DescentOverrides(Section):
    width: Count | None = None
    widths: Many[Count] | None = None
    steps: Count | None = None
    lr: Positive | None = None
    optimizer: OptimizerName | None = None
    average: Share = 0.0
    batch_size: Count | None = None
    prune: bool = False

    @model_validator(mode="after")
    def _one_way_to_widths(self) -> Self:
        if self.width and self.widths:
            raise ValueError("width and widths both set the first layer. Keep one")
        return self


def _widths(options: DescentOverrides, setting: Setting, max_width: int | None) -> tuple[int, ...]:
    start, most = start_named(setting.start), max_width or math.inf
    if options.widths is None:
        first = int(min(options.width or start.width(setting), most))
        return (first, *[start.later_width(setting, first)] * (setting.hidden_layers - 1))
    if setting.model.custom:
        raise ValueError("your own model takes one width. Use training.width")
    if start.name != Random.name:
        raise ValueError(f"{start.name} sets its own later widths. Use training.width")
    if len(options.widths) != setting.hidden_layers:
        raise ValueError(
            f"training.widths needs a width for each hidden layer, but has {len(options.widths)} "
            f"for {setting.hidden_layers}. Give each depth a block of its own"
        )
    return tuple(int(min(width, most)) for width in options.widths)


def reseeded(problem: Problem, number: int) -> Problem:
    """The problem for a restart. Number 0 is the first start."""
    return replace(problem, seed=problem.seed + number * _SEEDS_APART)


def objective(network: nn.Module, problem: Problem) -> float:
    outputs = predict(network, problem.train.x, problem.model.compute(Compute()))
    value = loss(outputs, problem.train) + problem.lam * problem.model.cost(network)
    return float(np.nan_to_num(value, nan=math.inf))


def _shrunk(start: WarmStart) -> nn.Module:
    """A unit that has died stays dead under a larger λ, so it can be left out."""
    can_shrink = start.problem.lam > start.earlier_lam and not start.problem.model.custom
    return without_idle_units(start.earlier) if can_shrink else start.earlier


@dataclass
class _Watch(Check):
    """Stops once every member has diverged, and prunes."""

    prune: bool

    def due(self, step: int) -> int:
        return (step // _STEPS_AT_ONCE + 1) * _STEPS_AT_ONCE

    def look(self, loop: Loop, losses: Array) -> None:
        if not np.isfinite(losses[-1]).any():
            loop.stopped = True
        elif self.prune and loop.step % _STEPS_A_PRUNING == 0:
            loop.engine.prune(_PRUNED_BELOW)


def _trained(loop: Loop) -> list[nn.Module]:
    loop.run()
    return loop.engine.networks()


class Descent(Solver):
    name = "descent"
    config_key = "training"
    options = DescentOverrides
    is_general = True
    always_hashed = ("lr", "batch_size")

    widths: tuple[int, ...]
    steps: int
    lr: float = 1e-2
    optimizer: str = "adamw"
    optimizer_code: str | None = None
    """The file's text, if the optimiser is a user's FILE.py:FUNCTION."""
    average: float = 0.0
    batch_size: int = _BATCH_SIZE
    max_width: int | None = None
    """A cap for a start that takes its widths from the sample."""
    start_version: int = 1
    prune: bool = False
    """Whether to drop units as the penalty kills them, which a wide depth-2 network gains by."""
    restarts: int = 0
    """Further random starts for each solve from scratch. The least objective wins."""

    def _tags(self) -> dict[str, str]:
        return {}  # format 1 did not name its solvers

    @classmethod
    def configure(cls, options: DescentOverrides, setting: Setting, max_width: int | None) -> Self:
        start = start_named(setting.start)
        widths = _widths(options, setting, max_width)
        start.check(setting, widths[0], max_width)
        schedule = start.schedule(setting, widths[0])
        name = options.optimizer or "adamw"
        optimizer = optimizer_named(name)
        steps, lr = optimizer.descent_defaults(schedule.steps, schedule.lr)
        batch_size = options.batch_size or _BATCH_SIZE
        return cls(
            widths=widths,
            steps=options.steps or steps,
            lr=options.lr or lr,
            optimizer=name,
            average=options.average,
            batch_size=setting.samples if optimizer.needs_all_rows else batch_size,
            max_width=None if start.fixed_shape else max_width,
            start_version=start.version,
            prune=options.prune and setting.hidden_layers == 1,
        )

    @property
    def variant(self) -> str:
        return "" if self.optimizer == "adamw" else self.optimizer

    def compute(self, wanted: Compute) -> Compute:
        return able_to_run(self.optimizer, wanted)

    def stacks_from(self, start: str) -> bool:
        return start == Random.name

    def solve(
        self, setting: Setting, problems: Sequence[Problem], compute: Compute
    ) -> list[Solution]:
        first = self.descend(self._starts(setting, problems), problems, compute)
        return self._best_of_restarts(first, setting, problems, compute)

    def begin(
        self, setting: Setting, start: Problem | WarmStart, compute: Compute
    ) -> tuple[Loop, Callable[[], Solution]] | None:
        if isinstance(start, WarmStart):
            warm = self._shorter()._loop([self._warm_start(start)], [start.problem], compute)
            return warm, lambda: Solution(_trained(warm)[0])
        loop = self._loop(self._starts(setting, [start]), [start], compute)
        return loop, lambda: self._best_of_restarts(_trained(loop), setting, [start], compute)[0]

    def _starts(self, setting: Setting, problems: Sequence[Problem]) -> list[nn.Module]:
        start = start_named(setting.start)
        return [start.build(setting, each, self.widths, self.max_width) for each in problems]

    def _best_of_restarts(
        self, best: list[nn.Module], setting: Setting, problems: Sequence[Problem], compute: Compute
    ) -> list[Solution]:
        for number in range(1, self.restarts + 1):
            anew = [reseeded(each, number) for each in problems]
            # Only the weights are new, so that the run's seed can rebuild the winner.
            starts = [*map(self._copy, self._starts(setting, anew), problems)]
            rivals = zip(best, self.descend(starts, anew, compute), problems, strict=True)
            best = [min(old, new, key=partial(objective, problem=on)) for old, new, on in rivals]
        return [*map(Solution, best)]

    def _copy(self, network: nn.Module, problem: Problem) -> nn.Module:
        shape = Shape(problem.train.x.shape[1], problem.outputs, len(self.widths))
        return problem.model.copy_of(network, shape, self.widths[0], problem.seed)

    def routes(self, setting: Setting, lambdas: Sequence[float]) -> list[Route]:
        """Go upwards from the least λ, since a unit that a large λ has killed does not come back.

        A deep network that has memorised its rows is slow to forget them, so the upper three
        quarters of its path spread both ways from a second random start.
        """
        if setting.hidden_layers + setting.model.linear_layers == 1 or setting.start != Random.name:
            return routes_along(lambdas)
        split = math.ceil(len(lambdas) / 4)
        lower, upper = list(lambdas[:split]), list(lambdas[split:])
        if not upper:
            return routes_along(lower)
        return routes_along(lower) + routes_around(upper, _SECOND_START / growth(setting) ** 1.5)

    def _warm_start(self, start: WarmStart) -> nn.Module:
        return self._copy(_shrunk(start), start.problem)

    def _shorter(self) -> Self:
        steps = max(math.ceil(self.steps / WARM_SHARE), _LEAST_WARM_STEPS)
        return self.model_copy(update={"steps": min(self.steps, steps)})

    def resume_all(self, starts: Sequence[WarmStart], compute: Compute) -> list[Solution]:
        networks, problems = [*map(self._warm_start, starts)], [start.problem for start in starts]
        return [*map(Solution, self._shorter().descend(networks, problems, compute))]

    def descend(
        self, starts: Sequence[nn.Module], problems: Sequence[Problem], compute: Compute
    ) -> list[nn.Module]:
        """Train each start on its problem, which may change the start itself."""
        parts = in_parts([*map(self._member, starts, problems)], self.batch_size, compute)
        loops = (self._loop(starts[part], problems[part], compute) for part in parts)
        return [network for loop in loops for network in _trained(loop)]

    def _loop(
        self, starts: Sequence[nn.Module], problems: Sequence[Problem], compute: Compute
    ) -> Loop:
        engine = make_engine([*map(self._member, starts, problems)], compute)
        streams = [batches(len(each.train), self.batch_size, each.seed) for each in problems]
        schedule = partial(self._rates, len(starts))
        return Loop(engine, schedule, streams, _Watch(self.prune), self.steps)

    def _member(self, start: nn.Module, problem: Problem) -> Member:
        return Member(
            start,
            problem.train,
            optimizer_named(self.optimizer, beta2=0.99, code=self.optimizer_code, lr=self.lr),
            penalty=2 * problem.lam / weight_layers(start),
            penalise_biases=problem.model.penalise_biases,
            average=self.average,
        )

    def _rates(self, members: int, steps: range) -> list[list[float]]:
        warm_up = _WARM_UP * self.steps
        return [
            [cosine(self.lr * min(1.0, (step + 1) / warm_up), step, self.steps)] * members
            for step in steps
        ]

    def _shapes(self, setting: Setting) -> Shapes:
        widths = [self.widths[0]] * len(self.widths) if setting.model.custom else self.widths
        sizes = (*[setting.inputs] * (1 + setting.model.linear_layers), *widths, setting.outputs)
        return layer_shapes(sizes)

    def _parameters(self, setting: Setting) -> int:
        return sum(map(math.prod, self._shapes(setting)))

    def seconds(self, setting: Setting, compute: Compute) -> float:
        parameters = self._parameters(setting)
        of_gradient = 6 * min(self.batch_size, setting.samples) * parameters
        a_step = optimizer_named(self.optimizer).flops(self._shapes(setting), of_gradient)
        training = compute.seconds(a_step * self.steps + _SCORING_ROWS * parameters, self.steps)
        return 0.05 + start_named(setting.start).seconds(setting) + training * (1 + self.restarts)

    def memory(self, setting: Setting) -> float:
        optimizer = optimizer_named(self.optimizer)
        state = 4 * optimizer.floats(self._shapes(setting))
        activations = 8 * (setting.samples if optimizer.needs_all_rows else 256) * sum(self.widths)
        training = 64 * self._parameters(setting) + state + activations
        return start_named(setting.start).memory(setting) + training
