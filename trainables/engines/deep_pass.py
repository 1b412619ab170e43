"""The hand-written pass for a plain ReLU network."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from trainables.data.arrays import Array, Rows, Split
from trainables.engines import deep_kernels
from trainables.engines.kernels import aligned, padded
from trainables.engines.passes import Adam, Pass
from trainables.engines.simd import LANES


class DeepPass(Pass):
    """Lays out, for any plain network, the arrays on which `deep_kernels` takes whole steps."""

    tile = deep_kernels.TILE

    def __init__(self, weights: Array, inputs: int, widths: Sequence[int]) -> None:
        """`weights` holds the matrices, one after another."""
        self._weights, layout = weights, []
        matrix, below, end = 0, 0, self.tile * (LANES + padded(inputs))
        for fan_in, width in pairwise([inputs, *widths]):
            transposed, units = end, end + width * padded(fan_in)
            layout.append((fan_in, width, padded(width), matrix, transposed, below, units))
            matrix += (1 + fan_in) * padded(width)
            below, end = units, units + self.tile * (LANES + padded(width))
        self._layout, self._work = np.array(layout, np.int64), aligned(end)
        starts = [0, *self._layout[:, deep_kernels.UNITS]]
        tiles = [*map(self._tile, starts, [inputs, *widths])]
        self._x, self._out = tiles[0], tiles[-1]

    def _tile(self, start: int, width: int) -> Array:
        size = self.tile * (LANES + padded(width))
        tile = self._work[start : start + size].reshape(self.tile, -1)
        tile[:, LANES - 1] = 1
        return tile[:, LANES : LANES + width]

    def predict(self, x: Array) -> Array:
        self._x[: len(x)] = x
        deep_kernels.forward(self._weights, self._layout, self._work, len(x))
        return self._out[: len(x)]

    def train(self, adam: Adam, data: Split, rows: Sequence[Rows], settings: Array) -> Array:
        batches = [np.arange(len(data)) if batch is None else batch for batch in rows]
        bounds = np.cumsum([0, *map(len, batches)])
        targets, labels = np.zeros((0, 1), np.float32), np.zeros(0, np.int64)
        if data.y.dtype.kind == "i":
            labels = data.y
        else:
            targets = data.y.reshape(len(data), -1)
        x = np.ascontiguousarray(data.x).view()
        x.flags.writeable = False  # as Ray's arrays are, and the kernel therefore expects
        rest = (x, targets, labels), (np.concatenate(batches), bounds), settings
        return np.asarray(deep_kernels.train(*adam, self._layout, self._work, *rest))
