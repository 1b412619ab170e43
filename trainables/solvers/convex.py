"""Depth 2 at unbounded width, where the problem is convex."""

from collections.abc import Sequence
from typing import Self

from torch import nn

from trainables.quantities import Count, Fraction, Seconds
from trainables.sections import Section
from trainables.settings import Compute
from trainables.solvers.base import (
    Problem,
    Route,
    Setting,
    Solution,
    Solver,
    routes_along,
)


class ConvexLimits(Section):
    gap: Fraction = 0.01
    max_rounds: Count = 600
    max_seconds: Seconds = 600


class Convex(Solver):
    name = "convex"
    config_key = "convex"
    options = ConvexLimits
    only_hidden_layers = 1
    always_hashed = ("gap", "max_rounds", "max_seconds", "max_width")

    gap: float = 0.01
    max_rounds: int = 150
    max_seconds: float = 600
    max_width: int | None = None

    @classmethod
    def configure(cls, options: ConvexLimits, setting: Setting, max_width: int | None) -> Self:
        return cls(**options.model_dump(), max_width=max_width)

    def solve(
        self, setting: Setting, problems: Sequence[Problem], compute: Compute
    ) -> list[Solution]:
        # This loads the compiled kernels, which planning does not need.
        from trainables.solvers.column_generation import Limits, generate_columns

        limits = Limits(self.gap, self.max_rounds, self.max_seconds, self.max_width)
        return [generate_columns(problem, limits) for problem in problems]

    def routes(self, setting: Setting, lambdas: Sequence[float]) -> list[Route]:
        """Go downwards from the largest λ, whose network is a constant, adding units on the way."""
        return routes_along(lambdas[::-1])

    def resume(
        self, earlier: nn.Module, earlier_lam: float, problem: Problem, compute: Compute
    ) -> Solution:
        from trainables.solvers.column_generation import Limits, regenerate_columns

        limits = Limits(self.gap, self.max_rounds, self.max_seconds, self.max_width)
        return regenerate_columns(earlier, problem, limits)

    def seconds(self, setting: Setting, compute: Compute) -> float:
        return min(self.max_seconds, 1 + 2e-5 * setting.samples**2)

    def memory(self, setting: Setting) -> float:
        units = min(setting.samples, self.max_width or setting.samples) + 1024
        return 16 * setting.samples * units + 32 * units**2
