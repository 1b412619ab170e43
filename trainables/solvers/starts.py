"""The networks that descent may start from, and their list."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from torch import nn

from trainables.data.tasks.built_in import names_of, task_in_dimension
from trainables.data.tasks.inner_product import PiecewiseLinearTask
from trainables.models.cost import balance
from trainables.quantities import rounded
from trainables.settings import Named, choose
from trainables.solvers.base import Problem, Setting
from trainables.solvers.spectral import cheap_spectral_start, spectral_start
from trainables.theory import from_norms, memorisers
from trainables.theory.constructions import approximant, lift

_MOST_GROWTH = 8
_MOST_DIRECTIONS = 1024


@dataclass(frozen=True)
class Schedule:
    steps: int
    lr: float


class Start(Named):
    only_hidden_layers: ClassVar[int | None] = None
    """The one depth that it starts, if so. The random start then takes the others."""
    fixed_shape: ClassVar[bool] = True
    """Whether its widths are known before it has seen the sample."""
    version: ClassVar[int] = 1
    """Part of a run's key. Raise it with the algorithm."""

    @abstractmethod
    def width(self, setting: Setting) -> int:
        """The default width of the first hidden layer."""

    @abstractmethod
    def schedule(self, setting: Setting, width: int) -> Schedule:
        """The default steps and rate at this width."""

    @abstractmethod
    def build(
        self, setting: Setting, problem: Problem, widths: Sequence[int], max_width: int | None
    ) -> nn.Module: ...

    def later_width(self, setting: Setting, width: int) -> int:
        """The width of each further hidden layer, or a guess at it if the sample decides."""
        return max(width // 4, min(width, 32))

    def least_widths(self, setting: Setting) -> tuple[int, int]:
        """The fewest units with which its first and its second layer can be built."""
        return 1, 1

    def check(self, setting: Setting, width: int, max_width: int | None) -> None:
        """Raise a ValueError, with the remedy, if it cannot be built."""
        first, second = self.least_widths(setting)
        if width < first:
            raise ValueError(
                f"{self.name} needs a width of {first} or more at d = {setting.d}. "
                "Raise max_width or training.width"
            )
        if max_width is not None and max_width < second:
            raise ValueError(
                f"{self.name} needs {second:,} units in its second layer at d = {setting.d} and "
                f"{setting.samples:,} samples. Raise max_width"
            )

    def seconds(self, setting: Setting) -> float:
        return 0

    def memory(self, setting: Setting) -> float:
        return 0


def growth(setting: Setting) -> float:
    """How many times larger than the smallest default a deep network from a random start is.

    Only a task with both many inputs and many samples needs more.
    """
    wanted = min(setting.inputs / 8, math.sqrt(setting.samples / 2500), _MOST_GROWTH)
    return max(1, wanted)


class Random(Start):
    """Torch's default start. Depth 2 grows with the samples, so that it can fit them."""

    name = "random"

    def width(self, setting: Setting) -> int:
        if setting.hidden_layers > 1:
            return 32 * round(4 * growth(setting))
        return min(max(512, setting.samples // 2), 8192)

    def later_width(self, setting: Setting, width: int) -> int:
        is_default = width == self.width(setting)
        return 32 if is_default else super().later_width(setting, width)

    def schedule(self, setting: Setting, width: int) -> Schedule:
        if setting.hidden_layers > 1:
            factor = math.sqrt(growth(setting))
            return Schedule(round((4000 + setting.samples // 4) * factor), rounded(1e-2 / factor))
        return Schedule(4000 + setting.samples, rounded(1e-2 * min(1, math.sqrt(1024 / width))))

    def build(
        self, setting: Setting, problem: Problem, widths: Sequence[int], max_width: int | None
    ) -> nn.Module:
        return setting.model.build(setting.inputs, widths, setting.outputs, problem.seed)


class Spectral(Start):
    """A start fitted to the training rows, assuming that y depends on one quadratic form."""

    name = "spectral"
    only_hidden_layers = 2
    fixed_shape = False
    version = 2

    def width(self, setting: Setting) -> int:
        return 2 * setting.inputs * max(32, 2 * setting.inputs)

    def later_width(self, setting: Setting, width: int) -> int:
        return 12 * setting.inputs

    def least_widths(self, setting: Setting) -> tuple[int, int]:
        return 2 * setting.inputs, 4

    def schedule(self, setting: Setting, width: int) -> Schedule:
        # As d grows, each step is dearer, and its noise adds up over more weights.
        share = min(1, (8 / setting.inputs) ** 2)
        return Schedule(max(200, round(1500 * share)), rounded(1e-4 * share))

    def build(
        self, setting: Setting, problem: Problem, widths: Sequence[int], max_width: int | None
    ) -> nn.Sequential:
        pieces = widths[0] // (2 * setting.inputs)  # a square for each input, with two sides
        return balance(spectral_start(problem.train, pieces, max_width)).float()

    def seconds(self, setting: Setting) -> float:
        return 0.2 + 1.5e-7 * setting.samples * setting.inputs**2

    def memory(self, setting: Setting) -> float:
        products = setting.inputs**2 / 2
        return 200 * setting.samples + 60_000 * products + 120 * products**2


class Construction(Start):
    """The norm paper's own network. It knows the target, so it is a witness and not a learner."""

    name = "construction"
    only_hidden_layers = 2

    def _task(self, setting: Setting) -> PiecewiseLinearTask:
        task = task_in_dimension(setting.task, setting.d)
        if not isinstance(task, PiecewiseLinearTask):
            known = " or ".join(names_of(PiecewiseLinearTask))
            raise ValueError(f"it has no known construction. Use that start on {known} alone")
        if not task.on_spheres:
            raise ValueError(f"{self.name} is built for inputs on spheres. Use another start")
        return task

    def width(self, setting: Setting) -> int:
        return 2 * setting.inputs * max(32, 4 * setting.inputs)

    def least_widths(self, setting: Setting) -> tuple[int, int]:
        return setting.inputs, len(self._task(setting).construction().biases)

    def schedule(self, setting: Setting, width: int) -> Schedule:
        return Schedule(1500, 1e-4)  # it is accurate already, and a large step would ruin it

    def build(
        self, setting: Setting, problem: Problem, widths: Sequence[int], max_width: int | None
    ) -> nn.Sequential:
        pieces = widths[0] // setting.inputs  # a square for each pair of inputs, with two sides
        return balance(approximant(self._task(setting), pieces, centred=True)).float()


def _directions(width: int) -> int:
    """One unit of the first layer is a constant."""
    return max(1, (width - 1) // from_norms.UNITS_A_DIRECTION)


def _width_for_norms(setting: Setting) -> int:
    directions = min(4 * (setting.inputs // 2) ** 3 + 8, _MOST_DIRECTIONS)
    return from_norms.UNITS_A_DIRECTION * directions + 1


class CheapSpectral(Spectral):
    """The spectral fit, written as a difference of norms."""

    name = "cheap_spectral"
    version = 1

    def width(self, setting: Setting) -> int:
        return _width_for_norms(setting)

    def build(
        self, setting: Setting, problem: Problem, widths: Sequence[int], max_width: int | None
    ) -> nn.Sequential:
        start = cheap_spectral_start(problem.train, _directions(widths[0]), max_width)
        return balance(start).float()


class CheapConstruction(Construction):
    """A witness from a difference of norms. For f_d it costs about 50·d²."""

    name = "cheap_construction"

    def width(self, setting: Setting) -> int:
        return _width_for_norms(setting)

    def build(
        self, setting: Setting, problem: Problem, widths: Sequence[int], max_width: int | None
    ) -> nn.Sequential:
        start = from_norms.approximant(self._task(setting), _directions(widths[0]))
        return balance(start).float()


class Memoriser(Start):
    """A depth-2 network through every training row, behind an identity layer.

    It learns nothing. It is there to show when the cheapest network that fits is not the good one.
    """

    name = "memoriser"
    only_hidden_layers = 2

    def width(self, setting: Setting) -> int:
        return 2 * setting.inputs + 1

    def later_width(self, setting: Setting, width: int) -> int:
        return memorisers.most_units(setting.samples)

    def schedule(self, setting: Setting, width: int) -> Schedule:
        # It fits already, and its second layer makes each step dear.
        return Schedule(min(100, math.ceil(400_000 / self.later_width(setting, width))), 1e-5)

    def least_widths(self, setting: Setting) -> tuple[int, int]:
        # Its first layer ignores `training.width`, so only the cap can be too small for that.
        return 1, max(self.width(setting), memorisers.most_units(setting.samples))

    def build(
        self, setting: Setting, problem: Problem, widths: Sequence[int], max_width: int | None
    ) -> nn.Sequential:
        train = problem.train
        return lift(memorisers.memoriser(train.x, train.y, problem.seed)).float()

    def seconds(self, setting: Setting) -> float:
        return memorisers.network_seconds(setting.samples, setting.inputs)

    def memory(self, setting: Setting) -> float:
        return 16 * min(setting.samples, memorisers.SAMPLED_ROWS) ** 2


STARTS: list[type[Start]] = [
    Random,
    Spectral,
    CheapSpectral,
    Construction,
    CheapConstruction,
    Memoriser,
]


def start_named(name: object) -> Start:
    return choose(name, STARTS, "start")()
