"""The engine that a spec names."""

from collections.abc import Sequence

from trainables.engines.autograd import AutogradEngine
from trainables.engines.base import Engine, Member
from trainables.engines.stacked import StackedEngine
from trainables.settings import Compute


def make_engine(members: Sequence[Member], compute: Compute) -> Engine:
    if compute.engine == "stacked":
        return StackedEngine(members, compute.device)
    (member,) = members
    if compute.engine == "autograd":
        return AutogradEngine(member)

    from trainables.engines.tuned import TunedEngine  # loads the kernels, which planning need not

    return TunedEngine(member)
