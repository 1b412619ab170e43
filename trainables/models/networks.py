"""ReLU networks as plain `nn.Sequential`s, and their weights as NumPy matrices."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from trainables.data import Array


def linears(network: nn.Sequential) -> list[nn.Linear]:
    return [layer for layer in network if isinstance(layer, nn.Linear)]


def hidden_widths(network: nn.Sequential) -> list[int]:
    return [layer.out_features for layer in linears(network)[:-1]]


def _joined(layers: Sequence[nn.Linear]) -> nn.Sequential:
    return nn.Sequential(*[part for layer in layers for part in (layer, nn.ReLU())][:-1])


def random_network(sizes: Sequence[int], seed: int, *, kaiming: bool = False) -> nn.Sequential:
    """Torch's default start, or the budget paper's, whose numbers depend on this order of draws."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        layers = [nn.Linear(fan_in, fan_out) for fan_in, fan_out in pairwise(sizes)]
        if kaiming:
            for layer in layers:
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
                nn.init.zeros_(layer.bias)
    return _joined(layers)


def to_matrices(network: nn.Sequential) -> list[Array]:
    """One (1 + inputs, outputs) matrix a layer, with the biases as its first row."""
    return [
        torch.cat([layer.bias[None], layer.weight.T]).detach().numpy() for layer in linears(network)
    ]


def from_matrices(matrices: Sequence[Array]) -> nn.Sequential:
    """The inverse of `to_matrices`. The network takes the matrices' precision."""
    layers = []
    for matrix in matrices:
        layer = nn.Linear(1, 1, device="meta")  # a real one would consume random numbers
        layer.in_features, layer.out_features = matrix.shape[0] - 1, matrix.shape[1]
        layer.weight = nn.Parameter(torch.tensor(np.ascontiguousarray(matrix[1:].T)))
        layer.bias = nn.Parameter(torch.tensor(matrix[0]))
        layers.append(layer)
    return _joined(layers)
