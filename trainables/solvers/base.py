"""What a regularization path asks of a solver."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

from torch import nn

from trainables.data.arrays import Split
from trainables.loop import Loop
from trainables.models.penalised import PAPERS_MODEL, PenalisedModel
from trainables.sections import Section
from trainables.settings import Compute, Named, TaskRef


@dataclass(frozen=True)
class Setting:
    """Everything about a path but its seed and λs."""

    task: TaskRef
    d: int
    inputs: int
    samples: int
    hidden_layers: int
    start: str
    outputs: int = 1
    model: PenalisedModel = PAPERS_MODEL


@dataclass(frozen=True)
class Problem:
    """Minimise the mean squared error, or the cross-entropy, on `train` + λ‖φ‖²/L."""

    train: Split
    lam: float
    seed: int
    model: PenalisedModel = PAPERS_MODEL
    outputs: int = 1


@dataclass(frozen=True)
class Solution:
    network: nn.Module
    facts: dict[str, Any] = field(default_factory=dict)
    """Fields of `PathResult` that only the solver knows."""


class WarmStart(NamedTuple):
    """A problem, and the network of a neighbouring λ to solve it from."""

    earlier: nn.Module
    """This is another run's result, so it must be left as it is."""
    earlier_lam: float
    problem: Problem


Route = tuple[float, ...]
"""λs to solve in turn: the first from scratch, and each other from the one before."""

WARM_SHARE = 8
"""A solve that starts from a neighbour's network gets this many times less effort."""


def routes_along(lambdas: Sequence[float]) -> list[Route]:
    """The route to each of these λs, when they are solved in this order."""
    return [tuple(lambdas[:count]) for count in range(1, len(lambdas) + 1)]


def routes_around(lambdas: Sequence[float], wanted: float) -> list[Route]:
    """The routes that spread both ways from the λ nearest to `wanted`. The λs are rising."""
    root = min(range(len(lambdas)), key=lambda place: abs(math.log(lambdas[place] / wanted)))
    return routes_along(lambdas[root::-1]) + routes_along(lambdas[root:])[1:]


class Solver(Named):
    """A way to solve a `Problem`. Its fields are the settings of one run, fully decided."""

    config_key: ClassVar[str]
    options: ClassVar[type[Section]]
    """What a config's separation block may say under `config_key`."""
    only_hidden_layers: ClassVar[int | None] = None
    """The one depth that it solves, if so. Descent then takes the others."""
    is_general: ClassVar[bool] = False
    """Whether it also solves for classes, and for other models than the norm paper's."""

    @property
    def variant(self) -> str:
        """Words for any settings that make it another method, whose runs must not be pooled."""
        return ""

    @property
    def label(self) -> str:
        """What the column `solver` calls it, such as `soap descent`."""
        return f"{self.variant} {self.name}".strip()

    @classmethod
    @abstractmethod
    def configure(cls, options: Any, setting: Setting, max_width: int | None) -> Self:
        """Fill in the defaults. Raise a ValueError, with the remedy, for what cannot be done."""

    @abstractmethod
    def solve(
        self, setting: Setting, problems: Sequence[Problem], compute: Compute
    ) -> list[Solution]: ...

    def begin(
        self, setting: Setting, start: Problem | WarmStart, compute: Compute
    ) -> tuple[Loop, Callable[[], Solution]] | None:
        """A solver that trains in one loop gives that, and the function that finishes the job.

        Its run can then report as it trains, and be paused. Any other reports only at its end.
        """
        return None

    def compute(self, wanted: Compute) -> Compute:
        """Where it runs. Only a solver that trains through an engine can use a GPU."""
        return Compute()

    def routes(self, setting: Setting, lambdas: Sequence[float]) -> list[Route]:
        """How to reach each of a path's λs, which come in rising order. By default, separately.

        A spec holds its whole route, so it can be trained alone. Specs whose routes begin alike
        run together and share the work.
        """
        return [(lam,) for lam in lambdas]

    def resume(
        self, earlier: nn.Module, earlier_lam: float, problem: Problem, compute: Compute
    ) -> Solution:
        """Solve from the network of a neighbouring λ. Only longer `routes` call for this."""
        raise NotImplementedError

    def resume_all(self, starts: Sequence[WarmStart], compute: Compute) -> list[Solution]:
        """Resume each of these. A solver that stacks overrides this, to take them at once."""
        return [self.resume(*start, compute) for start in starts]

    @abstractmethod
    def seconds(self, setting: Setting, compute: Compute) -> float:
        """A rough guess, for scheduling and for the time left."""

    @abstractmethod
    def memory(self, setting: Setting) -> float:
        """Guess the bytes that a run needs, besides its data."""

    def stacks_from(self, start: str) -> bool:
        """Whether the stacked engine can take several of its problems at once."""
        return False
