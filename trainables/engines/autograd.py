"""The reference engine: torch's autograd and optimisers, and nothing else."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import nn
from torch.nn import functional

from trainables.data.arrays import Array, Rows
from trainables.engines.base import BETA1, EPSILON, Engine, Member
from trainables.models.cost import is_bias


def mean_loss(
    outputs: torch.Tensor, y: torch.Tensor, row_weights: torch.Tensor | None = None
) -> torch.Tensor:
    reduction = "mean" if row_weights is None else "none"
    if y.is_floating_point() and y.ndim == 1:
        loss = functional.mse_loss(outputs[:, 0], y, reduction=reduction)
    else:
        loss = functional.cross_entropy(outputs, y, reduction=reduction)
    return loss if row_weights is None else (row_weights * loss).mean()


def _optimiser(network: nn.Module, member: Member) -> torch.optim.Optimizer:
    alike: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, weights in network.named_parameters():
        is_free = is_bias(name) and not member.penalise_biases
        decay = 0.0 if is_free else member.weight_decay or member.penalty
        alike.setdefault((member.rate_scales.get(name, 1.0), decay), []).append(weights)
    # Torch multiplies a group's decay by its rate, so dividing it by the scale keeps it as it was.
    groups = [
        {"params": weights, "scale": scale, "weight_decay": decay / scale}
        for (scale, decay), weights in alike.items()
    ]
    if member.sgd_momentum is not None:
        return torch.optim.SGD(groups, momentum=member.sgd_momentum)
    decoupled = bool(member.weight_decay)
    betas = (BETA1, member.beta2)
    return torch.optim.Adam(groups, betas=betas, eps=EPSILON, decoupled_weight_decay=decoupled)


class AutogradEngine(Engine):
    """Trains any module, in place: a copy's closures and hooks would still use the original."""

    def __init__(self, member: Member, device: str = "cpu") -> None:
        self._device = device
        arrays = member.train.x, member.train.y, member.train.weights
        self._train = [self._upload(array) for array in arrays if array is not None]
        self._network = member.network.to(device)
        self._kept = deepcopy(self._network.state_dict())
        self._optimiser = _optimiser(self._network, member)

    def _upload(self, array: Array) -> torch.Tensor:
        return torch.tensor(array).to(self._device)

    def steps(self, rates: Sequence[Sequence[float]], rows: Sequence[Sequence[Rows]]) -> Array:
        self._network.to(self._device)  # `networks` may have fetched it
        pairs = zip(rates, rows, strict=True)
        losses = [self._step(rate, batch) for (rate,), (batch,) in pairs]
        return torch.stack(losses)[:, None].double().cpu().numpy()

    def _batch(self, rows: Rows) -> list[torch.Tensor]:
        """The inputs and the targets, and then the rows' weights if there are any."""
        if rows is None:
            x, *rest = self._train
            return [x.clone(), *rest]  # a user's module may change its input in place
        numbers = self._upload(rows)
        return [tensor.index_select(0, numbers) for tensor in self._train]

    def _step(self, rate: float, rows: Rows) -> torch.Tensor:
        x, *truth = self._batch(rows)
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["scale"]
        self._network.train()
        self._optimiser.zero_grad()
        loss = mean_loss(self._network(x), *truth)
        torch.autograd.backward(loss)
        self._optimiser.step()
        return loss.detach()

    def predict(self, xs: Sequence[Array]) -> list[Array]:
        self._network.to(self._device).eval()
        with torch.no_grad():
            tiles = torch.split(self._upload(xs[0]), 4096)
            return [torch.cat([self._network(tile) for tile in tiles]).cpu().numpy()]

    def keep(self, member: int) -> None:
        self._kept = deepcopy(self._network.state_dict())

    def restore(self) -> None:
        self._network.load_state_dict(self._kept)

    def networks(self) -> list[nn.Module]:
        return [self._network.cpu()]
