"""Hand-written forward and backward passes over one tile of rows.

Matrices are those of `to_matrices`, with zero columns added up to whole vectors. The padding
gets no gradient, so it stays zero.
"""

from typing import Protocol

import numpy as np

from trainables.data import Array
from trainables.engines.kernels import ADD, MASK, RELU, SET, aligned, gate, padded, product
from trainables.engines.simd import LANES

_TILE = 256


class Pass(Protocol):
    """A step is `begin`, then `forward` and `backward` for each tile, and then `end`."""

    tile: int

    def begin(self) -> None: ...

    def forward(self, x: Array) -> Array: ...

    def backward(self, x: Array) -> None: ...

    def end(self) -> None: ...


class DeepPass:
    """Any plain network. On the way back, each activation is overwritten by its own gradient."""

    def __init__(self, matrices: list[Array], gradients: list[Array], outputs: int) -> None:
        self.tile = _TILE
        self._matrices, self._gradients = matrices, gradients
        self._widths = [len(matrix) - 1 for matrix in matrices[1:]] + [outputs]
        self._transposed = [
            aligned(width, padded(len(matrix) - 1))
            for matrix, width in zip(matrices, self._widths, strict=True)
        ]
        self._buffers = [aligned(self.tile, LANES + matrix.shape[1]) for matrix in matrices]
        for buffer in self._buffers:
            buffer[:, LANES - 1] = 1  # the next layer's bias input

    def _units(self, layer: int, rows: int) -> Array:
        return self._buffers[layer][:rows, LANES:]

    def _inputs(self, layer: int, x: Array) -> Array:
        if layer == 0:
            return x
        return self._buffers[layer - 1][: len(x), LANES - 1 : LANES + self._widths[layer - 1]]

    def forward(self, x: Array) -> Array:
        last = len(self._matrices) - 1
        for layer, matrix in enumerate(self._matrices):
            units = self._units(layer, len(x))
            product(self._inputs(layer, x), matrix, units, SET if layer == last else RELU)
        return units[:, : self._widths[-1]]

    def begin(self) -> None:
        for layer in range(1, len(self._matrices)):
            weights = self._matrices[layer][1:, : self._widths[layer]]
            self._transposed[layer][:, : len(weights)] = weights.T

    def backward(self, x: Array) -> None:
        """Add the tile's gradient. What `forward` returned must now hold the loss's gradient."""
        for layer in reversed(range(len(self._matrices))):
            delta = self._units(layer, len(x))
            product(self._inputs(layer, x).T, delta, self._gradients[layer], ADD)
            if layer:
                below = self._units(layer - 1, len(x))
                product(delta[:, : self._widths[layer]], self._transposed[layer], below, MASK)

    def end(self) -> None:
        """The gradients are already complete."""


class ShallowPass:
    """One hidden layer with one output, or two logits, of which only the difference matters.

    With mask M and output gradient r, G = (r ∘ X)ᵀ M gives both layers' gradients, so neither
    activations nor their gradients are ever stored.
    """

    def __init__(self, matrices: list[Array], gradients: list[Array], outputs: int) -> None:
        (self._inner, self._outer), self._gradients = matrices, gradients
        self._width, columns = len(self._outer) - 1, self._inner.shape[1]
        self.tile = int(np.clip(2**18 // columns, 48, _TILE))  # the mask stays near the cache
        self._head, self._mask = aligned(1, columns), aligned(self.tile, columns)
        self._sums, self._out = aligned(self.tile, LANES), aligned(self.tile, outputs)
        self._signs = np.array([1] if outputs == 1 else [-1, 1], np.float32)
        self._bias = self._bias_gradient = np.float32(0)

    def begin(self) -> None:
        head = self._outer[:, : len(self._signs)] @ self._signs
        self._bias, self._head[0, : self._width] = head[0], head[1:]
        self._bias_gradient = np.float32(0)

    def forward(self, x: Array) -> Array:
        gate(x, self._inner, self._head, self._mask, self._sums)
        out = self._out[: len(x)]
        out[:, 0] = 0
        out[:, -1] = self._sums[: len(x)].sum(axis=1) + self._bias
        return out

    def backward(self, x: Array) -> None:
        residual = self._out[: len(x), -1:]
        self._bias_gradient += residual.sum()
        product((x * residual).T, self._mask, self._gradients[0], ADD)

    def end(self) -> None:
        inner, outer = self._gradients
        head = np.einsum("ij,ij->j", inner, self._inner)[: self._width]
        for column, sign in enumerate(self._signs):
            outer[0, column], outer[1:, column] = sign * self._bias_gradient, sign * head
        inner *= self._head
