"""The hand-written pass for a network of `Block`s, over one tile of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainables.data.arrays import Array
from trainables.engines.block_kernels import ACTIVATIONS, activate, normalise, normalise_back
from trainables.engines.kernels import ADD, SET, aligned, padded, product
from trainables.engines.passes import TiledPass
from trainables.engines.simd import LANES
from trainables.models.blocks import Block


@dataclass(frozen=True)
class Weights:
    """A matrix of `to_matrices` or a norm's two rows, padded, with its gradient."""

    values: Array
    gradient: Array


class _Linear:
    def __init__(self, weights: Weights, width: int) -> None:
        self._weights, self._width = weights, width
        self._transposed = aligned(width, padded(len(weights.values) - 1))

    def begin(self) -> None:
        without_biases = self._weights.values[1:, : self._width]
        self._transposed[:, : len(without_biases)] = without_biases.T

    def forward(self, inputs: Array, out: Array) -> None:
        product(inputs, self._weights.values, out, SET)

    def add_gradient(self, inputs: Array, delta: Array) -> None:
        product(inputs.T, delta, self._weights.gradient, ADD)

    def pass_back(self, delta: Array, below: Array, finish: int) -> None:
        product(delta[:, : self._width], self._transposed, below, finish)


class _Hidden:
    """One block, with its buffers. The padding of each stays zero."""

    def __init__(self, block: Block, linear: Weights, norm: Weights | None, tile: int) -> None:
        self.width, self.residual = block.linear.out_features, block.residual
        self.linear, self._norm = _Linear(linear, self.width), norm
        self._kind, columns = ACTIVATIONS.index(block.activation_name), padded(self.width)
        self._buffer = aligned(tile, LANES + columns)
        self._buffer[:, LANES - 1] = 1  # the next layer's bias input
        self._slopes = aligned(tile, columns)
        self._standard, self._scales = aligned(tile if norm else 0, columns), aligned(tile)

    def units(self, rows: int) -> Array:
        """This holds the block's outputs going forward, and their gradient going back."""
        return self._buffer[:rows, LANES:]

    def with_ones(self, rows: int) -> Array:
        return self._buffer[:rows, LANES - 1 : LANES + self.width]

    def forward(self, inputs: Array) -> Array:
        rows, buffer = len(inputs), self._buffer
        self.linear.forward(inputs, self.units(rows))
        if self._norm:
            norm = self._norm.values
            normalise(buffer, LANES, rows, self.width, norm, self._standard, self._scales)
        activate(buffer, LANES, rows, self.width, self._kind, self._slopes)
        if self.residual:
            self.with_ones(rows)[:, 1:] += inputs[:, 1:]
        return self.with_ones(rows)

    def linear_delta(self, rows: int) -> Array:
        """Take the gradient of the block's outputs back to the outputs of its linear part."""
        delta = self._slopes[:rows]
        np.multiply(delta, self.units(rows), out=delta)
        if self._norm:
            norm, gradient = self._norm.values, self._norm.gradient
            normalise_back(delta, rows, self.width, norm, self._standard, self._scales, gradient)
        return delta


class BlockPass(TiledPass):
    def __init__(self, blocks: Sequence[Block], weights: Sequence[Weights], outputs: int) -> None:
        """`weights` has each block's linear part and then its norm, and the head last."""
        units = sum(block.linear.out_features for block in blocks)
        tile = int(np.clip(2**15 // units // 6 * 6, 24, 252))  # the buffers stay in the cache
        super().__init__(tile, blocks[0].linear.in_features)
        parts = iter(weights)
        self._hidden = [
            _Hidden(block, next(parts), next(parts) if block.norm else None, self.tile)
            for block in blocks
        ]
        self._head, self._outputs = _Linear(next(parts), outputs), outputs
        self._out = aligned(self.tile, padded(outputs))

    def begin(self) -> None:
        for linear in (*(layer.linear for layer in self._hidden[1:]), self._head):
            linear.begin()

    def forward(self, x: Array) -> Array:
        for layer in self._hidden:
            x = layer.forward(x)
        self._head.forward(x, self._out[: len(x)])
        return self._out[: len(x), : self._outputs]

    def backward(self, x: Array) -> None:
        rows, linear, delta = len(x), self._head, self._out[: len(x)]
        skipped: Array | None = None  # the gradient that comes down the skip of the layer above
        for layer in reversed(self._hidden):
            linear.add_gradient(layer.with_ones(rows), delta)
            if skipped is not None:
                layer.units(rows)[:] = skipped
            linear.pass_back(delta, layer.units(rows), SET if skipped is None else ADD)
            linear, delta = layer.linear, layer.linear_delta(rows)
            skipped = layer.units(rows) if layer.residual else None
        linear.add_gradient(x, delta)
