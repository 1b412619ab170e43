"""What a built-in task says about itself."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

from pydantic import PositiveInt
from torch import Generator, Tensor

from trainables.settings import Named, Training

Sample = tuple[Tensor, Tensor]
Facts = dict[str, float | str]


class BuiltInTask(Named):
    """A task whose fields are its parameters."""

    dimension: ClassVar[str] = "d"
    """The field that a separation study's `dims` sets, if the task has it."""
    protocol: ClassVar[Training] = Training()
    """How the grid trains on it."""
    outputs: ClassVar[int] = 1
    """The number of classes, or 1 for a regression."""
    in_budget_paper: ClassVar[bool] = False
    later_parameters: ClassVar[tuple[str, ...]] = ()
    """Those added after a release. A spec omits them at their defaults, so its key holds."""

    @abstractmethod
    def draw(self, rows: int, generator: Generator) -> Sample: ...

    @abstractmethod
    def input_count(self) -> int: ...

    def floats_a_row(self) -> int:
        """The memory that drawing takes, so that a huge task is refused before any is drawn."""
        return self.input_count()

    def facts(self) -> Facts:
        """What a separation study's results say of it, as columns."""
        return {}

    @classmethod
    def with_parameters(cls, **parameters: Any) -> Self:
        """`d` stands for its `dimension`, whatever that is called."""
        named = {cls.dimension if key == "d" else key: value for key, value in parameters.items()}
        return cls(**named)

    @classmethod
    def sample(cls, rows: int, generator: Generator, **parameters: Any) -> Sample:
        """The task in the form of a user's function."""
        return cls.with_parameters(**parameters).draw(rows, generator)


class InDimension(BuiltInTask):
    """A task with 2d inputs."""

    d: PositiveInt = 4

    def input_count(self) -> int:
        return 2 * self.d
