"""Finding the parts that a module uses but has not registered.

The optimiser, the count of parameters, checkpoints and `eval` all pass over those.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.overrides import TorchFunctionMode

_RANDOM_IN_TRAINING = (
    *(nn.Dropout, nn.Dropout1d, nn.Dropout2d, nn.Dropout3d),
    *(nn.AlphaDropout, nn.FeatureAlphaDropout, nn.RReLU),
)


def _tensors(values: Iterable[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(value)


class _Pass(TorchFunctionMode):
    """The layers and the tensors that one forward pass uses."""

    def __init__(self, network: nn.Module, x: Tensor) -> None:
        super().__init__()
        self.layers: list[nn.Module] = []
        self.tensors: dict[int, Tensor] = {}
        with register_module_forward_pre_hook(lambda layer, _: self.layers.append(layer)), self:
            network(x.clone())

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        self.tensors |= {id(tensor): tensor for tensor in _tensors([*args, *kwargs.values()])}
        return func(*args, **kwargs)


def _check_layers(network: nn.Module, used: _Pass) -> None:
    """A layer with no state and no mode, such as a ReLU, need not be registered."""
    registered = {*map(id, [*network.parameters(), *network.buffers()])}
    for layer in used.layers:
        state = [*layer.parameters(recurse=False), *layer.buffers(recurse=False)]
        ignores_eval = isinstance(layer, _RANDOM_IN_TRAINING) and layer not in network.modules()
        if ignores_eval or not registered.issuperset(map(id, state)):
            raise ValueError(
                f"its network calls a layer that is not registered, {type(layer).__name__}"
                f"({layer.extra_repr()}), which training, counting and eval() would pass over. "
                "Make each layer in __init__, and keep it as an attribute or in an nn.ModuleList "
                "or nn.ModuleDict, not in a plain list or dict"
            )


def _memory(tensor: Tensor) -> int:
    """This is the same for a tensor and its views."""
    return id(tensor) if tensor.is_sparse else tensor.untyped_storage().data_ptr()


def _check_tensors(network: nn.Module, first: _Pass, second: _Pass) -> None:
    """A tensor that two passes share is kept by the module. Others are steps on the way."""
    registered = {*map(_memory, network.parameters())}
    for identity, tensor in first.tensors.items():
        is_kept = tensor.requires_grad and identity in second.tensors
        if (is_kept or isinstance(tensor, nn.Parameter)) and _memory(tensor) not in registered:
            raise ValueError(
                f"its network uses weights of shape {tuple(tensor.shape)} that are not "
                "registered, and would be neither trained nor counted. Keep them as an "
                "nn.Parameter, in an attribute or an nn.ParameterList"
            )


def check_registered(network: nn.Module, x: Tensor) -> None:
    """Raise a ValueError that names such a part, if the rows `x` meet one."""
    for training in (True, False):
        network.train(training)
        first, second = _Pass(network, x), _Pass(network, x)
        _check_layers(network, first)
        _check_tensors(network, first, second)
