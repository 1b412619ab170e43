"""The 24-cell grid: the whole product, against a plain loop."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import depthsep
from benchmarks import baseline
from benchmarks.common import run_config, size
from study.execution.machine import cores
from study.execution.manifest import hardware
from trainables.data.tasks.built_in import TASKS
from trainables.settings import TaskRef, choose
from trainables.specs import GridSpec

GRID: dict[str, Any] = size(
    {}, {"hidden_layers": [1, 2], "budgets": 100, "training": {"max_epochs": 2}}
)
"""The defaults are the paper's grid."""
SEEDS = size([42, 0, 1, 2, 3], [42, 0])
"""The first is the paper's, so the plain loop's runs serve both comparisons."""


def specs_of(runs: pd.DataFrame) -> list[GridSpec]:
    return [
        GridSpec(
            task=TaskRef(name=task),
            hidden_layers=layers,
            budget=budget,
            seed=seed,
            training=choose(task, TASKS, "task").protocol.model_copy(update=GRID.get("training")),
        )
        for task, layers, budget, seed in runs[
            ["task", "hidden_layers", "budget", "seed"]
        ].itertuples(False)
    ]


def plain_loop(runs: pd.DataFrame) -> pd.DataFrame:
    scores, clock = [], [time.perf_counter()]
    for spec in specs_of(runs):
        scores.append(baseline.train(spec))
        clock.append(time.perf_counter())
    return runs.assign(loop_score=scores, loop_seconds=np.diff(clock))


def main() -> None:
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        published = run_config({"grid": GRID | {"seeds": SEEDS[0]}}, Path(scratch, "one")).seconds
        five = run_config({"grid": GRID | {"seeds": SEEDS}}, Path(scratch, "five")).seconds
        runs = depthsep.load(Path(scratch, "five")).runs
    looped = plain_loop(runs)
    for rows, ours in ((looped[looped["seed"] == SEEDS[0]], published), (looped, five)):
        theirs = rows["loop_seconds"].sum()
        print(f"{len(rows)} runs: {ours:.0f} s, plain loop {theirs:.0f} s, {theirs / ours:.1f}x")
    totals = looped.groupby(looped["hidden_layers"] > 1)[["loop_seconds", "seconds"]].sum()
    shallow, deep = cores() * totals["loop_seconds"] / totals["seconds"]
    print(f"in training: {shallow:.1f}x with one hidden layer, {deep:.1f}x with more")
    differences = (looped["test_score"] - looped["loop_score"]).abs()
    print(f"scores differ by {differences.median():.4f} (median)", flush=True)


if __name__ == "__main__":
    main()
