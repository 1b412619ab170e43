"""What the grid asks of a kind of network."""

from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from trainables.models.budgets import Rounding
from trainables.models.networks import seeded
from trainables.optimizers.base import Optimizer, Shapes, layer_shapes
from trainables.optimizers.catalogue import optimizer_named
from trainables.settings import Compute, EngineName, Named, Training


@dataclass(frozen=True)
class Shape:
    """All of a network's size but its width, which follows from the budget."""

    inputs: int
    outputs: int
    hidden_layers: int

    def matrices(self, width: int) -> Shapes:
        return layer_shapes([self.inputs, *[width] * self.hidden_layers, self.outputs])


@dataclass(frozen=True)
class Size:
    width: int
    parameters: int


class Model(Named):
    """A family of networks. Its fields are the keys that a config may give under `model`."""

    @abstractmethod
    def build(self, shape: Shape, width: int) -> nn.Module:
        """A new network, drawn from torch's global generator, which the caller has seeded."""

    def rebuild(self, shape: Shape, width: int, seed: int, state: Mapping[str, Any]) -> nn.Module:
        """A network with this state. The seed decides whatever it draws and keeps outside that."""
        with seeded(seed):
            network = self.build(shape, width)
        others = {
            name: each for name, each in network.state_dict().items() if not torch.is_tensor(each)
        }
        network.load_state_dict(others | dict(state))
        return network

    @abstractmethod
    def parameters(self, shape: Shape, width: int) -> int:
        """The size of what `build` returns, without building it."""

    def width_for(self, budget: int, shape: Shape, rounding: Rounding) -> int:
        """The width that spends `budget`; 0 if not even one unit fits."""
        too_wide = 1
        while too_wide <= budget and self.parameters(shape, too_wide) <= budget:
            too_wide *= 2
        widths = range(1, too_wide)
        width = bisect_right(widths, budget, key=lambda width: self.parameters(shape, width))
        if width == 0 or rounding == "at_most":
            return width
        under = budget - self.parameters(shape, width)
        over = self.parameters(shape, width + 1) - budget
        return width + 1 if over < under else width

    def own_depth(self) -> int | None:
        """Give the number of hidden layers, if the model's settings fix its whole size."""
        return None

    def rate_scales(self, network: nn.Module, optimizer: Optimizer) -> dict[str, float]:
        """Factors on the learning rate, by the names of the network's parameters."""
        return {}

    def engines(self) -> tuple[EngineName, ...]:
        """The engines that train it on the CPU, the fastest first."""
        return ("autograd",)

    def gpu_engine(self) -> EngineName:
        """The engine that trains it on a GPU."""
        return "stacked" if "stacked" in self.engines() else "autograd"

    def compute(self, wanted: Compute) -> Compute:
        """What was wanted, or else the fastest engine that can do the job on that device."""
        if wanted.on_gpu:
            return wanted.model_copy(update={"engine": self.gpu_engine()})
        return wanted if wanted.engine in self.engines() else Compute(engine=self.engines()[0])

    def seconds(self, shape: Shape, size: Size, training: Training, compute: Compute) -> float:
        """A rough guess, for scheduling and for the time left."""
        # Deeper networks peak early, and then wait out their patience.
        waited = training.patience * (5 if shape.hidden_layers == 1 else 2)
        if training.min_gain:  # about the suite's means
            waited = max(waited, 300 if shape.hidden_layers == 1 else 150)
        epochs = min(training.max_epochs, waited)
        steps = epochs * training.train_rows / (training.batch_size or training.train_rows)
        of_gradient = 5 * size.parameters * training.train_rows * epochs / steps
        a_step = optimizer_named(training.optimizer).flops(shape.matrices(size.width), of_gradient)
        return 0.01 + compute.seconds(a_step * steps, steps)

    def memory(self, shape: Shape, size: Size, training: Training, compute: Compute) -> float:
        """Guess the bytes for the weights, the optimiser's state and the activations."""
        batch = training.batch_size or training.train_rows
        rows_at_once = 256 if compute.engine == "tuned" else batch
        state = 4 * optimizer_named(training.optimizer).floats(shape.matrices(size.width))
        return state + 48 * size.parameters + 16 * rows_at_once * size.width * shape.hidden_layers
