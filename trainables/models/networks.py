"""ReLU networks as plain `nn.Sequential`s, and their weights as NumPy matrices."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import safetensors.torch
import torch
from torch import nn

from trainables.data.arrays import Array

Layer = nn.Linear | nn.LayerNorm


def linears(network: nn.Module) -> list[nn.Linear]:
    return [layer for layer in network.modules() if isinstance(layer, nn.Linear)]


def is_plain(network: nn.Module) -> bool:
    """Whether it is linear layers with a ReLU between each two, and nothing else."""
    kinds = [type(layer) for layer in network.children()]
    alternating = [nn.Linear, nn.ReLU] * (len(kinds) // 2) + [nn.Linear]
    return type(network) is nn.Sequential and kinds == alternating


def hidden_widths(network: nn.Module) -> list[int]:
    return [layer.out_features for layer in linears(network)[:-1]]


def _joined(layers: Sequence[nn.Linear]) -> nn.Sequential:
    return nn.Sequential(*[part for layer in layers for part in (layer, nn.ReLU())][:-1])


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Seed the generators from which layers draw, here and on `device`, and put them back."""
    gpus = [torch.cuda.current_device()] if device == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield


def relu_network(sizes: Sequence[int]) -> nn.Sequential:
    """Layers of these sizes, the inputs first, with torch's default start."""
    return _joined([nn.Linear(*pair, dtype=torch.float32) for pair in pairwise(sizes)])


def random_network(sizes: Sequence[int], seed: int) -> nn.Sequential:
    with seeded(seed):
        return relu_network(sizes)


def named_layers(network: nn.Module) -> dict[str, Layer]:
    return {name: part for name, part in network.named_modules() if isinstance(part, Layer)}


def layer_matrix(layer: Layer) -> Array:
    """The biases, if it has any, and under them the weights by input, or a norm's gains."""
    parts = [part for part in (layer.bias, layer.weight.t()) if part is not None]
    return torch.vstack(parts).detach().numpy()


def to_matrices(network: nn.Module) -> list[Array]:
    """One (1 + inputs, outputs) matrix a layer, with the biases as its first row."""
    return [layer_matrix(layer) for layer in linears(network)]


def _linear(weights: Array, biases: Array | None = None) -> nn.Linear:
    """A layer with these (inputs, outputs) weights."""
    layer = nn.Linear(1, 1, biases is not None, "meta")  # a real one would consume random numbers
    layer.in_features, layer.out_features = weights.shape
    layer.weight = nn.Parameter(torch.tensor(np.ascontiguousarray(weights.T)))
    if biases is not None:
        layer.bias = nn.Parameter(torch.tensor(biases))
    return layer


def from_matrices(matrices: Sequence[Array]) -> nn.Sequential:
    """The inverse of `to_matrices`. The network takes the matrices' precision."""
    return _joined([_linear(matrix[1:], matrix[0]) for matrix in matrices])


def with_linear_layers(factors: Sequence[Array], network: nn.Sequential) -> nn.Sequential:
    """Put layers without biases or activations before a plain network."""
    return nn.Sequential(*map(_linear, factors), *network)


def split_linear_layers(network: nn.Module) -> tuple[list[Array], nn.Sequential]:
    """The inverse of `with_linear_layers`."""
    layers = linears(network)
    factors = [layer.weight.T.detach().numpy() for layer in layers if layer.bias is None]
    return factors, _joined(layers[len(factors) :])


def to_bytes(network: nn.Module) -> bytes:
    """The weights as a safetensors file. A user's module may have other state, which stays out."""
    # Copies, as safetensors refuses weights that are shared or not contiguous.
    state = network.state_dict().items()
    tensors = {name: each.contiguous().clone() for name, each in state if torch.is_tensor(each)}
    return safetensors.torch.save(tensors)


def from_bytes(weights: bytes) -> nn.Sequential:
    """The inverse of `to_bytes`, for a plain ReLU network with any linear layers before it."""
    state = {name: values.numpy() for name, values in safetensors.torch.load(weights).items()}
    positions = sorted({int(name.partition(".")[0]) for name in state})
    layers = [_linear(state[f"{i}.weight"].T, state.get(f"{i}.bias")) for i in positions]
    leading = sum(layer.bias is None for layer in layers)
    return nn.Sequential(*layers[:leading], *_joined(layers[leading:]))
