"""Seeded minibatches, and the epochs that they make up."""

import math
from collections.abc import Iterator
from itertools import pairwise, repeat

import numpy as np

from trainables.data.arrays import Rows


def batches_per_epoch(rows: int, batch_size: int | None) -> int:
    return -(-rows // batch_size) if batch_size else 1


def batches(rows: int, batch_size: int | None, seed: int) -> Iterator[Rows]:
    """Endless shuffled passes over the rows, each cut into nearly equal batches."""
    count = batches_per_epoch(rows, batch_size)
    if count == 1:
        yield from repeat(None)
    random = np.random.default_rng([seed, 2])
    size, longer = divmod(rows, count)
    bounds = list(pairwise(n * size + min(n, longer) for n in range(count + 1)))
    while True:
        order = random.permutation(rows)
        yield from (order[start:end] for start, end in bounds)


def next_sampled_epoch(epoch: int) -> int:
    """Learning curves are sampled at epochs about 15% apart."""
    return math.ceil(epoch * 1.15)
