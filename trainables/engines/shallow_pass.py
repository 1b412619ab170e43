"""The hand-written pass for a ReLU network with one hidden layer."""

import numpy as np

from trainables.data.arrays import Array
from trainables.engines.kernels import ADD, aligned, gate, product
from trainables.engines.passes import TiledPass
from trainables.engines.simd import LANES


class ShallowPass(TiledPass):
    """One hidden layer with one output, or two logits, of which only the difference matters.

    With mask M and output gradient r, G = (r ∘ X)ᵀ M gives both layers' gradients, so neither
    activations nor their gradients are ever stored.
    """

    def __init__(self, matrices: list[Array], gradients: list[Array], outputs: int) -> None:
        (self._inner, self._outer), self._gradients = matrices, gradients
        self._width, columns = len(self._outer) - 1, self._inner.shape[1]
        tile = int(np.clip(2**18 // columns, 48, 256))  # the mask stays near the cache
        super().__init__(tile, len(self._inner) - 1)
        # Rows that lie a power of two apart would all compete for one place in the cache.
        self._head, self._mask = aligned(1, columns), aligned(self.tile, columns | LANES)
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
        product((x * residual).T, self._mask[:, : self._inner.shape[1]], self._gradients[0], ADD)

    def end(self) -> None:
        inner, outer = self._gradients
        head = np.einsum("ij,ij->j", inner, self._inner)[: self._width]
        for column, sign in enumerate(self._signs):
            outer[0, column], outer[1:, column] = sign * self._bias_gradient, sign * head
        inner *= self._head
