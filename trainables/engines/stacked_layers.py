"""The built-in networks as rows of one matrix of weights, and their batched forward pass."""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from trainables.data.arrays import Array
from trainables.models.blocks import Block
from trainables.models.networks import layer_matrix, named_layers
from trainables.optimizers.products import times


def _can_stack(network: nn.Module) -> bool:
    parts = {type(part) for part in network.children()}
    return type(network) is nn.Sequential and parts <= {nn.Linear, nn.ReLU, Block}


class _Linear(torch.autograd.Function):
    """x @ weights + biases, whose backward pass is autograd's own, but by `times`."""

    @staticmethod
    def forward(context: Any, x: Tensor, weights: Tensor, biases: Tensor | None) -> Tensor:
        context.save_for_backward(x, weights)
        return times(x, weights) if biases is None else biases.baddbmm(x, weights)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (x, weights), (above,) = context.saved_tensors, gradients
        of_x, _, of_biases = context.needs_input_grad
        return (
            times(above, weights.mT) if of_x else None,
            times(x.mT, above),
            above.sum(dim=1, keepdim=True) if of_biases else None,
        )


def _forward(part: nn.Module, x: Tensor, matrices: Iterator[Tensor]) -> Tensor:
    """Do as `part` does, with each member's own weights. Each layer takes the next matrix."""
    if isinstance(part, nn.Linear):
        matrix = next(matrices)
        parts = (matrix, None) if part.bias is None else (matrix[:, 1:], matrix[:, :1])
        sums: Tensor = _Linear.apply(x, *parts)  # type: ignore[no-untyped-call]
        return sums
    if isinstance(part, nn.ReLU):
        return x.relu_()
    assert isinstance(part, Block)
    z = _forward(part.linear, x, matrices)
    if part.norm is not None:
        biases, gains = next(matrices).chunk(2, dim=1)
        z = biases.addcmul(functional.layer_norm(z, z.shape[2:], eps=part.norm.eps), gains)
    units: Tensor = part.activation(z)
    return x + units if part.residual else units


class Alike(NamedTuple):
    """One layer of those members in which it has the same shape."""

    layer: int
    place: tuple[Tensor, slice, slice]
    """Where they lie among that layer's matrices, without their padding."""
    is_linear: bool


class Layout:
    """Where each layer's weights lie in a member's row.

    A ReLU network that is narrower than the others is filled up with units whose weights are all
    zero. Those get no gradient, and so stay zero.
    """

    def __init__(self, networks: Sequence[nn.Module]) -> None:
        if not all(map(_can_stack, networks)):
            raise ValueError("the stacked engine trains only the built-in networks")
        self._networks = networks
        self._own_shapes = [
            [layer_matrix(each).shape for each in named_layers(n).values()] for n in networks
        ]
        self._shapes = np.max(self._own_shapes, axis=0).tolist()

    def pack(self) -> Array:
        """The networks' weights, a row for each."""
        weights = torch.zeros((len(self._networks), sum(map(math.prod, self._shapes))))
        places = [matrices.numpy() for matrices in self.matrices(weights)]
        for number, network in enumerate(self._networks):
            for place, matrix in zip(
                places, map(layer_matrix, named_layers(network).values()), strict=True
            ):
                place[number, : len(matrix), : matrix.shape[1]] = matrix
        return weights.numpy()

    def unpack(self, weights: Tensor) -> list[nn.Module]:
        """Copies of the networks, with these weights."""
        networks = [deepcopy(network) for network in self._networks]
        matrices = self.matrices(weights.cpu())
        for number, network in enumerate(networks):
            layers = zip(
                named_layers(network).values(), matrices, self._own_shapes[number], strict=True
            )
            for layer, matrix, (rows, columns) in layers:
                values = matrix[number, :rows, :columns]
                if layer.bias is not None:
                    layer.bias.detach().copy_(values[0])
                    values = values[1:]
                layer.weight.detach().copy_(values.T.reshape(layer.weight.shape))
        return networks

    def by_parameter(self, value: Callable[[str], float]) -> Array:
        """A value for each weight, from its parameter's name. If all are equal, just the one."""
        parts = []
        for (name, layer), shape in zip(
            named_layers(self._networks[0]).items(), self._shapes, strict=True
        ):
            matrix = np.full(shape, value(f"{name}.weight"), np.float32)
            if layer.bias is not None:
                matrix[0] = value(f"{name}.bias")
            parts.append(matrix.ravel())
        values = np.concatenate(parts)
        return values if np.ptp(values) else values[:1]

    def alike(self, device: str) -> Iterator[Alike]:
        for number, layer in enumerate(named_layers(self._networks[0]).values()):
            shapes = [own[number] for own in self._own_shapes]
            for rows, columns in dict.fromkeys(shapes):
                members = [member for member, own in enumerate(shapes) if own == (rows, columns)]
                place = torch.tensor(members).to(device), slice(rows), slice(columns)
                yield Alike(number, place, isinstance(layer, nn.Linear))

    def matrices(self, weights: Tensor) -> list[Tensor]:
        parts = weights.split_with_sizes([*map(math.prod, self._shapes)], dim=1)
        return [part.view(-1, *shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def forward(self, weights: Tensor, x: Tensor) -> Tensor:
        matrices = iter(self.matrices(weights))
        for part in self._networks[0].children():
            x = _forward(part, x, matrices)
        return x
