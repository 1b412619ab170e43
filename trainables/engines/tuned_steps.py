"""The tuned engine's steps for optimisers other than AdamW, and the arrays that they work in."""

from collections.abc import Sequence

import numpy as np
import torch

from trainables.data.arrays import Array
from trainables.engines import step_kernels
from trainables.engines.base import Member
from trainables.engines.kernels import aligned, padded
from trainables.engines.passes import FlatArrays
from trainables.optimizers import muon
from trainables.optimizers.adamw import EPSILON
from trainables.optimizers.by_layer import BETA1, BETA2, LayerOptimizer
from trainables.optimizers.sgd import Sgd


def _matrix(rows: int, columns: int) -> Array:
    return aligned(rows, padded(columns))


class _MuonLayer:
    def __init__(self, gradient: Array) -> None:
        self._gradient = gradient if len(gradient) >= gradient.shape[1] else gradient.T
        long, short = self._gradient.shape
        self.remembered = [_matrix(long, short)]
        self._room = [_matrix(rows, short) for rows in (long, long, short, short)]
        size = muon.adams_size(long, short)
        settings = BETA1, *muon.QUINTIC, muon.ITERATIONS, muon.LEAST_NORM, size
        self._settings = np.array(settings, np.float32)

    def turn(self, _: Array) -> None:
        step_kernels.muon(self._gradient, *self.remembered, *self._room, self._settings)

    def refresh(self) -> None:
        return


class _AdamLayer:
    """Adam, in the bases that the optimiser keeps for this layer, if any."""

    _NAMES = "mean", "square", "left_gram", "left_basis", "right_gram", "right_basis"

    def __init__(self, gradient: Array, optimizer: LayerOptimizer, is_linear: bool) -> None:
        # The longer side lies along the vectors, where less of it is padding.
        self._gradient = gradient if len(gradient) <= gradient.shape[1] else gradient.T
        self._optimizer, (rows, columns) = optimizer, self._gradient.shape
        self._moments = optimizer.start(torch.empty(1, rows, columns).float(), is_linear)
        self._own = dict.fromkeys(self._NAMES, _matrix(0, 0))
        for name, start in self._moments.items():  # torch and the kernels share their memory
            self._own[name] = _matrix(*start.shape[1:])
            view = torch.from_numpy(self._own[name])[None, :, : start.shape[2]]
            self._moments[name] = view.copy_(start)
        self._right_back = self._own["right_basis"].copy()
        self.remembered = [*self._own.values(), self._right_back]
        room = _matrix(rows, columns), _matrix(rows, columns)
        self._arrays = *self.remembered, *room, _matrix(columns, len(self._own["left_basis"]))

    def turn(self, adams_settings: Array) -> None:
        step_kernels.soap(self._gradient, self._arrays, adams_settings)

    def refresh(self) -> None:
        step_kernels.mirror(self._own["left_gram"])
        step_kernels.mirror(self._own["right_gram"])
        self._optimizer.refresh(self._moments)
        length = len(self._right_back)
        self._right_back[:, :length] = self._own["right_basis"][:, :length].T


def _layer(gradient: Array, optimizer: LayerOptimizer, is_linear: bool) -> _MuonLayer | _AdamLayer:
    if isinstance(optimizer, muon.Muon) and muon.is_orthogonalised(gradient.shape, is_linear):
        return _MuonLayer(gradient)
    return _AdamLayer(gradient, optimizer, is_linear)


class Stepper:
    """Takes a step once the gradient is in place."""

    def __init__(
        self, member: Member, flat: FlatArrays, layers: Sequence[tuple[Array, bool]]
    ) -> None:
        """`layers` has a view of each layer's gradient, and whether that layer is linear."""
        self._member, self._flat, optimizer = member, flat, member.optimizer
        self._layers = []
        if isinstance(optimizer, LayerOptimizer):
            self._layers = [_layer(view, optimizer, is_linear) for view, is_linear in layers]
        self.remembered = [array for layer in self._layers for array in layer.remembered]
        """The optimiser's state, apart from what `flat` holds."""

    def take(self, rate: float, count: int) -> None:
        member, optimizer = self._member, self._member.optimizer
        if isinstance(optimizer, Sgd):
            settings = rate, optimizer.momentum, member.weight_decay, member.penalty
            step_kernels.sgd(*self._flat, *settings)
        else:
            assert isinstance(optimizer, LayerOptimizer)
            self._by_layer(optimizer, rate, count)

    def _by_layer(self, optimizer: LayerOptimizer, rate: float, count: int) -> None:
        member, (state, gradient, scales) = self._member, self._flat
        if member.penalty:
            gradient += member.penalty * state[0]
        unbias = 1 / (1 - BETA1**count), (1 - BETA2**count) ** -0.5
        adams_settings = np.array([BETA1, BETA2, EPSILON, *unbias], np.float32)
        for layer in self._layers:
            layer.turn(adams_settings)
        step_kernels.descend(state[0], gradient, scales, rate, 1 - rate * member.weight_decay)
        if optimizer.refreshes_after(count):
            for layer in self._layers:
                layer.refresh()
