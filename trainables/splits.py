"""From a spec to its training, validation and test rows."""

import numpy as np
import torch

from trainables.data import Array, Dataset, Split
from trainables.frozen import choose
from trainables.specs import CertificateSpec, GridSpec, PathSpec
from trainables.tasks.built_in import TASKS
from trainables.tasks.sampling import draw
from trainables.tasks.sources import Sources, origin

FRESH_ROWS = 20_000
"""The size of a separation run's test sample, and of the oracle's."""


def check_varies(split: Split, part: str) -> None:
    """R² and relative errors divide by the target's variance."""
    if not split.has_classes and split.y.min() == split.y.max():
        raise ValueError(
            f"the target is constant ({split.y[0]:g}) on the {part} rows, so there is nothing to "
            "learn or to score"
        )


def grid_data(spec: GridSpec, sources: Sources) -> Dataset:
    """The budget paper's draw and split. A table keeps its one split for every seed."""
    rows_from = origin(spec.task, sources)
    if isinstance(rows_from, Dataset):
        return rows_from
    rows = spec.training.train_rows
    sample = draw(rows_from, rows + spec.training.test_rows, spec.seed, spec.task.parameters)
    order = torch.randperm(rows, generator=torch.Generator().manual_seed(spec.seed)).numpy()
    return Dataset(sample[order[rows // 5 :]], sample[order[: rows // 5]], sample[rows:])


def fresh_data(spec: GridSpec) -> tuple[Split, Split]:
    """Two samples of a built-in task that training never sees: one to rank on, one to report.

    They come after the run's own rows in the seed's stream, so a random target stays the same.
    """
    seen, size = spec.training.train_rows + spec.training.test_rows, spec.fresh_rows
    task = choose(spec.task.name, TASKS, "task")
    fresh = draw(task.sample, seen + 2 * size, spec.seed, spec.task.parameters)[seen:]
    return fresh[:size], fresh[size:]


def validation_rows(samples: int) -> int:
    return max(500, samples // 4)


def path_data(spec: PathSpec | CertificateSpec, sources: Sources) -> tuple[Dataset, Split]:
    """The data of a separation run, and the oracle's own sample.

    Fresh rows are drawn first, so that one seed has the same test rows at every sample size, and
    its smaller training sets are part of its larger ones. Noise goes only on what a learner sees.
    """
    rows_from = origin(spec.task, sources)
    random = np.random.default_rng([spec.seed, 1])
    if isinstance(rows_from, Dataset):
        train = rows_from.train[random.permutation(len(rows_from.train))[: spec.samples]]
        val, test, oracle = rows_from.val, rows_from.test[0::2], rows_from.test[1::2]
    else:
        rows = 2 * FRESH_ROWS + spec.samples + validation_rows(spec.samples)
        sample = draw(rows_from, rows, spec.seed, {**spec.task.parameters, "d": spec.d})
        test, oracle = sample[:FRESH_ROWS], sample[FRESH_ROWS : 2 * FRESH_ROWS]
        seen = sample[2 * FRESH_ROWS :]
        train, val = seen[: spec.samples], seen[spec.samples :]

    def noisy(split: Split) -> Split:
        noise: Array = random.standard_normal(len(split), np.float32)
        return Split(split.x, split.y + spec.noise * noise)

    return Dataset(noisy(train), noisy(val), test), oracle
