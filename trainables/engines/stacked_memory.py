"""How much of a stack fits into a trial's memory."""

from collections.abc import Iterator, Sequence

import torch

from trainables.engines.base import Member
from trainables.engines.stacked import TILE
from trainables.models.networks import hidden_widths, is_plain
from trainables.optimizers.base import layer_shapes
from trainables.settings import TRIALS_A_GPU

_BYTES_ON_A_CPU = 2e9


def _available_bytes(device: str) -> float:
    if device != "cuda":
        return _BYTES_ON_A_CPU
    # Of the whole, not of what is free, so that stacks are alike every time.
    return 0.7 * float(torch.cuda.get_device_properties(device).total_memory) / TRIALS_A_GPU


def _own_bytes(member: Member, batch_size: int | None) -> int:
    """Guess what a member needs besides its data: activations, weights and row numbers."""
    network, (rows, inputs) = member.network, member.train.x.shape
    outputs = len([*network.parameters()][-1])
    a_row = (16 if is_plain(network) else 32) * (sum(hidden_widths(network)) + outputs) + 4 * inputs
    parameters = sum(weights.numel() for weights in network.parameters())
    state = 4 * member.optimizer.floats(layer_shapes([inputs, *hidden_widths(network), outputs]))
    return int(
        a_row * max(min(batch_size or rows, rows), TILE) + 48 * parameters + state + 8 * rows
    )


def parts_that_fit(
    members: Sequence[Member], batch_size: int | None, device: str
) -> Iterator[slice]:
    """Cut the members into runs that fit. Rows count once in a part, however many share them."""
    each = max(_own_bytes(member, batch_size) for member in members)  # narrower ones are padded
    available, first, data = _available_bytes(device), 0, dict[int, int]()
    for number, member in enumerate(members):
        own = {id(member.train.x): 3 * member.train.x.nbytes}  # the other splits included
        data |= own
        if number > first and (number + 1 - first) * each + sum(data.values()) > available:
            yield slice(first, number)
            first, data = number, own
    yield slice(first, len(members))
