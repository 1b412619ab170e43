"""The 24-cell grid: the whole product, against a plain loop and a plain Ray Tune script."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from ray import tune

from benchmarks import baseline
from benchmarks.common import run_config
from study.execution.launch import ray_session
from study.execution.machine import cores
from study.execution.manifest import hardware
from trainables.frozen import choose
from trainables.specs import GridSpec, TaskRef
from trainables.tasks.built_in import TASKS


def peak_flops() -> float:
    """The best rate of a large float32 product on all cores, by NumPy's or torch's BLAS."""
    matrix, rates = np.ones((2048, 2048), np.float32), []
    for square in (matrix, torch.from_numpy(matrix)) * 6:
        began = time.perf_counter()
        square @ square
        rates.append(2 * 2048**3 / (time.perf_counter() - began))
    return max(rates)


def specs_of(runs: pd.DataFrame) -> list[GridSpec]:
    return [
        GridSpec(
            task=TaskRef(name=task),
            hidden_layers=layers,
            budget=budget,
            seed=seed,
            training=choose(task, TASKS, "task").protocol,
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
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--loop-seeds", type=int, default=5, help="for the plain loop")
    parser.add_argument("--tune-seeds", type=int, default=1, help="for the plain Tune script")
    parser.add_argument("--out", type=Path, help="a new folder to keep the product's results in")
    options = parser.parse_args()
    peak = peak_flops()
    print(hardware(), f"peak {peak / 1e9:.0f} GFLOP/s")

    def show(name: str, runs: pd.DataFrame, seconds: float) -> float:
        rate = needed_flops(runs) / seconds
        print(f"{name}: {len(runs)} runs in {seconds:.0f} s, {rate / peak:.0%} of peak", flush=True)
        return rate

    with tempfile.TemporaryDirectory() as scratch:
        folder = options.out or Path(scratch)
        seconds = run_config({"grid": {"seeds": list(range(options.seeds))}}, folder).seconds
        runs = pd.read_parquet(folder / "grid.parquet")
    ours = show("depthsep", runs, seconds)

    # On fewer seeds than the product ran, the rivals are compared by time per FLOP.
    looped = plain_loop(runs[runs["seed"] < options.loop_seeds])
    print(f"speed-up {ours / show('plain loop', looped, looped['loop_seconds'].sum()):.2f}x")
    totals = looped.groupby(looped["hidden_layers"] > 1)[["loop_seconds", "seconds"]].sum()
    shallow, deep = cores() * totals["loop_seconds"] / totals["seconds"]
    print(f"  in training: {shallow:.1f}x with one hidden layer, {deep:.1f}x with more")
    differences = (looped["test_score"] - looped["loop_score"]).abs()
    print(f"  scores differ by {differences.median():.4f} (median)", flush=True)

    if len(some := runs[runs["seed"] < options.tune_seeds]):
        began = time.perf_counter()
        plain_tune(specs_of(some))
        print(f"speed-up {ours / show('plain Tune', some, time.perf_counter() - began):.2f}x")


if __name__ == "__main__":
    main()
