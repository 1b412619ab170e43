"""Depth 2 at unbounded width, where the problem is convex."""

import math
import time
from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING, Any, Self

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

if TYPE_CHECKING:
    from trainables.solvers.column_generation import Columns

_WARM_LAMBDAS, _WARM_ROUNDS = (16, 4), 4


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
    """The solver stops when (objective − dual bound) / objective is under this."""
    max_rounds: int = 150
    max_seconds: float = 600
    max_width: int | None = None

    @classmethod
    def configure(cls, options: ConvexLimits, setting: Setting, max_width: int | None) -> Self:
        return cls(**options.model_dump(), max_width=max_width)

    def solve(
        self, setting: Setting, problems: Sequence[Problem], compute: Compute
    ) -> list[Solution]:
        return [self._solve(problem) for problem in problems]

    def routes(self, setting: Setting, lambdas: Sequence[float]) -> list[Route]:
        """Go downwards from the largest λ, whose network is a constant, adding units on the way."""
        return routes_along(lambdas[::-1])

    def resume(
        self, earlier: nn.Module, earlier_lam: float, problem: Problem, compute: Compute
    ) -> Solution:
        return self._solve(problem, earlier)

    def _solve(self, problem: Problem, earlier: nn.Module | None = None) -> Solution:
        """Start from an earlier solution's units, or else from fixed multiples of λ."""
        # This loads the compiled kernels, which planning does not need.
        from trainables.solvers.column_generation import Columns

        columns = Columns(problem.train, problem.seed)
        deadline = time.monotonic() + self.max_seconds
        if earlier is None:
            for factor in _WARM_LAMBDAS:
                self._grow(columns, factor * problem.lam, _WARM_ROUNDS, deadline)
        else:
            columns.adopt(earlier)
        facts = self._grow(columns, problem.lam, self.max_rounds, deadline)
        return Solution(columns.network(), facts)

    def _grow(
        self, columns: "Columns", lam: float, max_rounds: int, deadline: float
    ) -> dict[str, Any]:
        """Add units until the gap is small or a limit is met, and return the solution's facts."""
        columns.refit(lam, columns.units[:, :0], columns.signs[:0], memory=0)
        for rounds in count():
            room = (self.max_width or math.inf) - len(columns.weights)
            met = {
                "max_width": room <= 0,
                "max_rounds": rounds == max_rounds,
                "max_seconds": time.monotonic() > deadline,
            }
            limit = next((name for name, reached in met.items() if reached), None)
            units, signs, gap = columns.search(lam, self.gap, last=limit is not None)
            if stopped_by := "gap" if gap <= self.gap else limit:
                break
            columns.add(lam, units, signs, self.gap / 10, room)
        gap_kind = "exact" if columns.exact else "estimate"
        return {"duality_gap": gap, "gap_kind": gap_kind, "stopped_by": stopped_by}

    def seconds(self, setting: Setting, compute: Compute) -> float:
        return min(self.max_seconds, 1 + 2e-5 * setting.samples**2)

    def memory(self, setting: Setting) -> float:
        units = min(setting.samples, self.max_width or setting.samples) + 1024
        return 16 * setting.samples * units + 32 * units**2
