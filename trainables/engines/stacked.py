"""Many networks of one shape in batched products, to fill a GPU. Nothing in a step leaves it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from trainables.data.arrays import Array, Rows
from trainables.engines.base import Engine, Member, State, supports
from trainables.engines.cuda_graph import CudaGraph
from trainables.engines.stacked_layers import Alike, Layout
from trainables.engines.stacked_rows import PADDING, StackedRows, padded, stacked_weights
from trainables.models.cost import is_bias
from trainables.optimizers.adamw import BETA1, EPSILON, AdamW
from trainables.optimizers.by_layer import LayerOptimizer, Moments
from trainables.optimizers.sgd import Sgd

TILE = 4096
"""Rows are scored this many at a time."""


def row_means(values: Tensor, is_real: Tensor | None, row_weights: Tensor | None) -> Tensor:
    """Average weight × value over each member's rows, leaving out any padding."""
    if row_weights is not None:
        values = values * row_weights
    if is_real is None:
        return values.mean(dim=1)
    return values.where(is_real, 0).sum(dim=1) / is_real.sum(dim=1)


def mean_losses(
    outputs: Tensor, y: Tensor, is_real: Tensor | None, row_weights: Tensor | None
) -> Tensor:
    """Compute each network's loss. The targets are quantities, class numbers or probabilities."""
    if y.is_floating_point() and y.ndim == 2:
        return row_means((outputs[:, :, 0] - y).square(), is_real, row_weights)
    if not y.is_floating_point():
        y = y[:, :, None] == torch.arange(outputs.shape[2], device=y.device)
    return -row_means((y * outputs.log_softmax(dim=2)).sum(dim=2), is_real, row_weights)


