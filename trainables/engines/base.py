"""What the loop asks of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from torch import nn

from trainables.data.arrays import Array, Rows, Split
from trainables.optimizers.adamw import AdamW
from trainables.optimizers.base import Optimizer
from trainables.optimizers.muon import Muon
from trainables.optimizers.sgd import Sgd
from trainables.optimizers.soap import Soap
from trainables.settings import EngineName

State = dict[str, Any]
"""What is saved at a pause: tensors, arrays and whatever JSON can hold."""

_OWN_STEPS = {AdamW, Sgd, Muon, Soap}


def supports(engine: EngineName, optimizer: Optimizer) -> bool:
    """The reference engine takes any. The others have their own steps, which no subclass shares."""
    return engine == "autograd" or type(optimizer) in _OWN_STEPS


@dataclass(frozen=True)
class Member:
    """One network to train."""

    network: nn.Module
    """An engine may train this very module."""
    train: Split
    optimizer: Optimizer = field(default_factory=AdamW)
    weight_decay: float = 0.0
    """The optimiser applies this in its own way."""
    penalty: float = 0.0
    """The weights, times this, are added to the gradient."""
    penalise_biases: bool = True
    rate_scales: Mapping[str, float] = field(default_factory=dict)
    """Factors on the learning rate, by parameter. They leave the weight decay as it is."""
    average: float = 0.0
    """The decay of a running average of the weights, or 0 for none."""

    def share_of_step(self, count: int) -> float:
        """How far the average moves to the weights after step `count`. It starts at the first's."""
        return 1.0 if count == 1 else 1 - self.average


class Engine(ABC):
    """Trains members of one shape in step. Sequences hold an entry for each member.

    A running average changes places with the weights before and after `steps`, so that every other
    method finds the average.
    """

    @abstractmethod
    def steps(self, rates: Sequence[Sequence[float]], rows: Sequence[Sequence[Rows]]) -> Array:
        """Take a step for each entry. Return the losses from before each, by step and member."""

    def prune(self, least: float) -> None:
        """It may drop the units that are under this share of the largest."""
        return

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

    @abstractmethod
    def state(self) -> State:
        """All that training changes: the weights, the checkpoint and the optimiser's moments."""

    @abstractmethod
    def load(self, state: State) -> None:
        """Take on the state of an engine with the same members. Its arrays come as tensors."""
