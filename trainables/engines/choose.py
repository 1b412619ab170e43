"""Which engine can train a run, and making it."""

from collections.abc import Sequence

from torch import nn

from trainables.data.arrays import Array, Split
from trainables.engines.autograd import AutogradEngine
from trainables.engines.base import Engine, Member, supports
from trainables.engines.stacked import StackedEngine
from trainables.engines.stacked_memory import parts_that_fit
from trainables.optimizers.catalogue import optimizer_named
from trainables.settings import Compute


def able_to_run(optimizer_name: str, wanted: Compute) -> Compute:
    """What was wanted, or the reference engine if that is needed for the optimiser."""
    if supports(wanted.engine, optimizer_named(optimizer_name)):
        return wanted
    return wanted.model_copy(update={"engine": "autograd"})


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
