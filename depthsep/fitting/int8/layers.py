"""A ReLU network with 8-bit weights, 16-bit biases and units, and 32-bit sums that cannot overflow.

Each layer has one scale for its weights, and a shift takes its sums down to its units. Nothing here
needs data, so a model of any release can be quantised.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from depthsep.fitting.int8.fixed_point import INPUT_ONE
from trainables.data.arrays import Array

RealLayers = list[tuple[Array, Array]]
"""Each layer's weights, by output and input, and its biases."""

_ROOM = 2**29
"""A sum's products stay under this, and so does its bias."""
_HEADROOM = 8
"""A unit has room for this multiple of the most that it reaches on made-up inputs."""
_SWEEPS, _MADE_UP_ROWS = 20, 256


@dataclass(frozen=True)
class Layer:
    weights: Array
    biases: Array
    bias_factor: int
    """A bias is multiplied by this power of two."""
    shift: int
    ceiling: int = 0
    """A hidden unit is held between 0 and this."""

    def sums(self, x: Array) -> Array:
        return np.asarray(x @ self.weights.T + self.biases * self.bias_factor)

    def units(self, x: Array) -> Array:
        return np.asarray((self.sums(x) >> self.shift).clip(0, self.ceiling))


def _equalised(layers: RealLayers) -> RealLayers:
    """Rescale each unit so that its largest incoming and outgoing weights agree.

    The function stays the same, and one scale then suits a whole layer (Nagel et al., 2019).
    """
    layers = [(weights.astype(float), biases.astype(float)) for weights, biases in layers]
    for _ in range(_SWEEPS):
        for (incoming, biases), (outgoing, _) in pairwise(layers):
            before, after = np.abs(incoming).max(axis=1), np.abs(outgoing).max(axis=0)
            factors = np.sqrt(np.maximum(after, 1e-12) / np.maximum(before, 1e-12)).clip(0.1, 10)
            incoming *= factors[:, None]
            biases *= factors
            outgoing /= factors
    return layers


def _made_up_inputs(ranges: Array) -> Array:
    """Rows spread over the usual inputs, and rows with one input at an end of its range."""
    steps = np.sqrt(np.arange(ranges.shape[1]) + 2.5)  # no generator, whose stream could change
    spread = 4 * (np.outer(np.arange(1, _MADE_UP_ROWS + 1), steps) % 1) - 2
    return np.vstack([spread, *map(np.diag, ranges)]).clip(*ranges)


def _least_step(weights: Array, biases: Array, input_step: float) -> float:
    """The finest step of the weights that 8 bits, and the room for a bias, allow."""
    return float(max(np.abs(weights).max() / 127, np.abs(biases).max() / input_step / _ROOM, 1e-30))


def _layer(weights: Array, biases: Array, shift: int, ceiling: int = 0) -> Layer:
    """Round a layer whose weights and biases are in their own steps."""
    biases = biases + (1 << shift >> 1)  # so that the shift rounds to the nearest
    factor = 2 ** max(0, int(np.abs(biases).max()).bit_length() - 14)
    rounded = (np.round(each).astype(np.int64) for each in (weights, biases / factor))
    return Layer(next(rounded), next(rounded), factor, shift, ceiling)


def _ceiling(following: Array) -> int:
    """The largest unit that the sums of the `following` weights have room for."""
    most = (np.abs(following) * 127 / max(np.abs(following).max(), 1e-30) + 0.5).sum(axis=1).max()
    return int(min(32767, _ROOM // most))


def quantise(
    layers: RealLayers, ranges: Array, output_step: float | None
) -> tuple[list[Layer], float]:
    """Return the integer layers, and what 1 stands for in their outputs.

    `ranges` are those of the integer inputs. The outputs' step is `output_step` times a power of
    ten, or the finest possible if that is None.
    """
    *hidden, (last_weights, last_biases) = layers = _equalised(layers)
    x, input_step, found = _made_up_inputs(ranges / INPUT_ONE), 1 / INPUT_ONE, list[Layer]()
    for (weights, biases), (following, _) in zip(hidden, layers[1:], strict=True):
        step = _least_step(weights, biases, input_step)
        if not found:  # no ceiling holds the inputs, so the weights make room, rounding included
            step = max(step, 2 * (np.abs(weights) @ np.abs(ranges).max(axis=0)).max() / _ROOM)
        x, ceiling = np.maximum(x @ weights.T + biases, 0), _ceiling(following)
        sum_step = step * input_step
        excess = 1e-30 + _HEADROOM * x.max() / sum_step / ceiling
        shift = min(29, max(0, math.ceil(math.log2(excess))))
        found.append(_layer(weights / step, biases / sum_step, shift, ceiling))
        input_step = sum_step * 2**shift
    sum_step, shift = _least_step(last_weights, last_biases, input_step) * input_step, 0
    if output_step is not None:
        output_step *= 10.0 ** max(0, math.ceil(math.log10(sum_step / output_step)))
        shift = min(29, max(0, math.floor(math.log2(output_step / sum_step))))
        sum_step = output_step / 2**shift
    last = _layer(last_weights * input_step / sum_step, last_biases / sum_step, shift)
    return [*found, last], sum_step * 2**shift
