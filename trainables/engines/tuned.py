"""The default engine: one network on one core, a cache-sized tile of rows at a time."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import nn

from trainables.data.arrays import Array, Rows, Split
from trainables.engines import kernels
from trainables.engines.base import Engine, Member, State, supports
from trainables.engines.deep_pass import DeepPass
from trainables.engines.passes import FlatArrays, Pass
from trainables.engines.shallow_pass import ShallowPass
from trainables.models.blocks import Block
from trainables.models.cost import working_units
from trainables.models.networks import from_matrices, is_plain, layer_matrix, linears, named_layers
from trainables.optimizers.adamw import BETA1, EPSILON, AdamW
from trainables.optimizers.by_layer import LayerOptimizer

if TYPE_CHECKING:
    from trainables.engines.tuned_steps import Stepper


def _blocks(network: nn.Module) -> list[Block]:
    """List the blocks of a network of blocks and a linear head. Any other network has none."""
    *hidden, head = [*network.children()] or [network]
    blocks = [layer for layer in hidden if type(layer) is Block]
    known = type(network) is nn.Sequential and type(head) is nn.Linear and blocks == hidden
    return blocks if known else []


def _adds_anything(block: Block) -> bool:
    """A residual network with one hidden layer, for one, is a plain ReLU network."""
    return block.activation_name != "relu" or block.residual or block.norm is not None


def _views(flat: Array, shapes: Sequence[tuple[int, ...]]) -> list[Array]:
    parts = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes]))
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]


class TunedEngine(Engine):
    """Trains plain ReLU networks and networks of `Block`s."""

    def __init__(self, member: Member) -> None:
        if not (_blocks(member.network) or is_plain(member.network)) or not member.penalise_biases:
            raise ValueError("the tuned engine trains only the built-in MLPs, with no free biases")
        if not supports("tuned", member.optimizer):
            raise ValueError(f"the tuned engine has no step for {member.optimizer.name}")
        self._steps = 0
        # Arrays from Ray's object store are read-only, which numba's signatures refuse.
        x, y, weights = member.train.x, member.train.y, member.train.weights
        self._train = Split(x, y.copy(), None if weights is None else weights.astype(np.float32))
        self._lay_out(member)

    def _lay_out(self, member: Member) -> None:
        self._member, blocks = member, _blocks(member.network)
        start = [layer_matrix(layer) for layer in named_layers(member.network).values()]
        self._widths = [matrix.shape[1] for matrix in start]
        shapes = [(len(matrix), kernels.padded(matrix.shape[1])) for matrix in start]
        if not any(map(_adds_anything, blocks)):
            blocks = []
        shallow = not blocks and len(start) == 2 and self._widths[-1] <= 2
        if shallow:
            shapes[-1] = start[-1].shape  # never enters a product, so it needs no padding
        size = sum(map(math.prod, shapes))
        self._state = kernels.aligned(4 if member.average else 3, size)
        self._gradient = kernels.aligned(size)
        self._matrices = _views(self._state[0], shapes)
        for matrix, values in zip(self._matrices, start, strict=True):
            matrix[:, : values.shape[1]] = values
        self._state[3:] = self._state[0]
        self._kept, self._gradients = self._state[0].copy(), _views(self._gradient, shapes)
        self._flat = FlatArrays(self._state, self._gradient, self._rate_scales(shapes))
        self._stepper = None if isinstance(member.optimizer, AdamW) else self._make_stepper()
        sizes = [len(start[0]) - 1, *(layer.out_features for layer in linears(member.network))]
        self._pass: Pass = (
            ShallowPass(self._matrices, self._gradients, sizes[-1])
            if shallow
            else DeepPass(self._state[0], sizes, blocks)
        )

    def _make_stepper(self) -> "Stepper":
        from trainables.engines.tuned_steps import Stepper  # compiles what AdamW does not need

        layers = named_layers(self._member.network).values()
        own = [
            (gradient[:, :width], isinstance(layer, nn.Linear))
            for gradient, width, layer in zip(self._gradients, self._widths, layers, strict=True)
        ]
        return Stepper(self._member, self._flat, own)

    def _rate_scales(self, shapes: Sequence[tuple[int, ...]]) -> Array:
        by_name = self._member.rate_scales
        if not by_name:
            return np.zeros(0, np.float32)
        scales = np.ones_like(self._gradient)
        for matrix, name in zip(
            _views(scales, shapes), named_layers(self._member.network), strict=True
        ):
            matrix[0], matrix[1:] = by_name.get(f"{name}.bias", 1), by_name.get(f"{name}.weight", 1)
        return scales

    def _adam_settings(self, rate: float) -> tuple[float, ...]:
        """Compute the next step's settings, in the order that `kernels.adam` takes them."""
        self._steps += 1
        assert isinstance(self._member.optimizer, AdamW)
        member, beta2, step = self._member, self._member.optimizer.beta2, self._steps
        unbiased = rate / (1 - BETA1**step), (1 - beta2**step) ** -0.5
        shrink = 1 - rate * member.weight_decay
        return *unbiased, BETA1, beta2, EPSILON, shrink, member.penalty, member.share_of_step(step)

    def _swap_average(self) -> None:
        if self._member.average:
            self._state[0], self._state[3] = self._state[3], self._state[0].copy()

    def steps(self, rates: Sequence[Sequence[float]], rows: Sequence[Sequence[Rows]]) -> Array:
        self._swap_average()
        losses = self._take_steps(rates, rows)
        self._swap_average()
        return losses

    def _take_steps(
        self, rates: Sequence[Sequence[float]], rows: Sequence[Sequence[Rows]]
    ) -> Array:
        batches = [batch for (batch,) in rows]
        if self._stepper is None:
            settings = np.array([self._adam_settings(rate) for (rate,) in rates], np.float32)
            return self._pass.train(self._flat, self._train, batches, settings)[:, None]
        losses = np.empty((len(rows), 1))
        for step, loss in enumerate(self._pass.gradients(self._gradient, self._train, batches)):
            losses[step] = loss
            self._steps += 1
            self._stepper.take(rates[step][0], self._steps)
            kernels.follow(self._state, self._member.share_of_step(self._steps))
        return losses

    def prune(self, least: float) -> None:
        if isinstance(self._member.optimizer, LayerOptimizer):
            return  # its steps depend on a layer's shape, and SOAP's moments belong to no one unit
        if isinstance(self._pass, ShallowPass):
            inner, outer = self._matrices
            self._narrow_to(working_units(inner[:, : self._widths[0]], outer, least))

    def _narrow_to(self, units: Array) -> None:
        """Go on with the marked units of the one hidden layer, and with their moments."""
        shapes, width = [matrix.shape for matrix in self._matrices], self._widths[0]
        weights, *moments = (
            [inner[:, :width][:, units], outer[np.append(True, units)]]
            for inner, outer in (_views(flat, shapes) for flat in self._state)
        )
        self._lay_out(replace(self._member, network=from_matrices(weights)))
        new_shapes = [matrix.shape for matrix in self._matrices]
        for moment, flat in zip(moments, self._state[1:], strict=True):
            for values, matrix in zip(moment, _views(flat, new_shapes), strict=True):
                matrix[:, : values.shape[1]] = values

    def shrink_inputs(self, amount: float) -> None:
        """The group lasso's step: shorten each input's weights by `amount`, at most to nothing."""
        weights = self._matrices[0][1:]
        lengths = np.sqrt(np.einsum("ij,ij->i", weights, weights))
        weights *= (1 - amount / np.maximum(lengths, amount))[:, None]

    def predict(self, xs: Sequence[Array]) -> list[Array]:
        """Outputs; two logits come back shifted by a constant in each row."""
        outputs = np.empty((len(xs[0]), self._widths[-1]), np.float32)
        self._pass.begin()
        for top in range(0, len(outputs), self._pass.tile):
            rows = slice(top, top + self._pass.tile)
            outputs[rows] = self._pass.predict(xs[0][rows])
        return [outputs]

    def keep(self, member: int) -> None:
        self._kept[:] = self._state[0]

    def restore(self) -> None:
        self._state[0] = self._kept

    def networks(self) -> list[nn.Module]:
        network = deepcopy(self._member.network)
        layers = named_layers(network).values()
        for layer, matrix, width in zip(layers, self._matrices, self._widths, strict=True):
            values = torch.tensor(matrix[:, :width])
            layer.bias.data = values[0].clone()
            layer.weight.data = values[1:].T.reshape(layer.weight.shape).contiguous()
        return [network]

    def _remembered(self) -> list[Array]:
        return [self._state, self._kept, *(self._stepper.remembered if self._stepper else [])]

    def state(self) -> State:
        return {"arrays": self._remembered(), "steps": self._steps, "width": self._widths[0]}

    def load(self, state: State) -> None:
        if state["width"] < self._widths[0]:  # it had been pruned
            self._narrow_to(np.arange(self._widths[0]) < state["width"])
        for array, saved in zip(self._remembered(), state["arrays"], strict=True):
            array[:] = saved.numpy()
        self._steps = state["steps"]
