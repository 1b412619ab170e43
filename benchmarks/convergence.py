"""What a table's default training leaves to gain, and what it gains over a fixed 6,000 steps.

python -m benchmarks.convergence [--seeds 1 2 3] [--tables PATTERN ...] [--out FILE]

Each network trains three times, from the same weights on the same split: by `default`; `longer`,
for four times the epochs that the default took, without stopping early; and by `plain` AdamW. Each
is scored at its best validation epoch. Times are the processor's, on one core. What FILE holds is
not trained again.
"""

import argparse
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.common import size, with_interval
from benchmarks.datasets import plain_training, split_task, suite_tables
from trainables.collapse import cut_short, judged
from trainables.config.task import Task
from trainables.data.tabular.prepare import prepare
from trainables.execute import execute
from trainables.settings import Training
from trainables.specs import GridSpec

DEPTHS, BUDGET = (1, 4), size(10_000, 100)
_PLACE = ["table", "seed", "hidden_layers", "training"]
_KEPT = ("status", "epochs", "best_epoch", "hit_epoch_cap", "val_score", "test_score")

Runs = dict[tuple[Any, ...], dict[Any, Any]]
"""Each run's facts, by its values of `_PLACE`."""


def train(task: Task, seed: int, depth: int, training: Training) -> dict[str, Any]:
    spec = GridSpec(task=task.ref, hidden_layers=depth, budget=BUDGET, seed=seed, training=training)
    one_epoch = training.model_copy(update={"max_epochs": 1})
    execute([spec.model_copy(update={"training": one_epoch})], task.sources)  # it may compile
    began = time.process_time()
    result = judged(vars(execute([spec], task.sources)[0]))
    seconds = time.process_time() - began
    cut = cut_short(result, training.checkpoint)
    return {name: result[name] for name in _KEPT} | {"cut_short": cut, "seconds": seconds}


def trainings(
    task: Task, found: Runs, place: tuple[str, int, int]
) -> Iterator[tuple[str, Training]]:
    """The second needs the first's result to be in `found`."""
    yield "default", task.protocol
    length = dict.fromkeys(("max_epochs", "patience"), 4 * found[*place, "default"]["epochs"])
    yield "longer", task.protocol.model_copy(update=length)
    yield "plain", plain_training(task)


def missing(patterns: list[str], seeds: list[int], found: Runs) -> Iterator[dict[str, Any]]:
    """Train the runs that `found` lacks, and add them to it."""
    tables = [
        (table.name, prepare(table.source, table.options)) for table in suite_tables(patterns)
    ]
    for seed, (name, table) in product(seeds, tables):
        task = split_task(name, table, seed)
        for depth in DEPTHS:
            for way, training in trainings(task, found, (name, seed, depth)):
                if (place := (name, seed, depth, way)) not in found:
                    run = train(task, seed, depth, training)
                    found[place] = dict(zip(_PLACE, place, strict=True)) | run
                    yield found[place]


def depth_gains(runs: pd.DataFrame) -> pd.DataFrame:
    """What the deeper network gains on each table, by each training."""
    scores = runs.pivot_table("test_score", ["table", "training"], "hidden_layers")
    return (scores[DEPTHS[1]] - scores[DEPTHS[0]]).unstack()


def summarise(runs: pd.DataFrame) -> None:
    """Each table counts once, however many seeds it has."""
    by_depth = runs.pivot_table(["test_score", "seconds"], ["table", "hidden_layers"], "training")
    scores = by_depth["test_score"]
    gains = pd.DataFrame(
        {
            "longer - default": scores["longer"] - scores["default"],
            "default - plain": scores["default"] - scores["plain"],
        }
    )
    print(
        pd.concat([scores, gains, by_depth["seconds"].add_suffix(" s")], axis=1)
        .round(4)
        .to_string()
    )
    for name, gain in gains.items():
        print(f"{name}: {with_interval(gain.groupby('table').mean())}")
        for depth, own in gain.groupby("hidden_layers"):
            print(f"  with {depth} hidden: {with_interval(own)}")
    print("Depth's gain:", depth_gains(runs).round(4).to_string(), sep="\n")
    print(f"Runs without a score: {runs['test_score'].isna().sum()} of {len(runs)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--tables", nargs="+", default=["*", "large"], help="as after `suite:`")
    parser.add_argument("--seeds", type=int, nargs="+", default=size([1, 2, 3], [1]))
    parser.add_argument("--out", type=Path, help="a CSV file for the runs")
    asked = parser.parse_args()
    stored = pd.read_csv(asked.out).to_dict("records") if asked.out and asked.out.exists() else []
    found: Runs = {tuple(run[name] for name in _PLACE): run for run in stored}
    for run in missing(asked.tables, asked.seeds, found):
        if asked.out:
            line = pd.DataFrame([run]).round(5)
            line.to_csv(asked.out, mode="a", header=not asked.out.exists(), index=False)
    summarise(pd.DataFrame(found.values()))
