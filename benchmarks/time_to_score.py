"""How long a plain AdamW loop takes to its best validation score, over depthsep's time to that.

python -m benchmarks.time_to_score [--seeds 1 2] [--out FILE]

Both train the same network from the same weights on the same rows, on one core. Times are the
processor's, from building the network to the end of the epoch that has the score.
"""

import argparse
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import scipy
import torch
from torch import nn

from benchmarks.common import size
from benchmarks.datasets import Table, plain_training, split_task, suite_tables
from trainables.config.task import Task
from trainables.data.arrays import Dataset
from trainables.data.batches import batches_per_epoch
from trainables.data.tabular.prepare import prepare
from trainables.execute import surroundings
from trainables.models.base import Shape
from trainables.models.networks import seeded
from trainables.runs.grid import begin_grid
from trainables.settings import Training
from trainables.specs import GridSpec

HIDDEN_LAYERS, BUDGET = 2, size(10_000, 100)
STEPS = size(2000, 20)


def recipe(protocol: Training, rows: int) -> Training:
    """One rule for all tables. It was chosen on seed 0, so report on others."""
    batch_size = 2 * (protocol.batch_size or rows)
    epochs = math.ceil(STEPS / batches_per_epoch(rows, batch_size))
    muon = {"optimizer": "muon", "lr": 0.03, "weight_decay": 0.1, "average": 0.9}
    length = {"batch_size": batch_size, "max_epochs": epochs, "patience": epochs}
    return protocol.model_copy(update=muon | length)


def plain_loop(spec: GridSpec, data: Dataset) -> tuple[float, float]:
    """Its best score, and the seconds until it first had that. It scores no training rows."""
    began, training = time.process_time(), spec.training
    shape = Shape(data.inputs, data.outputs, spec.hidden_layers)
    network = spec.model.build(shape, spec.model.width_for(spec.budget, shape, spec.rounding))
    optimiser = torch.optim.AdamW(
        network.parameters(), training.lr, weight_decay=training.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(
        optimiser, training.max_epochs, training.lr / 100
    )
    criterion = nn.CrossEntropyLoss() if data.train.has_classes else nn.MSELoss()
    x, y, val_x, val_y = map(torch.from_numpy, (data.train.x, data.train.y, data.val.x, data.val.y))
    steps = batches_per_epoch(len(x), training.batch_size)
    best, seconds, least_loss, least_epoch = -math.inf, 0.0, math.inf, 0
    for epoch in range(training.max_epochs):
        order = torch.randperm(len(x))
        for batch in zip(x[order].tensor_split(steps), y[order].tensor_split(steps), strict=True):
            optimiser.zero_grad()
            criterion(network(batch[0]).squeeze(1), batch[1]).backward()
            optimiser.step()
        schedule.step()
        with torch.no_grad():
            outputs = network(val_x).squeeze(1)
        loss = float(criterion(outputs, val_y))
        if data.val.has_classes:
            score = int((outputs.argmax(1) == val_y).sum()) / len(val_y)
        else:
            score = 1 - loss / float(val_y.var(correction=0))
        if score > best:
            best, seconds = score, time.process_time() - began
        if loss < least_loss:
            least_loss, least_epoch = loss, epoch
        if epoch - least_epoch >= training.patience:
            break
    return best, seconds


def ours(spec: GridSpec, task: Task, target: float) -> tuple[float, float]:
    """Its best score until it reaches the target or its last epoch, and the seconds until then."""
    training = recipe(spec.training, task.most_samples or 0)
    spec = spec.model_copy(update={"training": training.model_copy(update={"checkpoint": "score"})})
    began = time.process_time()
    loop = begin_grid(spec, task.sources).loop
    assert loop
    best = -math.inf
    while best < target and not loop.finished:
        loop.advance()
        best = loop.check.state()["runs"][0]["best"]
    return best, time.process_time() - began


def race(task: Task, seed: int) -> dict[str, Any]:
    assert isinstance(task.source, Dataset)
    training = plain_training(task)
    spec = GridSpec(
        task=task.ref, hidden_layers=HIDDEN_LAYERS, budget=BUDGET, seed=seed, training=training
    )
    with surroundings(spec):
        # Neither pays for its first call, in which torch imports and numba loads or compiles.
        ours(spec, task, target=-1e300)
        one_epoch = training.model_copy(update={"max_epochs": 1})
        plain_loop(spec.model_copy(update={"training": one_epoch}), task.source)
        with seeded(seed):
            target, plain_seconds = plain_loop(spec, task.source)
        score, seconds = ours(spec, task, target)
    reached = score >= target
    return {
        "table": task.label,
        "seed": seed,
        "plain_score": target,
        "score": score,
        "reached": reached,
        "plain_seconds": plain_seconds,
        "seconds": seconds,
        # After a miss, the plain loop is still to be run.
        "ratio": plain_seconds / (seconds if reached else seconds + plain_seconds),
    }


def races(table: Table, seeds: list[int]) -> Iterator[dict[str, Any]]:
    prepared = prepare(table.source, table.options)
    for seed in seeds:
        yield race(split_task(table.name, prepared, seed), seed)


def summarise(rows: pd.DataFrame) -> None:
    mean, hits = scipy.stats.gmean, rows[rows["reached"]]
    columns = {"ratio": ("ratio", mean), "misses": ("reached", lambda each: sum(~each))}
    print("The tables, from the least ratio up:")
    print(rows.groupby("table").agg(**columns).sort_values("ratio").round(2).to_string())
    print(f"Geometric mean: {mean(rows['ratio']):.1f}, with {len(rows) - len(hits)} misses")
    if len(hits):
        print(f"Over the {len(hits)} runs that reach the score: {mean(hits['ratio']):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--seeds", type=int, nargs="+", default=size([1, 2], [1]))
    parser.add_argument("--out", type=Path, help="a CSV file for the runs")
    asked = parser.parse_args()
    tables = suite_tables(["*", "large"])
    found = pd.DataFrame([row for table in tables for row in races(table, asked.seeds)])
    if asked.out:
        found.round(5).to_csv(asked.out, index=False)
    summarise(found)
