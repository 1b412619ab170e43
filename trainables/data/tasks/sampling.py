"""Calling a task, and holding it to the contract."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from trainables.data.arrays import Split

TaskFunction = Callable[..., Any]
"""(rows, generator, **parameters) -> (x, y)"""


class ContractError(ValueError):
    """A task returned something that is not a sample."""


def draw(
    function: TaskFunction,
    rows: int,
    seed: int,
    parameters: Mapping[str, Any],
    precision: torch.dtype = torch.float32,
) -> Split:
    """Call a task and hold it to the contract. A numeric target gets this `precision`."""
    sample = function(rows, torch.Generator().manual_seed(seed), **parameters)
    if not isinstance(sample, tuple | list) or len(sample) != 2:
        raise ContractError("a task must return a pair (x, y)")
    x, y = (torch.as_tensor(part).detach() for part in sample)
    if x.ndim != 2 or len(x) != rows or y.shape not in ((rows,), (rows, 1)):
        raise ContractError(
            f"for {rows} rows a task must return x of shape ({rows}, inputs) and y of shape "
            f"({rows},), not {tuple(x.shape)} and {tuple(y.shape)}"
        )
    y = torch.as_tensor(sample[1], dtype=precision if y.is_floating_point() else torch.int64)
    x, y = x.float(), y.detach().reshape(rows)
    if not (x.isfinite().all() and y.isfinite().all()):
        raise ContractError("the task returned NaN or infinite values")
    if not y.is_floating_point() and y.min() < 0:
        raise ContractError("class numbers start at 0; return floats for a regression")
    return Split(x.contiguous().numpy(), y.contiguous().numpy())


def standardise(split: Split, mean: float, scale: float) -> Split:
    return replace(split, y=((split.y - mean) / scale).astype(np.float32))
