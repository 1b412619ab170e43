"""The default engine: one network on one core, a cache-sized tile of rows at a time."""

import math
from collections.abc import Sequence

import numpy as np
from torch import nn

from trainables.data import Array, Rows, Split
from trainables.engines import kernels
from trainables.engines.base import BETA1, EPSILON, Member
from trainables.engines.passes import DeepPass, ShallowPass
from trainables.models.networks import from_matrices, to_matrices


def _is_shallow(shapes: Sequence[tuple[int, ...]]) -> bool:
    return len(shapes) == 2 and shapes[-1][1] <= 2


def _views(flat: Array, shapes: Sequence[tuple[int, ...]]) -> list[Array]:
    parts = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes]))
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]


class TunedEngine:
    def __init__(self, member: Member) -> None:
        self._member, self._steps = member, 0
        # Arrays from Ray's object store are read-only, which numba's signatures refuse.
        self._train = Split(member.train.x, member.train.y.copy())
        start = to_matrices(member.network)
        self._widths = [matrix.shape[1] for matrix in start]
        shapes = [(len(matrix), kernels.padded(matrix.shape[1])) for matrix in start]
        shallow = _is_shallow([matrix.shape for matrix in start])
        if shallow:
            shapes[-1] = start[-1].shape  # never enters a product, so it needs no padding
        size = sum(map(math.prod, shapes))
        self._state, self._gradient = kernels.aligned(3, size), kernels.aligned(size)
        self._matrices = _views(self._state[0], shapes)
        for matrix, values in zip(self._matrices, start, strict=True):
            matrix[:, : values.shape[1]] = values
        self._kept = self._state[0].copy()
        self._pass = (ShallowPass if shallow else DeepPass)(
            self._matrices, _views(self._gradient, shapes), self._widths[-1]
        )
        self._x = np.ones((self._pass.tile, len(start[0])), np.float32)

    def _tile(self, x: Array, top: int) -> Array:
        rows = x[top : top + self._pass.tile]
        self._x[: len(rows), 1:] = rows
        return self._x[: len(rows)]

    def _backpropagate(self, batch: Split) -> float:
        loss_of = kernels.cross_entropy if batch.has_classes else kernels.squared_error
        loss = 0.0
        self._gradient.fill(0)
        self._pass.begin()
        for top in range(0, len(batch), self._pass.tile):
            x = self._tile(batch.x, top)
            loss += loss_of(self._pass.forward(x), batch.y[top : top + len(x)], 1 / len(batch))
            self._pass.backward(x)
        self._pass.end()
        return loss

    def step(self, rates: Sequence[float], rows: Sequence[Rows]) -> list[float]:
        member = self._member
        loss = self._backpropagate(self._train if rows[0] is None else self._train[rows[0]])
        self._steps += 1
        kernels.adam(
            self._state,
            self._gradient,
            rates[0] / (1 - BETA1**self._steps),
            (1 - member.beta2**self._steps) ** -0.5,
            BETA1,
            member.beta2,
            EPSILON,
            1 - rates[0] * member.weight_decay,
            member.penalty,
        )
        return [loss]

    def predict(self, xs: Sequence[Array]) -> list[Array]:
        """Outputs; two logits come back shifted by a constant in each row."""
        outputs = np.empty((len(xs[0]), self._widths[-1]), np.float32)
        self._pass.begin()
        for top in range(0, len(outputs), self._pass.tile):
            x = self._tile(xs[0], top)
            outputs[top : top + len(x)] = self._pass.forward(x)
        return [outputs]

    def keep(self, member: int) -> None:
        self._kept[:] = self._state[0]

    def restore(self) -> None:
        self._state[0] = self._kept

    def networks(self) -> list[nn.Module]:
        pairs = zip(self._matrices, self._widths, strict=True)
        return [from_matrices([matrix[:, :width] for matrix, width in pairs])]
