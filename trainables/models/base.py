"""What the grid asks of a kind of network."""

from abc import abstractmethod
from bisect import bisect_right
from dataclasses import dataclass
from typing import ClassVar

from torch import nn

from trainables.frozen import Named
from trainables.models.budgets import Rounding
from trainables.settings import Compute, EngineName, Training


@dataclass(frozen=True)
class Shape:
    """All of a network's size but its width, which follows from the budget."""

    inputs: int
    outputs: int
    hidden_layers: int


class Model(Named):
    """A family of networks. Its fields are the keys that a config may give under `model`."""

    engines: ClassVar[tuple[EngineName, ...]] = ("autograd",)
    """The engines that can train it. Any other is replaced by autograd on the CPU."""

    @abstractmethod
    def build(self, shape: Shape, width: int) -> nn.Module:
        """A new network, drawn from torch's global generator, which the caller has seeded."""

    @abstractmethod
    def parameters(self, shape: Shape, width: int) -> int:
        """The size of what `build` returns, without building it."""

    def width_for(self, budget: int, shape: Shape, rounding: Rounding) -> int:
        """The width that spends `budget`; 0 if not even one unit fits."""
        widths = range(1, budget + 1)
        width = bisect_right(widths, budget, key=lambda width: self.parameters(shape, width))
        if width == 0 or rounding == "at_most":
            return width
        under = budget - self.parameters(shape, width)
        over = self.parameters(shape, width + 1) - budget
        return width + 1 if over < under else width

    def compute(self, wanted: Compute) -> Compute:
        return wanted if wanted.engine in self.engines else Compute(engine="autograd")

    def seconds(self, shape: Shape, width: int, training: Training, compute: Compute) -> float:
        """A rough guess, for scheduling and for the time left."""
        # Deeper networks peak early, and then wait out their patience.
        waited = training.patience * (5 if shape.hidden_layers == 1 else 2)
        epochs = min(training.max_epochs, waited)
        steps = epochs * training.train_rows / (training.batch_size or training.train_rows)
        flops = 5 * self.parameters(shape, width) * training.train_rows * epochs
        return 0.01 + compute.seconds(flops, steps)

    def memory(self, shape: Shape, width: int, training: Training, compute: Compute) -> float:
        """Bytes for the weights, the optimiser's state and the activations."""
        batch = training.batch_size or training.train_rows
        rows_at_once = 256 if compute.engine == "tuned" else batch
        return 48 * self.parameters(shape, width) + 8 * rows_at_once * width * shape.hidden_layers
