"""The engine that a spec names."""

from collections.abc import Sequence

from torch import nn

from trainables.data.arrays import Array, Split
from trainables.engines.autograd import AutogradEngine
from trainables.engines.base import Engine, Member
from trainables.engines.stacked import StackedEngine
from trainables.engines.stacked_memory import parts_that_fit
from trainables.settings import Compute


def in_parts(members: Sequence[Member], batch_size: int | None, compute: Compute) -> list[slice]:
    """Split a stack into parts that each fit into memory."""
    if len(members) == 1:
        return [slice(1)]
    return list(parts_that_fit(members, batch_size, compute.device))


def make_engine(members: Sequence[Member], compute: Compute) -> Engine:
    if compute.engine == "stacked":
        return StackedEngine(members, compute.device)
    (member,) = members
    if compute.engine == "autograd":
        return AutogradEngine(member, compute.device)

    from trainables.engines.tuned import TunedEngine  # loads the kernels, which planning need not

    return TunedEngine(member)


def predict(network: nn.Module, x: Array, compute: Compute) -> Array:
    """A network's outputs, by the engine that a spec names."""
    (outputs,) = make_engine([Member(network, Split(x[:1], x[:1, 0]))], compute).predict([x])
    return outputs
