"""The network of a separation study, and what its penalty counts."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator
from torch import nn

from trainables.models.base import Shape
from trainables.models.catalogue import read_model
from trainables.models.cost import balanced_cost, raw_cost
from trainables.models.custom import CustomModel
from trainables.models.networks import random_network, seeded, with_linear_layers
from trainables.settings import Compute, Frozen


class PenalisedModel(Frozen):
    """The defaults are the norm paper's."""

    linear_layers: int = 0
    """Square layers without biases or activations, before the first ReLU layer."""
    penalise_biases: bool = True
    custom: Annotated[CustomModel, BeforeValidator(read_model)] | None = None
    """A user's module, in place of the ReLU network."""

    @property
    def is_papers(self) -> bool:
        return self == PAPERS_MODEL

    def build(self, inputs: int, widths: Sequence[int], outputs: int, seed: int) -> nn.Module:
        """A random start. Linear layers begin as the identity, which leaves its function alone."""
        if self.custom:
            with seeded(seed):
                return self.custom.build(Shape(inputs, outputs, len(widths)), widths[0])
        factors = [np.eye(inputs, dtype=np.float32) for _ in range(self.linear_layers)]
        return with_linear_layers(factors, random_network([inputs, *widths, outputs], seed))

    def copy_of(self, network: nn.Module, shape: Shape, width: int, seed: int) -> nn.Module:
        """A user's module is built again, as not every module can be copied."""
        if self.custom:
            return self.custom.rebuild(shape, width, seed, network.state_dict())
        return deepcopy(network)

    def cost(self, network: nn.Module) -> float:
        """A user's module is not balanced, as rescaling its units could change its function."""
        return (raw_cost if self.custom else balanced_cost)(network, self.penalise_biases)

    def compute(self, wanted: Compute) -> Compute:
        """What was wanted, if that can train the model. Autograd can train any."""
        if self.is_papers or (wanted.on_gpu and not self.custom):
            return wanted
        return wanted.model_copy(update={"engine": "autograd"})


PAPERS_MODEL = PenalisedModel()
