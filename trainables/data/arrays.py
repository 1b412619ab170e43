"""The arrays that a run learns from and is scored on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rows = Array | None
"""The training rows of one step; None is all of them."""


@dataclass(frozen=True)
class Split:
    """Float32 inputs. A target is a float32, an int64 class number, or a row of probabilities."""

    x: Array
    y: Array
    weights: Array | None = None
    """Float32 factors on the rows' losses, about 1 on average. None counts all rows alike."""

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice | Array) -> "Split":
        return Split(
            self.x[rows], self.y[rows], None if self.weights is None else self.weights[rows]
        )

    @property
    def has_classes(self) -> bool:
        return self.y.dtype.kind == "i" or self.y.ndim == 2


@dataclass(frozen=True)
class Dataset:
    train: Split
    val: Split
    test: Split

    @property
    def inputs(self) -> int:
        return int(self.train.x.shape[1])

    @property
    def outputs(self) -> int:
        if not self.train.has_classes:
            return 1
        return max(2, *(int(split.y.max()) + 1 for split in (self.train, self.val, self.test)))

    @property
    def metric(self) -> str:
        return "accuracy" if self.train.has_classes else "r2"


@dataclass(frozen=True)
class Fold(Dataset):
    """A table's rows, with what teachers must know of them. `val` and `test` may be empty."""

    groups: Array
    """The same number for training rows that belong on one side of any split."""
    columns: Array
    """The same number for inputs that come from one column of the table."""
    classes: int
    """How many the table has, or 0."""

    @property
    def outputs(self) -> int:
        return self.classes or 1


def with_ones(x: Array) -> Array:
    """Put a column of ones first, so that a bias is one more weight."""
    return np.concatenate([np.ones((len(x), 1), x.dtype), x], axis=1)
