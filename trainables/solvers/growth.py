"""Descent that first learns features from an easier label, and then adds units in rounds.

A target that oscillates fast gives a random network almost no gradient. How large its values are
may change slowly all the same, and that is enough to find what it is a function of.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np
from torch import nn

from trainables.data.arrays import Array, Split
from trainables.data.scores import relative_error
from trainables.engines.choose import predict
from trainables.optimizers.catalogue import optimizer_named
from trainables.optimizers.soap import Soap
from trainables.quantities import rounded
from trainables.settings import Compute
from trainables.solvers.base import Problem, Route, Setting, Solution, WarmStart, routes_around
from trainables.solvers.descent import Descent, DescentOverrides, objective, reseeded
from trainables.solvers.new_units import FITTED_ROWS, grown, is_alive
from trainables.solvers.starts import Random

_ROUNDS = 4
_FIRST_SHARE = 0.4
"""Of the steps, these go to finding features."""
_LAST_WIDTH = 128
_FIRST_WIDTHS = (96, 288)
"""SOAP does not rotate a layer that is much wider."""
_UNLEARNED = 0.98


def _default_widths(setting: Setting) -> list[int]:
    """One hidden layer gets as many weights as two, and so as much arithmetic."""
    first = int(np.clip(16 * round(math.sqrt(setting.samples) / 15), *_FIRST_WIDTHS))
    if setting.hidden_layers > 1:
        return [first, *[_LAST_WIDTH] * (setting.hidden_layers - 1)]
    sizes = setting.inputs, first, _LAST_WIDTH, setting.outputs
    weights = sum((1 + fan_in) * width for fan_in, width in pairwise(sizes))
    return [weights // (1 + setting.inputs + setting.outputs)]


def _with_defaults(options: DescentOverrides, setting: Setting) -> DescentOverrides:
    """More rows can teach finer detail, which takes more steps, and less noise in each."""
    root, name = math.sqrt(setting.samples), options.optimizer or Soap.name
    steps, lr = int(np.clip(round(70 * root, -2), 3000, 40_000)), rounded(min(1 / root, 0.01))
    steps, lr = optimizer_named(name).descent_defaults(steps, lr)
    batch_size = int(np.clip(2 ** round(math.log2(2.5 * root)), 128, 1024))
    widths = _default_widths(setting)
    defaults = {
        "optimizer": name,
        "steps": options.steps or steps,
        "lr": options.lr or lr,
        "batch_size": options.batch_size or batch_size,
        "widths": options.widths or [options.width or widths[0], *widths[1:]],
    }
    return options.model_copy(update=defaults)


class Growth(Descent):
    """`widths` are those that it ends with, and `steps` are shared among its stages."""

    name = "growth"

    def _tags(self) -> dict[str, str]:
        return {"name": self.name}

    @classmethod
    def configure(cls, options: DescentOverrides, setting: Setting, max_width: int | None) -> Self:
        if setting.model.custom:
            raise ValueError("growth cannot add units to your own model. Remove solver")
        if setting.start != Random.name:
            raise ValueError(f"growth begins at random. Give {setting.start} a block of its own")
        return super().configure(_with_defaults(options, setting), setting, max_width)

    @property
    def variant(self) -> str:
        return "" if self.optimizer == Soap.name else self.optimizer

    def stacks_from(self, start: str) -> bool:
        return False

    def begin(self, setting: Setting, start: Problem | WarmStart, compute: Compute) -> None:
        return None

    def routes(self, setting: Setting, lambdas: Sequence[float]) -> list[Route]:
        """Grow once, where the penalty lets new units live, and descend from there to the rest."""
        return routes_around(lambdas, 1 / setting.samples)

    def solve(
        self, setting: Setting, problems: Sequence[Problem], compute: Compute
    ) -> list[Solution]:
        return [Solution(self._best_round(setting, problem, compute)) for problem in problems]

    def _best_round(self, setting: Setting, problem: Problem, compute: Compute) -> nn.Module:
        tries = (reseeded(problem, number) for number in range(1 + self.restarts))
        networks = (network for each in tries for network in self.rounds(setting, each, compute))
        return min(networks, key=partial(objective, problem=problem))

    def rounds(self, setting: Setting, problem: Problem, compute: Compute) -> Iterator[nn.Module]:
        """The network after each round, which ends with descent on the problem's own objective."""
        network = self.features(setting, problem, compute)
        random = np.random.default_rng([problem.seed, 5])
        for _ in range(_ROUNDS):
            start = self.grow(network, problem, random)
            shuffled = replace(problem, seed=int(random.integers(2**31)))
            network = self._train(start, shuffled, (1 - _FIRST_SHARE) / _ROUNDS, compute)
            yield network
            if not is_alive(network):
                return

    def grow(self, network: nn.Module, problem: Problem, random: np.random.Generator) -> nn.Module:
        candidates = grown(network, problem, self.widths, random)
        return min(candidates, key=partial(objective, problem=problem))

    def first_widths(self) -> list[int]:
        *earlier, last = self.widths
        return [*(math.ceil(width / 2) for width in earlier), math.ceil(last / 8)]

    def easier_label(self, y: Array) -> Array:
        distances: Array = np.abs(y - np.median(y))
        return distances

    def features(self, setting: Setting, problem: Problem, compute: Compute) -> nn.Module:
        """A small network that predicts the easier label; or a random one, if none does."""
        build = partial(setting.model.build, setting.inputs, self.first_widths(), setting.outputs)
        label = None if problem.train.has_classes else self.easier_label(problem.train.y)
        if label is None or not label.std():
            return build(problem.seed)
        rows = Split(problem.train.x, (label - label.mean()) / label.std())
        # A strong penalty keeps the features clean of what the easier label has left of the noise.
        easier = replace(problem, train=rows, lam=min(0.5 / math.sqrt(len(rows)), 3e-3))
        network = self._train(build(problem.seed), easier, _FIRST_SHARE, compute)
        outputs = predict(network, rows.x, problem.model.compute(Compute()))
        return network if relative_error(outputs, rows) < _UNLEARNED else build(problem.seed)

    def seconds(self, setting: Setting, compute: Compute) -> float:
        fitting = _ROUNDS * min(setting.samples, FITTED_ROWS) * self.widths[-1] ** 2
        return super().seconds(setting, compute) + (1 + self.restarts) * fitting / 2e10

    def memory(self, setting: Setting) -> float:
        below = min(setting.samples, FITTED_ROWS) * max(self.widths[:-1], default=0)
        return super().memory(setting) + 32 * (below + self.widths[-1] ** 2)

    def _train(
        self, start: nn.Module, problem: Problem, share: float, compute: Compute
    ) -> nn.Module:
        stage = self.model_copy(update={"steps": math.ceil(share * self.steps)})
        return stage.descend([start], [problem], compute)[0]
