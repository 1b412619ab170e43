"""What the tuned engine asks of a hand-written forward and backward pass.

Matrices are those of `to_matrices`, with zero columns added up to whole vectors. The padding
gets no gradient, so it stays zero.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from trainables.data.arrays import Array, Rows, Split
from trainables.engines import kernels


class FlatArrays(NamedTuple):
    """The arrays that `kernels.adam` takes, with an entry for each weight."""

    state: Array
    gradient: Array
    scales: Array


class Pass(ABC):
    tile: int
    """The rows that go through the network together."""

    def begin(self) -> None:
        """Prepare for a pass, as the weights may have changed."""
        return

    @abstractmethod
    def predict(self, x: Array) -> Array:
        """Compute the outputs of at most a tile of rows. Call `begin` first."""

    @abstractmethod
    def gradients(self, gradient: Array, data: Split, rows: Sequence[Rows]) -> Iterator[float]:
        """For each batch of `rows` in turn, fill `gradient` and yield the loss."""

    def train(self, flat: FlatArrays, data: Split, rows: Sequence[Rows], settings: Array) -> Array:
        """Take Adam's step for each batch, with its row of `settings`. Return the losses."""
        losses = np.empty(len(rows))
        for step, loss in enumerate(self.gradients(flat.gradient, data, rows)):
            losses[step] = loss
            kernels.adam(*flat, settings[step])
        return losses


def _loss_kernel(batch: Split) -> Any:
    if not batch.has_classes:
        return kernels.squared_error
    return kernels.cross_entropy if batch.y.ndim == 1 else kernels.soft_cross_entropy


class TiledPass(Pass):
    """A step is `begin`, then `forward` and `backward` for each tile, and then `end`."""

    def __init__(self, tile: int, inputs: int) -> None:
        self.tile, self._x = tile, np.ones((tile, 1 + inputs), np.float32)

    @abstractmethod
    def forward(self, x: Array) -> Array:
        """`x` begins with a column of ones."""

    @abstractmethod
    def backward(self, x: Array) -> None:
        """Add the tile's gradient. What `forward` returned must now hold the loss's gradient."""

    def end(self) -> None:
        """Complete the gradients."""

    def _with_ones(self, x: Array) -> Array:
        self._x[: len(x), 1:] = x
        return self._x[: len(x)]

    def predict(self, x: Array) -> Array:
        return self.forward(self._with_ones(x))

    def _backpropagate(self, batch: Split) -> float:
        loss_of, loss = _loss_kernel(batch), 0.0
        self.begin()
        for top in range(0, len(batch), self.tile):
            rows = slice(top, top + self.tile)
            x = self._with_ones(batch.x[rows])
            weights = kernels.UNWEIGHTED if batch.weights is None else batch.weights[rows]
            loss += loss_of(self.forward(x), batch.y[rows], weights, 1 / len(batch))
            self.backward(x)
        self.end()
        return loss

    def gradients(self, gradient: Array, data: Split, rows: Sequence[Rows]) -> Iterator[float]:
        for batch in rows:
            gradient.fill(0)
            yield self._backpropagate(data if batch is None else data[batch])
