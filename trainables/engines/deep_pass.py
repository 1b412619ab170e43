"""The hand-written pass for a plain ReLU network, or for one of `Block`s."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from trainables.data.arrays import Array, Rows, Split
from trainables.engines import deep_kernels as deep
from trainables.engines.block_kernels import ACTIVATIONS
from trainables.engines.kernels import UNWEIGHTED, aligned, padded
from trainables.engines.passes import FlatArrays, Pass
from trainables.engines.simd import LANES
from trainables.models.blocks import Block

_MOST_ROWS, _FLOATS_IN_CACHE = 256, 2**16


class _Space:
    """Hands out consecutive parts of a flat array."""

    def __init__(self) -> None:
        self.size = 0

    def take(self, rows: int, columns: int) -> int:
        start, self.size = self.size, self.size + rows * columns
        return start


def _layout(sizes: Sequence[int], blocks: Sequence[Block], tile: int) -> tuple[Array, int]:
    """Say where each layer's parts lie, as `deep_kernels` reads it, and how large `work` is."""
    layout = np.full((len(sizes) - 1, deep.COLUMNS), deep.NONE, np.int64)
    weights, work = _Space(), _Space()
    below = work.take(tile, LANES + padded(sizes[0]))
    sums = work.take(tile if blocks else 0, padded(max(sizes[1:])))  # every block's, in turn
    for number, (fan_in, width) in enumerate(pairwise(sizes)):
        layer, columns = layout[number], padded(width)
        layer[[deep.TILE, deep.FAN_IN, deep.WIDTH, deep.PADDED]] = tile, fan_in, width, columns
        layer[deep.MATRIX] = weights.take(1 + fan_in, columns)
        layer[deep.TRANSPOSED] = work.take(width, padded(fan_in))
        layer[deep.BELOW] = below
        layer[deep.UNITS] = below = work.take(tile, LANES + columns)
        if number < len(blocks):
            block = blocks[number]
            layer[deep.ACTIVATION] = ACTIVATIONS.index(block.activation_name)
            layer[deep.SKIPS], layer[deep.SUMS] = block.residual, sums
            layer[deep.SLOPES] = work.take(tile, columns)
            if block.norm:
                layer[deep.NORM], layer[deep.LIVE] = weights.take(2, columns), work.take(1, columns)
                layer[deep.STANDARD] = work.take(tile, columns + LANES)
    return layout, work.size


def _as_kernels_take(data: Split) -> tuple[Array, Array, Array, Array]:
    targets, labels = np.zeros((0, 1), np.float32), np.zeros(0, np.int64)
    if data.y.dtype.kind == "i":
        labels = data.y
    else:
        targets = data.y.reshape(len(data), -1)
    x = np.ascontiguousarray(data.x).view()
    x.flags.writeable = False  # as Ray's arrays are, and the kernel therefore expects
    return x, targets, labels, UNWEIGHTED if data.weights is None else data.weights


def _numbered(rows: Sequence[Rows], data: Split) -> list[Array]:
    return [np.arange(len(data)) if batch is None else batch for batch in rows]


class DeepPass(Pass):
    """Lays out the arrays on which `deep_kernels` takes whole steps."""

    def __init__(self, weights: Array, sizes: Sequence[int], blocks: Sequence[Block]) -> None:
        """`weights` holds the matrices in turn. `sizes` counts the inputs and then the units."""
        floats_a_row, least = (4 * sum(sizes), 12) if blocks else (sum(sizes), 84)
        self.tile = int(np.clip(_FLOATS_IN_CACHE // floats_a_row // 6 * 6, least, _MOST_ROWS))
        self._layout, size = _layout(sizes, blocks, self.tile)
        self._weights, self._work = weights, aligned(size)
        for start, width in self._layout[:, [deep.LIVE, deep.WIDTH]]:
            if start != deep.NONE:
                self._work[start : start + width] = 1
        tiles = [*map(self._tile, [0, *self._layout[:, deep.UNITS]], sizes)]
        self._x, self._out = tiles[0], tiles[-1]

    def _tile(self, start: int, width: int) -> Array:
        size = self.tile * (LANES + padded(width))
        tile = self._work[start : start + size].reshape(self.tile, -1)
        tile[:, LANES - 1] = 1
        return tile[:, LANES : LANES + width]

    def begin(self) -> None:
        deep.transpose(self._weights, self._layout, self._work)

    def predict(self, x: Array) -> Array:
        self._x[: len(x)] = x
        deep.forward(self._weights, self._layout, self._work, len(x))
        return self._out[: len(x)]

    def gradients(self, gradient: Array, data: Split, rows: Sequence[Rows]) -> Iterator[float]:
        arrays = self._weights, gradient, self._layout, self._work, _as_kernels_take(data)
        for batch in _numbered(rows, data):
            yield deep.backpropagate(*arrays, batch)

    def train(self, flat: FlatArrays, data: Split, rows: Sequence[Rows], settings: Array) -> Array:
        batches = _numbered(rows, data)
        bounds = np.cumsum([0, *map(len, batches)])
        rest = _as_kernels_take(data), (np.concatenate(batches), bounds), settings
        return np.asarray(deep.train(*flat, self._layout, self._work, *rest))
