"""What the training loops ask of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from torch import nn

from trainables.data.arrays import Array, Rows, Split

BETA1, EPSILON = 0.9, 1e-8


@dataclass(frozen=True)
class Member:
    """One network to train."""

    network: nn.Module
    """An engine may train this very module."""
    train: Split
    beta2: float = 0.999
    weight_decay: float = 0.0
    """This decay is decoupled from the gradient, as in AdamW."""
    penalty: float = 0.0
    """The weights, times this, are added to the gradient."""
    penalise_biases: bool = True
    """The tuned engine cannot leave the biases out of the penalty."""
    sgd_momentum: float | None = None
    """With this, SGD takes Adam's place."""
    rate_scales: Mapping[str, float] = field(default_factory=dict)
    """Factors on the learning rate, by parameter. They leave the weight decay as it is."""


class Engine(ABC):
    """Trains members of one shape in step. Sequences hold an entry for each member."""

    @abstractmethod
    def steps(self, rates: Sequence[Sequence[float]], rows: Sequence[Sequence[Rows]]) -> Array:
        """Take a step for each entry. Return the losses from before each, by step and member."""

    def pruned(self, least: float) -> "Engine":
        """An engine that trains on, and may leave out units under this share of the largest."""
        return self

    @abstractmethod
    def predict(self, xs: Sequence[Array]) -> list[Array]: ...

    @abstractmethod
    def keep(self, member: int) -> None:
        """Checkpoint one member's weights."""

    @abstractmethod
    def restore(self) -> None:
        """Return every member to its checkpoint (the start, if it has none)."""

    @abstractmethod
    def networks(self) -> list[nn.Module]:
        """The networks as they stand, on the CPU. Further steps may change them."""
