"""The norm paper's cost of a network: all squared weights and biases, over the depth."""

import numpy as np
from torch import nn

from trainables.data.arrays import Array
from trainables.models.networks import from_matrices, to_matrices

_MAX_SWEEPS = 500
_IDLE = 1e-6


def _cost(matrices: list[Array]) -> float:
    return sum(float(np.square(m, dtype=np.float64).sum()) for m in matrices) / len(matrices)


def raw_cost(network: nn.Module) -> float:
    """‖φ‖²/L for the weights as they stand."""
    return _cost(to_matrices(network))


def balance(network: nn.Module) -> nn.Sequential:
    """The same function in float64, with each unit's incoming and outgoing norms made equal."""
    matrices = [matrix.astype(np.float64) for matrix in to_matrices(network)]
    cost = _cost(matrices)
    for _ in range(_MAX_SWEEPS):
        for layer in range(len(matrices) - 1):
            _balance_units(matrices[layer], matrices[layer + 1][1:])
        cost, before = _cost(matrices), cost
        if not before - cost > 1e-10 * cost:
            break
    return from_matrices(matrices)


def _balance_units(incoming: Array, outgoing: Array) -> None:
    norm_in, norm_out = np.linalg.norm(incoming, axis=0), np.linalg.norm(outgoing, axis=1)
    shared = np.sqrt(norm_in * norm_out)  # zero for a unit that contributes nothing
    incoming *= shared / np.where(norm_in > 0, norm_in, 1)
    outgoing *= (shared / np.where(norm_out > 0, norm_out, 1))[:, None]


def balanced_cost(network: nn.Module) -> float:
    """The least cost that rescaling units can reach: an upper bound on R_L of the function."""
    return raw_cost(balance(network))


def working_units(incoming: Array, outgoing: Array, least: float = _IDLE) -> Array:
    """Mark the units between two matrices whose size is at least this share of the largest."""
    sizes = np.linalg.norm(incoming, axis=0) * np.linalg.norm(outgoing[1:], axis=1)
    kept: Array = ~(sizes < least * sizes.max())  # written so that a diverged layer keeps its units
    return kept


def without_idle_units(network: nn.Module) -> nn.Sequential:
    """The network less the units that a penalty has shrunk to next to nothing."""
    matrices = to_matrices(network)
    for layer in range(len(matrices) - 1):
        incoming, outgoing = matrices[layer], matrices[layer + 1]
        kept = working_units(incoming, outgoing)
        matrices[layer], matrices[layer + 1] = incoming[:, kept], outgoing[np.append(True, kept)]
    return from_matrices(matrices)
