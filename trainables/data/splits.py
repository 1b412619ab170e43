"""Splitting a task into training, validation and test rows.

A task either draws new rows for each seed, or is a fixed table. Runs use both in the same way.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from trainables.data.arrays import Array, Dataset, Split
from trainables.data.tasks.built_in import TASKS
from trainables.data.tasks.custom import checked_function
from trainables.data.tasks.sampling import TaskFunction, draw, standardise
from trainables.data.tasks.sources import Sources, TaskCode
from trainables.settings import TaskRef, Training, choose

FRESH_ROWS = 20_000
"""The size of a separation run's test sample, and of the oracle's."""


def check_varies(split: Split, part: str) -> None:
    """Refuse a constant target, as R² and relative errors divide by its variance."""
    if not split.has_classes and split.y.min() == split.y.max():
        raise ValueError(
            f"the target is constant ({split.y[0]:g}) on the {part} rows, so there is nothing to "
            "learn or to score"
        )


def validation_rows(samples: int) -> int:
    return max(500, samples // 4)


@dataclass(frozen=True)
class DrawnTask:
    function: TaskFunction
    parameters: dict[str, Any]
    precision: torch.dtype = torch.float32

    def grid_rows(self, training: Training, seed: int) -> Dataset:
        """Draw and split the rows as the budget paper does."""
        rows = training.train_rows
        sample = draw(
            self.function, rows + training.test_rows, seed, self.parameters, self.precision
        )
        order = torch.randperm(rows, generator=torch.Generator().manual_seed(seed)).numpy()
        return Dataset(sample[order[rows // 5 :]], sample[order[: rows // 5]], sample[rows:])

    def fresh_rows(self, training: Training, seed: int, size: int) -> tuple[Split, Split]:
        """Draw two samples that training never sees: one to rank on, and one to report.

        They come after the run's own rows in the seed's stream, so a random target stays the same.
        """
        seen = training.train_rows + training.test_rows
        fresh = draw(self.function, seen + 2 * size, seed, self.parameters)[seen:]
        return fresh[:size], fresh[size:]

    def path_rows(
        self, d: int, samples: int, seed: int, random: np.random.Generator
    ) -> tuple[Dataset, Split]:
        """Draw the test rows first, so that one seed has the same ones at every sample size."""
        rows = 2 * FRESH_ROWS + samples + validation_rows(samples)
        sample = draw(self.function, rows, seed, {**self.parameters, "d": d}, self.precision)
        test, oracle = sample[:FRESH_ROWS], sample[FRESH_ROWS : 2 * FRESH_ROWS]
        seen = sample[2 * FRESH_ROWS :]
        return Dataset(seen[:samples], seen[samples:], test), oracle


@dataclass(frozen=True)
class ScaledDataset(Dataset):
    """A task's own target is `y` times `target_scale`, plus `target_mean`."""

    target_mean: float
    target_scale: float


@dataclass(frozen=True)
class CustomTask:
    """A user's function. As with a table, the training rows give the scale of its target."""

    drawn: DrawnTask
    scales_target: bool

    def _scaled(self, data: Dataset, *measures: Split) -> Dataset:
        """Standardise by the first of the `measures` whose target varies."""
        if data.train.has_classes:
            return data
        varying = [split.y for split in measures if self.scales_target and np.ptp(split.y) > 0]
        mean, scale = (float(varying[0].mean()), float(varying[0].std())) if varying else (0.0, 1.0)
        train, val, test = (standardise(s, mean, scale) for s in (data.train, data.val, data.test))
        return ScaledDataset(train, val, test, mean, scale)

    def grid_rows(self, training: Training, seed: int) -> Dataset:
        data = self.drawn.grid_rows(training, seed)
        return self._scaled(data, data.train)

    def path_rows(
        self, d: int, samples: int, seed: int, random: np.random.Generator
    ) -> tuple[Dataset, Split]:
        """A few training rows may all have one target. The validation rows then give the scale."""
        data, oracle = self.drawn.path_rows(d, samples, seed, random)
        data = self._scaled(data, data.train, data.val)
        if isinstance(data, ScaledDataset):
            oracle = standardise(oracle, data.target_mean, data.target_scale)
        return data, oracle


@dataclass(frozen=True)
class TableTask:
    table: Dataset

    def grid_rows(self, training: Training, seed: int) -> Dataset:
        """A table keeps its one split for every seed."""
        return self.table

    def path_rows(
        self, d: int, samples: int, seed: int, random: np.random.Generator
    ) -> tuple[Dataset, Split]:
        """The test rows are shared between the score and the oracle."""
        train, val, test = self.table.train, self.table.val, self.table.test
        return Dataset(train[random.permutation(len(train))[:samples]], val, test[0::2]), test[1::2]


Task = DrawnTask | CustomTask | TableTask


def built_in_task(task: TaskRef) -> DrawnTask:
    return DrawnTask(choose(task.name, TASKS, "task").sample, task.parameters)


def load_task(task: TaskRef, sources: Sources) -> Task:
    if task.digest is None:
        return built_in_task(task)
    source = sources[task.digest]
    if isinstance(source, TaskCode):
        # Until it is centred, a target far from zero needs more digits than float32 has.
        drawn = DrawnTask(checked_function(source, task), task.parameters, torch.float64)
        return CustomTask(drawn, source.scales_target)
    return TableTask(source)


def noisy_path_rows(
    task: Task, d: int, samples: int, seed: int, noise: float
) -> tuple[Dataset, Split]:
    """Return the rows of a separation run, and the oracle's own sample.

    A seed's smaller training sets are part of its larger ones. Only what a learner sees is noisy.
    """
    random = np.random.default_rng([seed, 1])
    data, oracle = task.path_rows(d, samples, seed, random)

    if data.train.has_classes:
        return data, oracle

    def noisy(split: Split) -> Split:
        draws: Array = random.standard_normal(len(split), np.float32)
        return replace(split, y=split.y + noise * draws)

    return replace(data, train=noisy(data.train), val=noisy(data.val)), oracle
