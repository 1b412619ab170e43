"""A user's script that calls depthsep.run in each way that needs Ray.

Run it in an empty folder. Its argument is one more script, which it runs on its own Ray.
"""

import doctest
import json
import os
import runpy
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import ray  # before depthsep, as in any script that has callbacks
from ray import tune

import depthsep
from study.execution.ray_adapter import ray_session

TRAINING = {"max_epochs": 30, "train_rows": 100, "test_rows": 50}
CONFIG = {
    "grid": {"tasks": "smooth_regression", "hidden_layers": [1, 2], "budgets": 200, "seeds": 0},
    "separation": {
        "dims": 2,
        "samples": 50,
        "seeds": 0,
        "lambdas": 1e-3,
        "training": {"steps": 40},
    },
    "theory": {"dims": 2},
}
CONFIG["grid"]["training"] = TRAINING


class Recorder(tune.Callback):
    def __init__(self):
        self.seen = {}

    def on_trial_result(self, iteration, trials, trial, result, **info):
        self.seen.setdefault(trial.config["key"], []).append(json.loads(json.dumps(result)))


def scores(results):
    return [*results.runs["test_score"], *results.path["test_loss"], *results.theory["r3_upper"]]


def state():
    return dict(os.environ), Path.cwd(), signal.getsignal(signal.SIGTERM), ray.is_initialized()


expected = scores(depthsep.run(CONFIG, "plain", report=False))
before = state()

# A private Ray, off the main thread.
with ThreadPoolExecutor(1) as thread:
    batched = thread.submit(
        depthsep.run, CONFIG, "batched", executor="tune", workers=1, report=False
    ).result()
assert scores(batched) == expected
assert batched.runs["node"].notna().all()
assert state() == before


def check_callbacks():
    recorder = Recorder()
    logged = depthsep.run(CONFIG, "logged", callbacks=[recorder], workers=1, report=False)
    assert scores(logged) == expected
    assert len(recorder.seen) == 5
    for run in logged.runs.itertuples():
        *training, last = recorder.seen[run.key]
        curve = logged.curves.query(f"hidden_layers == {run.hidden_layers}")
        scores_by_epoch = {result["epoch"]: result["val_score"] for result in training}
        assert [*scores_by_epoch] == [*range(1, 30)]
        assert abs(curve["val_score"] - curve["epoch"].map(scores_by_epoch)).max() < 1e-4
        assert (last["val_score"], last["test_score"]) == (run.val_score, run.test_score)
        assert (last["config"]["hidden_layers"], last["config"]["lr"]) == (
            run.hidden_layers,
            run.lr,
        )
        assert all(isinstance(value, str | int | float) for value in last["config"].values())
    for run in logged.path.itertuples():
        first, *_, last = recorder.seen[run.key]
        assert (first["epoch"], last["epoch"], last["train_loss"]) == (1, 40, run.train_loss)
        assert first["val_score"] != last["val_score"] == 1 - run.val_error
    grid = depthsep.result_grid(logged)
    best = grid.get_best_result("test_score", "max")
    assert best.metrics["test_score"] == logged.runs["test_score"].max()
    assert best.metrics_dataframe["epoch"].iloc[0] == 1
    assert (len(grid), grid.num_errors) == (5, 0)


def interrupt(progress):
    if progress.done_runs:
        raise KeyboardInterrupt


def check_interruption():
    long = {"grid": {"budgets": [100, "50K"], "hidden_layers": 1, "tasks": "smooth_regression"}}
    with pytest.raises(KeyboardInterrupt):
        depthsep.run(long, "interrupted", on_progress=interrupt)
    assert len(depthsep.load("interrupted").missing)


# A second Ray, which stands for the user's own. It is left running, and left free.
with ray_session(None, 1):
    check_callbacks()
    check_interruption()
    example = doctest.DocTestParser().get_examples(depthsep.result_grid.__doc__)
    exec("".join(line.source for line in example))
    runpy.run_path(sys.argv[1])
    assert ray.get(ray.remote(lambda: "free").remote(), timeout=120) == "free"
assert state() == before
print("done")
