"""What a trained network holds: the size and rank of each layer, and the function that it draws."""

from functools import reduce
from itertools import zip_longest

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


def _span(extremes: list[Tensor]) -> Array:
    least, greatest = torch.stack(extremes).aminmax(dim=0)
    return (greatest - least).double().numpy()


def _spans(network: nn.Module, x: Tensor) -> dict[nn.Linear, tuple[Array, Array]]:
    """The range of each input and each output of each layer, in the order of their calls.

    The rows pass through the network without dropout, and it is left as it was.
    """
    extremes: dict[nn.Linear, tuple[list[Tensor], list[Tensor]]] = {}

    def record(layer: nn.Linear, inputs: tuple[Tensor], outputs: Tensor) -> None:
        before, after = extremes.setdefault(layer, ([], []))
        before += inputs[0].cpu().flatten(end_dim=-2).aminmax(dim=0)
        after += outputs.cpu().flatten(end_dim=-2).aminmax(dim=0)

    modes = {part: part.training for part in network.modules()}
    hooks = [layer.register_forward_hook(record) for layer in linears(network)]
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
    return {layer: (_span(before), _span(after)) for layer, (before, after) in extremes.items()}


def _weights(layer: nn.Linear) -> Array:
    return layer.weight.detach().cpu().double().numpy()


def _sizes(weights: Array) -> dict[str, float]:
    """The stable rank is ‖W‖²_F over W's largest singular value squared, and 0 if W is zero."""
    rank = np.square(weights).sum() / np.linalg.norm(weights, 2) ** 2 if weights.any() else 0
    return {"norm": float(np.linalg.norm(weights)), "stable_rank": float(rank)}


def summarise_layers(network: nn.Module, x: Tensor) -> list[dict[str, float]]:
    """Describe each `nn.Linear` that the rows `x` pass through.

    A unit's effect is the span of its values, times the norm of the weights that leave it.
    """
    spans, summaries = _spans(network, x), []
    for number, (layer, following) in enumerate(zip_longest(spans, list(spans)[1:]), 1):
        effects = spans[layer][1]
        if following is not None and following.in_features == layer.out_features:
            effects = spans[following][0] * np.linalg.norm(_weights(following), axis=0)
        live = effects >= max(_LIVE_SHARE * effects.max(), _LEAST_EFFECT)
        shape = {"layer": number, "inputs": layer.in_features, "units": layer.out_features}
        summaries.append(shape | _sizes(_weights(layer)) | {"live_units": int(live.sum())})
    return summaries


def leading_sizes(network: nn.Module, count: int) -> dict[str, float]:
    """The norm and stable rank of the first `count` weight matrices, multiplied out."""
    return _sizes(reduce(np.matmul, [_weights(layer).T for layer in linears(network)[:count]]))


def drawing_grid(x: Array) -> Array | None:
    """Evenly spaced points over the range of the rows `x`, if they have one input or two."""
    if x.shape[1] not in _GRID_POINTS:
        return None
    axes = np.linspace(x.min(axis=0), x.max(axis=0), _GRID_POINTS[x.shape[1]], dtype=x.dtype).T
    return np.stack([each.ravel() for each in np.meshgrid(*axes)], axis=1)
