"""From a task and a seed to training, validation and test rows."""

import sys
import types
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import torch

from trainables.data import Array, Dataset, Split
from trainables.specs import GridSpec, PathSpec, TaskRef
from trainables.tasks.built_in import BUILT_IN, TaskFunction

Sources = Mapping[str, str | Dataset]
"""By digest: the code of each custom task, and the encoded rows of each table."""

FRESH_ROWS = 20_000
"""The size of a separation run's test sample, and of the oracle's."""


class ContractError(ValueError):
    """A task returned something that is not a sample."""


@cache
def load_function(name: str, code: str) -> TaskFunction:
    """The function that `FILE.py:FUNCTION` names, given the file's text."""
    filename, function_name = name.rsplit(":", 1)
    module = types.ModuleType(f"depthsep_task_{abs(hash(code))}")
    sys.modules[module.__name__] = module  # dataclasses and type hints look themselves up there
    exec(compile(code, filename, "exec"), vars(module))
    function: TaskFunction = getattr(module, function_name)
    return function


def draw(function: TaskFunction, rows: int, seed: int, parameters: Mapping[str, Any]) -> Split:
    """Call a task and hold it to the contract."""
    sample = function(rows, torch.Generator().manual_seed(seed), **parameters)
    if not isinstance(sample, tuple | list) or len(sample) != 2:
        raise ContractError("a task must return a pair (x, y)")
    x, y = (torch.as_tensor(part).detach() for part in sample)
    if x.ndim != 2 or len(x) != rows or y.shape not in ((rows,), (rows, 1)):
        raise ContractError(
            f"for {rows} rows a task must return x of shape ({rows}, inputs) and y of shape "
            f"({rows},), not {tuple(x.shape)} and {tuple(y.shape)}"
        )
    x, y = x.float(), (y.float() if y.is_floating_point() else y.long()).reshape(rows)
    if not (x.isfinite().all() and y.isfinite().all()):
        raise ContractError("the task returned NaN or infinite values")
    if not y.is_floating_point() and y.min() < 0:
        raise ContractError("class numbers start at 0; return floats for a regression")
    return Split(x.contiguous().numpy(), y.contiguous().numpy())


def _origin(task: TaskRef, sources: Sources) -> TaskFunction | Dataset:
    if task.digest is None:
        return BUILT_IN[task.name]
    source = sources[task.digest]
    return load_function(task.name, source) if isinstance(source, str) else source


def grid_data(spec: GridSpec, sources: Sources) -> Dataset:
    """The budget paper's draw and split. A table keeps its one split for every seed."""
    origin = _origin(spec.task, sources)
    if isinstance(origin, Dataset):
        return origin
    rows = spec.training.train_rows
    sample = draw(origin, rows + spec.training.test_rows, spec.seed, spec.task.parameters)
    order = torch.randperm(rows, generator=torch.Generator().manual_seed(spec.seed)).numpy()
    return Dataset(sample[order[rows // 5 :]], sample[order[: rows // 5]], sample[rows:])


def validation_rows(samples: int) -> int:
    return max(500, samples // 4)


def path_data(spec: PathSpec, sources: Sources) -> tuple[Dataset, Split]:
    """The data of a separation run, and the oracle's own sample.

    Fresh rows are drawn first, so that one seed has the same test rows at every sample size, and
    its smaller training sets are part of its larger ones. Noise goes only on what a learner sees.
    """
    origin = _origin(spec.task, sources)
    random = np.random.default_rng([spec.seed, 1])
    if isinstance(origin, Dataset):
        train = origin.train[random.permutation(len(origin.train))[: spec.samples]]
        val, test, oracle = origin.val, origin.test[0::2], origin.test[1::2]
    else:
        rows = 2 * FRESH_ROWS + spec.samples + validation_rows(spec.samples)
        sample = draw(origin, rows, spec.seed, {**spec.task.parameters, "d": spec.d})
        test, oracle = sample[:FRESH_ROWS], sample[FRESH_ROWS : 2 * FRESH_ROWS]
        seen = sample[2 * FRESH_ROWS :]
        train, val = seen[: spec.samples], seen[spec.samples :]

    def noisy(split: Split) -> Split:
        noise: Array = random.standard_normal(len(split), np.float32)
        return Split(split.x, split.y + spec.noise * noise)

    return Dataset(noisy(train), noisy(val), test), oracle
