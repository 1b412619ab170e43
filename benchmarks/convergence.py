"""What a table's default training leaves to gain, and what it gains over a fixed 6,000 steps.

python -m benchmarks.convergence [--seeds 1 2 3] [--tables PATTERN ...] [--out FILE]

Each network trains three times, from the same weights on the same split: by `default`; `longer`,
for four times the epochs that the default took, without stopping early; and by `plain` AdamW. Each
is scored at its best validation epoch. Times are the processor's, on one core. What FILE holds is
not trained again.
"""

import argparse
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.common import size, with_interval
from benchmarks.datasets import plain_training, split_task, suite_tables
from benchmarks.stored_runs import Run, StoredRuns
from trainables.collapse import cut_short, judged
from trainables.config.task import Task
from trainables.data.tabular.prepare import prepare
from trainables.execute import execute
from trainables.settings import Training
from trainables.specs import GridSpec

DEPTHS, BUDGET = (1, 4), size(10_000, 100)
_PLACE = ["table", "seed", "hidden_layers", "training"]
_KEPT = ("status", "epochs", "best_epoch", "hit_epoch_cap", "val_score", "test_score")


def train(task: Task, seed: int, depth: int, training: Training) -> dict[str, Any]:
    spec = GridSpec(task=task.ref, hidden_layers=depth, budget=BUDGET, seed=seed, training=training)
    one_epoch = training.model_copy(update={"max_epochs": 1})
    execute([spec.model_copy(update={"training": one_epoch})], task.sources)  # it may compile
    began = time.process_time()
    result = judged(vars(execute([spec], task.sources)[0]))
    seconds = time.process_time() - began
    cut = cut_short(result, training.checkpoint)
    return {name: result[name] for name in _KEPT} | {"cut_short": cut, "seconds": seconds}


def compare(task: Task, seed: int, depth: int, runs: StoredRuns) -> None:
    def run(way: str, training: Training) -> Run:
        return runs.get((task.label, seed, depth, way), partial(train, task, seed, depth, training))

    default = run("default", task.protocol)
    length = dict.fromkeys(("max_epochs", "patience"), 4 * default["epochs"])
    run("longer", task.protocol.model_copy(update=length))
    run("plain", plain_training(task))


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
    runs = StoredRuns(_PLACE, asked.out)
    tables = {each.name: prepare(each.source, each.options) for each in suite_tables(asked.tables)}
    for seed, name in product(asked.seeds, tables):
        task = split_task(name, tables[name], seed)
        for depth in DEPTHS:
            compare(task, seed, depth, runs)
    summarise(runs.table())