class StackedEngine(Engine):
    """Members may differ in their start, rows, decay and penalty. The first decides the rest."""

    def __init__(self, members: Sequence[Member], device: str) -> None:
        first, self.device = members[0], device
        if not supports("stacked", first.optimizer):
            raise ValueError(f"the stacked engine has no step for {first.optimizer.name}")
        self._layout = Layout([member.network for member in members])
        self._weights = self._upload(self._layout.pack())
        self._kept = self._weights.clone()
        self._first, self._aside = first, self._weights.clone() if first.average else None
        self._x = StackedRows([member.train.x for member in members], device)
        self._y = StackedRows([member.train.y for member in members], device)
        self._row_weights = stacked_weights([member.train for member in members], device)
        self._optimizer = first.optimizer
        self._mean, self._square = torch.zeros_like(self._kept), torch.zeros_like(self._kept)
        self._by_layer = self._layer_moments()
        scales = self._layout.by_parameter(lambda name: first.rate_scales.get(name, 1))
        counts = self._layout.by_parameter(lambda name: first.penalise_biases or not is_bias(name))
        self._scales = self._upload(scales)
        self._decay = self._upload([member.weight_decay * counts for member in members])
        self._penalty = self._upload([member.penalty * counts for member in members])
        self._count = torch.zeros((), dtype=torch.float64, device=device)
        self._steps = 0  # the same count, where the host can read it without waiting
        # A replayed step takes its rates and rows from fixed places, and leaves its losses in one.
        self._rates = torch.zeros_like(self._kept[:, :1])
        self._losses = torch.zeros_like(self._kept[:, 0])
        self._replays: dict[int, tuple[Tensor, CudaGraph]] = {}

    def _upload(self, values: ArrayLike) -> Tensor:
        return torch.from_numpy(np.asarray(values, np.float32)).to(self.device)

    def _layer_moments(self) -> list[tuple[Alike, Moments]]:
        """Such a rule depends on a layer's shape, so it must not see a narrow member's padding."""
        if not isinstance(self._optimizer, LayerOptimizer):
            return []
        matrices = self._layout.matrices(self._weights)
        return [
            (part, self._optimizer.start(matrices[part.layer][part.place], part.is_linear))
            for part in self._layout.alike(self.device)
        ]

    def _batch(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor | None, Tensor | None]:
        """The inputs, targets, real rows and weights of these rows, or of all if none is named."""
        weights = self._row_weights
        if not rows.shape[1]:
            return (
                self._x.span(),
                self._y.span(),
                self._y.is_real,
                None if weights is None else weights.span(),
            )
        is_real = None if self._y.is_real is None else rows != PADDING
        return (
            self._x.pick(rows),
            self._y.pick(rows),
            is_real,
            None if weights is None else weights.pick(rows),
        )

    def _step(self, rows: Tensor) -> None:
        x, y, is_real, row_weights = self._batch(rows)
        weights = self._weights.detach().requires_grad_()
        losses = mean_losses(self._layout.forward(weights, x), y, is_real, row_weights)
        (gradient,) = torch.autograd.grad(losses.sum(), weights)
        self._losses.copy_(losses.detach())
        gradient.addcmul_(self._penalty, self._weights)
        self._count.add_(1)
        match self._optimizer:
            case AdamW(beta2=beta2):
                self._adam(gradient, beta2)
            case Sgd(momentum=momentum):
                self._sgd(gradient, momentum)
            case LayerOptimizer() as optimizer:
                self._step_by_layer(gradient, optimizer)

    def _adam(self, gradient: Tensor, beta2: float) -> None:
        self._mean.lerp_(gradient, 1 - BETA1)
        self._square.lerp_(gradient.square(), 1 - beta2)
        spread = (self._square / (1 - beta2**self._count)).sqrt_().add_(EPSILON)
        rates = self._rates / (BETA1**self._count - 1) * self._scales
        self._weights.mul_(1 - self._rates * self._decay)
        self._weights.addcdiv_(self._mean * rates, spread)

    def _sgd(self, gradient: Tensor, momentum: float) -> None:
        """As in torch's SGD, the decay goes through the momentum."""
        gradient.mul_(self._scales).addcmul_(self._decay, self._weights)
        self._mean.mul_(momentum).add_(gradient)
        self._weights.addcmul_(self._mean, self._rates, value=-1)

    def _step_by_layer(self, gradient: Tensor, optimizer: LayerOptimizer) -> None:
        matrices = self._layout.matrices(gradient)  # views, which turn it into the direction
        for (layer, place, _), moments in self._by_layer:
            own = matrices[layer][place]
            matrices[layer][place] = optimizer.direction(moments, own, self._count)
        self._weights.mul_(1 - self._rates * self._decay)
        self._weights.addcmul_(gradient, self._rates * self._scales, value=-1)

    def _refresh(self) -> None:
        """This stays out of the recorded step, as it is not due every time."""
        optimizer = self._optimizer
        if isinstance(optimizer, LayerOptimizer) and optimizer.refreshes_after(self._steps):
            for _, moments in self._by_layer:
                optimizer.refresh(moments)

    def _swap_average(self) -> None:
        if self._aside is not None:
            aside = self._weights.clone()
            self._weights.copy_(self._aside)  # in place, where a recorded step looks for them
            self._aside.copy_(aside)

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
        none = np.zeros(0, np.int64)
        batches = [padded([none if own is None else own for own in step], PADDING) for step in rows]
        joined = torch.from_numpy(np.hstack(batches)).to(self.device)
        on_device = joined.split_with_sizes([batch.shape[1] for batch in batches], dim=1)
        return list(zip(self._upload(rates)[:, :, None], on_device, strict=True))

    def take_steps(self, steps: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
        """Take the steps that `upload_steps` sent, and leave their losses on the device."""
        losses = []
        self._swap_average()
        for rates, rows in steps:
            place, graph = self._replay(rows.shape[1])
            self._rates.copy_(rates)
            place.copy_(rows)
            graph.run(partial(self._step, place))
            losses.append(self._losses.clone())
            self._steps += 1
            self._refresh()
            if self._aside is not None:
                self._aside.lerp_(self._weights, self._first.share_of_step(self._steps))
        self._swap_average()
        return torch.stack(losses)

    def steps(self, rates: Sequence[Sequence[float]], rows: Sequence[Sequence[Rows]]) -> Array:
        return self.take_steps(self.upload_steps(rates, rows)).cpu().numpy()

    def outputs(self, x: StackedRows) -> Tensor:
        tiles = (x.span(slice(top, top + TILE)) for top in range(0, max(1, x.length), TILE))
        return torch.cat([self._layout.forward(self._weights, tile) for tile in tiles], dim=1)

    def predict(self, xs: Sequence[Array]) -> list[Array]:
        outputs = self.outputs(StackedRows(xs, self.device)).cpu().numpy()
        return [own[: len(x)] for own, x in zip(outputs, xs, strict=True)]

    def keep(self, member: int) -> None:
        self._kept[member] = self._weights[member]

    def restore(self) -> None:
        self._weights.copy_(self._kept)

    def networks(self) -> list[nn.Module]:
        return self._layout.unpack(self._weights)

    def state(self) -> State:
        moments = {"mean": self._mean, "square": self._square, "count": self._count}
        for number, (_, own) in enumerate(self._by_layer):
            moments |= {f"{name} {number}": values for name, values in own.items()}
        if self._aside is not None:
            moments["aside"] = self._aside
        return {"weights": self._weights, "kept": self._kept, **moments}

    def load(self, state: State) -> None:
        for name, values in self.state().items():
            values.copy_(state[name])  # in place, where a recorded step looks for them
        self._steps = int(state["count"])
