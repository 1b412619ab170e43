"""Many networks of one shape in batched products, to fill a GPU."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from trainables.data import Array, Rows
from trainables.engines.autograd import mean_loss
from trainables.engines.base import BETA1, EPSILON, Engine, Member
from trainables.models.networks import from_matrices, is_plain, to_matrices


class StackedEngine(Engine):
    def __init__(self, members: Sequence[Member], device: str) -> None:
        for member in members:
            if (
                not is_plain(member.network)
                or member.sgd_momentum is not None
                or member.rate_scales
            ):
                raise ValueError(
                    "the stacked engine trains plain ReLU networks, with Adam at one rate"
                )
        self._device = device
        matrices = [to_matrices(member.network) for member in members]
        self._shapes = [matrix.shape for matrix in matrices[0]]
        self._weights = self._stack([np.concatenate([m.ravel() for m in ms]) for ms in matrices])
        self._kept = self._weights.clone()
        self._mean, self._square = torch.zeros_like(self._kept), torch.zeros_like(self._kept)
        self._x = self._stack([member.train.x for member in members])
        self._y = self._stack([member.train.y for member in members])
        self._beta2 = members[0].beta2
        self._decay = self._column([member.weight_decay for member in members])
        self._penalty = self._column([member.penalty for member in members])
        self._steps = 0

    def _stack(self, arrays: Sequence[Array]) -> torch.Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self._device)

    def _column(self, values: Sequence[float]) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)[:, None]

    def _layers(self, weights: torch.Tensor) -> list[torch.Tensor]:
        parts = weights.split_with_sizes([rows * columns for rows, columns in self._shapes], dim=1)
        return [part.view(-1, *shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def _forward(self, weights: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        for number, layer in enumerate(self._layers(weights)):
            x = torch.baddbmm(layer[:, :1], x.relu() if number else x, layer[:, 1:])
        return x

    def steps(self, rates: Sequence[Sequence[float]], rows: Sequence[Sequence[Rows]]) -> Array:
        return np.array([*map(self.step, rates, rows)])

    def step(self, rates: Sequence[float], rows: Sequence[Rows]) -> list[float]:
        x, y = self._x, self._y
        if chosen := [batch for batch in rows if batch is not None]:
            index = self._stack(chosen)
            x, y = x.take_along_dim(index[:, :, None], 1), y.take_along_dim(index, 1)
        weights = self._weights.detach().requires_grad_()
        losses = torch.vmap(mean_loss)(self._forward(weights, x), y)
        (gradient,) = torch.autograd.grad(losses.sum(), weights)
        self._adam(gradient + self._penalty * self._weights, self._column(rates))
        return losses.tolist()

    def _adam(self, gradient: torch.Tensor, rates: torch.Tensor) -> None:
        self._steps += 1
        self._mean.lerp_(gradient, 1 - BETA1)
        self._square.lerp_(gradient.square(), 1 - self._beta2)
        spread = (self._square / (1 - self._beta2**self._steps)).sqrt_().add_(EPSILON)
        self._weights.mul_(1 - rates * self._decay)
        self._weights.addcdiv_(self._mean * (rates / (BETA1**self._steps - 1)), spread)

    def predict(self, xs: Sequence[Array]) -> list[Array]:
        tiles = torch.tensor_split(self._stack(xs), -(-len(xs[0]) // 4096), dim=1)
        outputs = torch.cat([self._forward(self._weights, tile) for tile in tiles], dim=1)
        return list(outputs.cpu().numpy())

    def keep(self, member: int) -> None:
        self._kept[member] = self._weights[member]

    def restore(self) -> None:
        self._weights.copy_(self._kept)

    def networks(self) -> list[nn.Module]:
        layers = [layer.numpy() for layer in self._layers(self._weights.cpu())]
        return [from_matrices(matrices) for matrices in zip(*layers, strict=True)]
