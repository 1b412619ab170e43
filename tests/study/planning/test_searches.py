import math
from functools import partial

import numpy as np
import pandas as pd
import pytest

import analysis
from analysis.store.writing import Store
from study.config.files import parse_config
from study.config.schema import SampleSearch
from study.execution.manifest import manifest
from study.execution.run_queue import RunQueue
from study.planning.plan import make_plan
from study.planning.samples import search_samples
from tests.helpers import TINY, run_plainly
from trainables.execute import execute

PATH = {"dims": 2, "samples": 60, "seeds": 0, "training": {"steps": 300, "width": 32}}


def drive(steps, answer):
    asked = next(steps)
    try:
        while True:
            asked = steps.send([answer(job) for job in asked])
    except StopIteration as stop:
        return stop.value


@pytest.mark.parametrize("best", [-6, -1])
def test_later_trials_are_drawn_towards_the_best(best, tmp_path):
    block = PATH | {"hidden_layers": 2, "lambda_trials": 6, "seeds": range(15)}
    guided = []

    def answer(job):
        distance = abs(math.log10(job.spec.lam) - best)
        if job.labels["phase"] == "guided":
            guided.append(distance)
        return {"status": "ok", "val_loss": distance, "val_error": distance}

    for search in make_plan(parse_config({"separation": block}), tmp_path).searches:
        drive(search.begin(), answer)
    assert len(guided) == 30
    assert np.mean(guided) < 1.2  # random draws would average 2.5


@pytest.mark.parametrize(
    ("needed", "sizes"),
    [(500, [100, 200, 400, 800, 566, 476]), (50, [100]), (9999, [100, 200, 400, 800, 1000])],
)
def test_the_sample_search_doubles_and_then_bisects(needed, sizes):
    tried = []

    def error_at(samples):
        tried.append(samples)
        return (yield [samples])[0]

    drive(
        search_samples(SampleSearch(min=100, max=1000), 0.1, error_at), lambda m: float(m < needed)
    )
    assert tried == sizes


@pytest.mark.slow
def test_a_path_spans_from_fitting_to_constant_whatever_the_order_of_results(tmp_path):
    plan, paths = make_plan(parse_config({"separation": PATH}), tmp_path), []
    for order in (iter, reversed):
        store = Store(tmp_path / order.__name__)
        with store.locked():
            queue = RunQueue(plan, store)  # the second time, on a plan that has been used
            assert (queue.total_runs, queue.finished) == (2 * (12 + 2 + 12 + 4) + 2, False)
            store.begin(manifest(plan, queue.total_runs, plan.config), queue.new_index_entries())
            while jobs := [job for (job,) in iter(partial(queue.take, 1), [])]:
                for job in order(jobs):
                    queue.complete(job, *execute([job.spec]))
            store.write_manifest(manifest(plan, queue.total_runs, plan.config))
        paths.append(analysis.load(store.folder).path.drop(columns=["seconds", "folder"]))
    pd.testing.assert_frame_equal(*paths)
    for _, cell in paths[0].groupby("hidden_layers"):
        first = cell.query("phase in ('span', 'guided')")
        assert first["phase"].value_counts().to_dict() == {"span": 12, "guided": 2}
        assert cell["train_error"].iloc[0] < 0.3 < 0.9 < cell["train_error"].iloc[-1]


def test_max_width_bounds_every_solver(tmp_path):
    run_plainly(
        {"separation": PATH | {"max_width": 6, "solver": "convex", "lambdas": 1e-3}}, tmp_path
    )
    path = analysis.load(tmp_path).path
    assert path["solver"].tolist() == ["convex", "descent"]
    assert path["width"].tolist() == [6, 6]


def test_seeds_are_scored_with_the_best_settings_of_a_separate_tuning_seed(tmp_path):
    grid = {"tasks": "smooth_regression", "hidden_layers": 2, "budgets": 300, "training": TINY}
    run_plainly({"grid": grid | {"tune": {"trials": 5}}}, tmp_path)
    results = analysis.load(tmp_path)
    best = results.tuning.loc[results.tuning["val_loss"].idxmin()]
    rates = results.runs.groupby("settings")["lr"].agg(list).to_dict()
    assert rates == {"custom": [1e-3] * 3, "tuned": [best["lr"]] * 3}
    assert len(results.tuning) == 5
    assert best["seed"] not in set(results.runs["seed"])
