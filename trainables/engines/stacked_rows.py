"""The rows of a stack's members, on its device."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from trainables.data.arrays import Array, Split

PADDING = -1
"""The row number that fills up a batch which is shorter than the stack's longest."""


def padded(arrays: Sequence[Array], fill: int = 0) -> Array:
    """Stack arrays that may differ in length."""
    shape = len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]
    joined = np.full(shape, fill, arrays[0].dtype)
    for place, array in zip(joined, arrays, strict=True):
        place[: len(array)] = array
    return joined


class StackedRows:
    """An array for each member. Members that are given the same object share one copy of it."""

    def __init__(self, arrays: Sequence[Array], device: str) -> None:
        distinct = {id(array): array for array in arrays}
        numbers = {identity: number for number, identity in enumerate(distinct)}
        self._copies = torch.from_numpy(padded([*distinct.values()])).to(device)
        self._copy_of = torch.tensor([numbers[id(array)] for array in arrays]).to(device)
        lengths = torch.tensor([len(array) for array in arrays])
        self.length = self._copies.shape[1]
        self.is_real: Tensor | None = None
        """Marks the rows that are not padding, by member. It is None if all are equally many."""
        if len({*map(len, arrays)}) > 1:
            self.is_real = (torch.arange(self.length) < lengths[:, None]).to(device)

    def span(self, rows: slice = slice(None)) -> Tensor:
        """These rows of every member. Only some members sharing, and not all, takes a copy."""
        part, members = self._copies[:, rows], len(self._copy_of)
        if len(part) in (1, members):
            return part.expand(members, *part.shape[1:])
        return part[self._copy_of]

    def pick(self, rows: Tensor) -> Tensor:
        """Each member's own batch, from its row of row numbers."""
        return self._copies[self._copy_of[:, None], rows]


def stacked_weights(splits: Sequence[Split], device: str) -> StackedRows | None:
    """The weights of each member's rows, or None if no member has any."""
    if all(split.weights is None for split in splits):
        return None
    weights = [
        np.ones(len(split), np.float32) if split.weights is None else split.weights
        for split in splits
    ]
    return StackedRows(weights, device)
