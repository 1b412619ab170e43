"""What a trained network holds: the size and rank of each layer, and the function that it draws."""

from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from trainables.data.arrays import Array
from trainables.models.networks import linears

_TILE = 2048
_LIVE_SHARE, _LEAST_EFFECT = 1e-3, 1e-6
"""A live unit's effect is at least this share of its layer's largest, and at least this much."""
_GRID_POINTS = {1: 401, 2: 41}
"""The points along each axis on which a function of so many inputs is drawn."""


@dataclass(frozen=True)
class LayerSummary:
    layer: int
    inputs: int
    units: int
    norm: float
    stable_rank: float
    live_units: int


class _Ranges:
    """The least and greatest value that each feature has taken."""

    def __init__(self) -> None:
        self.low, self.high = torch.tensor(torch.inf), torch.tensor(-torch.inf)

    def add(self, values: Tensor) -> None:
        rows = values.flatten(end_dim=-2)
        self.low, self.high = self.low.minimum(rows.amin(0)), self.high.maximum(rows.amax(0))

    @property
    def spans(self) -> Array:
        return (self.high - self.low).double().numpy()


Watched = dict[nn.Linear, tuple[_Ranges, _Ranges]]
"""The ranges of each layer's inputs and outputs, in the order in which the layers were called."""


def _record(watched: Watched, layer: nn.Linear, inputs: tuple[Tensor], outputs: Tensor) -> None:
    before, after = watched.setdefault(layer, (_Ranges(), _Ranges()))
    before.add(inputs[0].cpu())
    after.add(outputs.cpu())


def _watch(network: nn.Module, x: Tensor) -> Watched:
    """Pass the rows through the network without dropout, and leave it as it was."""
    watched: Watched = {}
    modes = {part: part.training for part in network.modules()}
    hooks = [layer.register_forward_hook(partial(_record, watched)) for layer in linears(network)]
    try:
        network.eval()
        with torch.no_grad():
            for tile in torch.split(x, _TILE):
                network(tile.clone())  # it may change its input in place
    finally:
        for hook in hooks:
            hook.remove()
        for part, mode in modes.items():
            part.training = mode
    return watched


def _weights(layer: nn.Linear) -> Array:
    return layer.weight.detach().cpu().double().numpy()


def stable_rank(weights: Array) -> float:
    """‖W‖²_F over the square of W's largest singular value, and 0 for a matrix of zeros."""
    return float(np.square(weights).sum() / np.linalg.norm(weights, 2) ** 2 if weights.any() else 0)


def _live_units(layer: nn.Linear, following: nn.Linear | None, watched: Watched) -> int:
    """A unit's effect is the span of its values, times the norm of the weights that leave it."""
    effects = watched[layer][1].spans
    if following is not None and following.in_features == layer.out_features:
        effects = watched[following][0].spans * np.linalg.norm(_weights(following), axis=0)
    return int((effects >= max(_LIVE_SHARE * effects.max(), _LEAST_EFFECT)).sum())


def summarise_layers(network: nn.Module, x: Tensor) -> list[LayerSummary]:
    """Describe each `nn.Linear` that the rows `x` pass through."""
    watched = _watch(network, x)
    return [
        LayerSummary(
            number,
            layer.in_features,
            layer.out_features,
            norm=float(np.linalg.norm(_weights(layer))),
            stable_rank=stable_rank(_weights(layer)),
            live_units=_live_units(layer, following, watched),
        )
        for number, (layer, following) in enumerate(pairwise([*watched, None]), 1)
        if layer is not None
    ]


def leading_product(network: nn.Module, count: int) -> Array:
    """The first `count` weight matrices, multiplied out."""
    return reduce(np.matmul, [_weights(layer).T for layer in linears(network)[:count]])


def drawing_grid(x: Array) -> Array | None:
    """Evenly spaced points over the range of the rows `x`, if they have one input or two."""
    if x.shape[1] not in _GRID_POINTS:
        return None
    axes = np.linspace(x.min(axis=0), x.max(axis=0), _GRID_POINTS[x.shape[1]], dtype=x.dtype).T
    return np.stack([each.ravel() for each in np.meshgrid(*axes)], axis=1)
