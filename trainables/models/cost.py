"""A network's cost: its squared weights and biases, over its number of weight layers."""

import math
from functools import reduce
from itertools import pairwise

import numpy as np
from torch import nn

from trainables.data.arrays import Array
from trainables.models.networks import (
    from_matrices,
    split_linear_layers,
    to_matrices,
    with_linear_layers,
)

_MAX_SWEEPS = 500
_IDLE = 1e-6


def is_bias(parameter_name: str) -> bool:
    return "bias" in parameter_name.rpartition(".")[2]


def weight_layers(network: nn.Module) -> int:
    """L, the number of weight matrices that are trained."""
    return max(1, sum(p.ndim > 1 and p.requires_grad for p in network.parameters()))


def raw_cost(network: nn.Module, biases: bool = True) -> float:
    """‖φ‖²/L for the weights of any module as they stand, with or without its `biases`."""
    squares = (
        values.detach().double().square().sum().item()
        for name, values in network.named_parameters()
        if values.requires_grad and (biases or not is_bias(name))
    )
    return float(sum(squares) / weight_layers(network))


def _balance_units(incoming: Array, outgoing: Array, biases: bool) -> None:
    """Make each unit's incoming and outgoing norms equal. Both matrices begin with their biases."""
    norm_in = np.linalg.norm(incoming if biases else incoming[1:], axis=0)
    norm_out = np.linalg.norm(outgoing[1:], axis=1)
    constant = norm_in == 0  # only a free bias is left, which the next layer's can take over
    outgoing[0] += incoming[0, constant].clip(min=0) @ outgoing[1:][constant]
    shared = np.sqrt(norm_in * norm_out)  # zero for a unit that contributes nothing
    incoming *= shared / np.where(norm_in > 0, norm_in, 1)
    outgoing[1:] *= (shared / np.where(norm_out > 0, norm_out, 1))[:, None]


def _cheapest_factors(factors: list[Array]) -> list[Array]:
    """Factor their product anew, so that each takes the same root of its singular values."""
    left, values, right = np.linalg.svd(reduce(np.matmul, factors), full_matrices=False)
    root = values ** (1 / len(factors))
    return [left * root, *(np.diag(root) for _ in factors[2:]), root[:, None] * right]


def balance(network: nn.Module, biases: bool = True) -> nn.Sequential:
    """The same function in float64, made cheaper by rescaling units and refactoring linear layers.

    `biases` says whether those count in the cost.
    """
    leading, plain = split_linear_layers(network)
    factors = [factor.astype(np.float64) for factor in leading]
    matrices = [matrix.astype(np.float64) for matrix in to_matrices(plain)]

    def squares() -> float:
        counted = [*factors, *(matrix if biases else matrix[1:] for matrix in matrices)]
        return sum(float(np.square(matrix).sum()) for matrix in counted)

    total = squares()
    for _ in range(_MAX_SWEEPS):
        if factors and math.isfinite(total):
            *factors, first = _cheapest_factors([*factors, matrices[0][1:]])
            matrices[0] = np.vstack([matrices[0][0], first])
        for incoming, outgoing in pairwise(matrices):
            _balance_units(incoming, outgoing, biases)
        total, before = squares(), total
        if not before - total > 1e-10 * total:
            break
    return with_linear_layers(factors, from_matrices(matrices))


def balanced_cost(network: nn.Module, biases: bool = True) -> float:
    """The least cost that `balance` reaches: an upper bound on R_L of the function."""
    return raw_cost(balance(network, biases), biases)


def unit_sizes(incoming: Array, outgoing: Array) -> Array:
    """The incoming times the outgoing norm of each unit between two matrices."""
    sizes: Array = np.linalg.norm(incoming, axis=0) * np.linalg.norm(outgoing[1:], axis=1)
    return sizes


def working_units(incoming: Array, outgoing: Array, least: float = _IDLE) -> Array:
    """Mark the units between two matrices whose size is at least this share of the largest."""
    sizes = unit_sizes(incoming, outgoing)
    kept: Array = ~(sizes < least * sizes.max())  # written so that a diverged layer keeps its units
    return kept


def without_idle_units(network: nn.Module) -> nn.Sequential:
    """The network less the units that a penalty has shrunk to next to nothing."""
    factors, plain = split_linear_layers(network)
    matrices = to_matrices(plain)
    for layer in range(len(matrices) - 1):
        incoming, outgoing = matrices[layer], matrices[layer + 1]
        kept = working_units(incoming, outgoing)
        matrices[layer], matrices[layer + 1] = incoming[:, kept], outgoing[np.append(True, kept)]
    return with_linear_layers(factors, from_matrices(matrices))
