"""Batched matrix products that need no compiler on a GPU."""

from torch import Tensor


def times(a: Tensor, b: Tensor) -> Tensor:
    """`a.bmm(b)`. With an inner size of 1, that would go to Triton, which needs gcc."""
    return a * b if a.shape[2] == 1 else a.bmm(b)
