"""The 24-cell grid: the whole product, against a plain loop and a plain Ray Tune script."""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from ray import tune

import depthsep
from benchmarks import baseline
from benchmarks.common import run_config, size
from benchmarks.peak import peak_flops
from study.execution.machine import cores
from study.execution.manifest import hardware
from study.execution.ray_adapter import ray_session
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


def needed_flops(runs: pd.DataFrame) -> float:
    """Forward and backward on the training rows, and forward on a quarter as many to validate."""
    return float((2.0 * runs["params"] * runs["epochs"] * 13 * runs["val_samples"]).sum())


def plain_loop(runs: pd.DataFrame) -> pd.DataFrame:
    scores, clock = [], [time.perf_counter()]
    for spec in specs_of(runs):
        scores.append(baseline.train(spec))
        clock.append(time.perf_counter())
    return runs.assign(loop_score=scores, loop_seconds=np.diff(clock))


def plain_tune(specs: list[GridSpec]) -> None:
    with ray_session(None, cores()) as session:
        tune.Tuner(
            lambda config: {"score": baseline.train(specs[config["run"]])},
            param_space={"run": tune.grid_search(list(range(len(specs))))},
            run_config=tune.RunConfig(storage_path=str(session.scratch), verbose=0),
        ).fit()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune", action="store_true", help="time the plain Tune script too")
    parser.add_argument("--tiny", action="store_true")
    options, peak = parser.parse_args(), cores() * peak_flops()
    print(hardware(), f"peak {peak / 1e9:.0f} GFLOP/s")

    def show(name: str, runs: pd.DataFrame, seconds: float) -> None:
        share = needed_flops(runs) / seconds / peak
        print(f"{name}: {len(runs)} runs in {seconds:.0f} s, {share:.0%} of peak", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        published = run_config({"grid": GRID | {"seeds": SEEDS[0]}}, Path(scratch, "one")).seconds
        five = run_config({"grid": GRID | {"seeds": SEEDS}}, Path(scratch, "five")).seconds
        runs = depthsep.load(Path(scratch, "five")).runs
    of_paper = runs["seed"] == SEEDS[0]
    show("depthsep, published", runs[of_paper], published)
    show("depthsep, five seeds", runs, five)

    looped = plain_loop(runs)
    for name, rows, ours in (
        ("published", looped[of_paper], published),
        ("five seeds", looped, five),
    ):
        show(f"plain loop, {name}", rows, rows["loop_seconds"].sum())
        print(f"  speed-up {rows['loop_seconds'].sum() / ours:.2f}x")
    totals = looped.groupby(looped["hidden_layers"] > 1)[["loop_seconds", "seconds"]].sum()
    shallow, deep = cores() * totals["loop_seconds"] / totals["seconds"]
    print(f"in training: {shallow:.1f}x with one hidden layer, {deep:.1f}x with more")
    differences = (looped["test_score"] - looped["loop_score"]).abs()
    print(f"scores differ by {differences.median():.4f} (median)", flush=True)

    if options.tune:
        began = time.perf_counter()
        plain_tune(specs_of(runs[of_paper]))
        show("plain Tune, published", runs[of_paper], time.perf_counter() - began)


if __name__ == "__main__":
    main()
