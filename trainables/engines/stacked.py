"""Many networks of one shape in batched products, to fill a GPU. Nothing in a step leaves it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from trainables.data.arrays import Array, Rows
from trainables.engines.base import BETA1, EPSILON, Engine, Member
from trainables.engines.cuda_graph import CudaGraph
from trainables.models.networks import from_matrices, hidden_widths, is_plain, to_matrices
from trainables.settings import TRIALS_A_GPU

_TILE = 4096
_BYTES_ON_A_CPU = 2e9


def room_for(member: Member, batch_size: int | None, device: str) -> int:
    """How many networks like this one a trial has the memory to stack."""
    rows = max(min(batch_size or len(member.train), len(member.train)), _TILE)
    parameters = sum(weights.numel() for weights in member.network.parameters())
    each = (
        16 * rows * sum(hidden_widths(member.network)) + 48 * parameters + 3 * member.train.x.nbytes
    )
    memory = _BYTES_ON_A_CPU
    if device == "cuda":  # of the whole, not of what is free, so that stacks are alike every time
        memory = 0.7 * torch.cuda.get_device_properties(device).total_memory / TRIALS_A_GPU
    return max(1, int(memory // each))


def mean_losses(outputs: Tensor, y: Tensor) -> Tensor:
    """Compute each network's loss. The targets are quantities, class numbers or probabilities."""
    if y.is_floating_point() and y.ndim == 2:
        return (outputs[:, :, 0] - y).square().mean(dim=1)
    if not y.is_floating_point():
        y = y[:, :, None] == torch.arange(outputs.shape[2], device=y.device)
    return -(y * outputs.log_softmax(dim=2)).sum(dim=2).mean(dim=1)


class StackedEngine(Engine):
    def __init__(self, members: Sequence[Member], device: str) -> None:
        for member in members:
            plain_adam = member.sgd_momentum is None and not member.rate_scales
            if not (is_plain(member.network) and plain_adam):
                raise ValueError("the stacked engine needs plain ReLU networks, and plain Adam")
        self.device = device
        matrices = [to_matrices(member.network) for member in members]
        self._shapes = [matrix.shape for matrix in matrices[0]]
        self._weights = self.upload([np.concatenate([m.ravel() for m in ms]) for ms in matrices])
        self._kept = self._weights.clone()
        self._mean, self._square = torch.zeros_like(self._kept), torch.zeros_like(self._kept)
        self._x = self.upload([member.train.x for member in members])
        self._y = self.upload([member.train.y for member in members])
        self._beta2 = members[0].beta2
        self._decay = self.upload([[member.weight_decay] for member in members]).float()
        self._penalty = self.upload([[member.penalty] for member in members]).float()
        self._count = torch.zeros((), dtype=torch.float64, device=device)
        # A replayed step takes its rates and rows from fixed places, and leaves its losses in one.
        self._rates = torch.zeros_like(self._decay)
        self._losses = torch.zeros_like(self._decay[:, 0])
        self._replays: dict[int, tuple[Tensor, CudaGraph]] = {}

    def upload(self, arrays: Sequence[object]) -> Tensor:
        return torch.from_numpy(np.array(arrays)).to(self.device)

    def _layers(self, weights: Tensor) -> list[Tensor]:
        parts = weights.split_with_sizes([rows * columns for rows, columns in self._shapes], dim=1)
        return [part.view(-1, *shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def _forward(self, weights: Tensor, x: Tensor) -> Tensor:
        for number, layer in enumerate(self._layers(weights)):
            x = torch.baddbmm(layer[:, :1], x.relu_() if number else x, layer[:, 1:])
        return x

    def _step(self, rows: Tensor) -> None:
        """Take one step on these rows, or on all rows if `rows` is empty."""
        x, y = self._x, self._y
        if rows.shape[1]:
            members = torch.arange(len(rows), device=self.device)[:, None]
            x, y = x[members, rows], y[members, rows]
        weights = self._weights.detach().requires_grad_()
        losses = mean_losses(self._forward(weights, x), y)
        (gradient,) = torch.autograd.grad(losses.sum(), weights)
        self._losses.copy_(losses.detach())
        self._adam(gradient.addcmul_(self._penalty, self._weights))

    def _adam(self, gradient: Tensor) -> None:
        self._count.add_(1)
        self._mean.lerp_(gradient, 1 - BETA1)
        self._square.lerp_(gradient.square(), 1 - self._beta2)
        spread = (self._square / (1 - self._beta2**self._count)).sqrt_().add_(EPSILON)
        self._weights.mul_(1 - self._rates * self._decay)
        self._weights.addcdiv_(self._mean * (self._rates / (BETA1**self._count - 1)), spread)

    def _replay(self, size: int) -> tuple[Tensor, CudaGraph]:
        """Return the buffer of rows, and the recorded step, for batches of this size."""
        if size not in self._replays:
            rows = torch.zeros((len(self._weights), size), dtype=torch.int64, device=self.device)
            self._replays[size] = rows, CudaGraph(self.device)
        return self._replays[size]

    def upload_steps(
        self, rates: Sequence[Sequence[float]], rows: Sequence[Sequence[Rows]]
    ) -> list[tuple[Tensor, Tensor]]:
        """Send the rates and rows of several steps to the device at once."""
        none = np.zeros((len(self._weights), 0), np.int64)
        batches = [none if batch[0] is None else np.array(batch) for batch in rows]
        joined = torch.from_numpy(np.hstack(batches)).to(self.device)
        on_device = joined.split_with_sizes([batch.shape[1] for batch in batches], dim=1)
        return list(zip(self.upload(rates).float()[:, :, None], on_device, strict=True))

    def take_steps(self, steps: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
        """Take the steps that `upload_steps` sent, and leave their losses on the device."""
        losses = []
        for rates, rows in steps:
            place, graph = self._replay(rows.shape[1])
            self._rates.copy_(rates)
            place.copy_(rows)
            graph.run(partial(self._step, place))
            losses.append(self._losses.clone())
        return torch.stack(losses)

    def steps(self, rates: Sequence[Sequence[float]], rows: Sequence[Sequence[Rows]]) -> Array:
        return self.take_steps(self.upload_steps(rates, rows)).cpu().numpy()

    def outputs(self, x: Tensor) -> Tensor:
        return torch.cat(
            [self._forward(self._weights, tile) for tile in torch.split(x, _TILE, dim=1)], dim=1
        )

    def predict(self, xs: Sequence[Array]) -> list[Array]:
        return list(self.outputs(self.upload(xs)).cpu().numpy())

    def keep(self, member: int) -> None:
        self._kept[member] = self._weights[member]

    def keep_where(self, chosen: Tensor) -> None:
        self._kept.copy_(torch.where(chosen[:, None], self._weights, self._kept))

    def restore(self) -> None:
        self._weights.copy_(self._kept)

    def networks(self) -> list[nn.Module]:
        layers = [layer.numpy() for layer in self._layers(self._weights.cpu())]
        return [from_matrices(matrices) for matrices in zip(*layers, strict=True)]
