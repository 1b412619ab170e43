"""Which networks the search of `fit` asks for, given made-up validation losses."""

from dataclasses import replace

import numpy as np
import pytest

from depthsep.fitting.recipes import FULL
from depthsep.fitting.search import FitSearch, fold_task, shapes
from trainables.data.arrays import Fold, Split
from trainables.settings import Compute


def task(inputs, seed):
    x = np.random.default_rng(seed).normal(size=(50, inputs)).astype("f")
    rows = Split(x, x[:, 0])
    return fold_task("t", Fold(rows, rows, rows, np.arange(50), np.arange(inputs), 0), [])


def asked(effort, best_depth=2, limit=20_000, inputs=8):
    """Every job in turn, and the number that the search expected."""
    validated, final = task(inputs, 0), task(inputs, 1)
    tried = shapes(final, limit, 0, effort)
    search = FitSearch([validated], [final], tried, effort, Compute(), 0).search()
    steps, jobs, results = search.begin(), [], None
    while True:
        try:
            round_ = steps.send(results)
        except StopIteration:
            return jobs, search.runs
        jobs += round_
        losses = [abs(job.spec.hidden_layers - best_depth) + job.spec.training.lr for job in round_]
        results = [{"status": "ok", "val_loss": loss} for loss in losses]


def depths_by_size(jobs, settings):
    found = {}
    for job in jobs:
        if job.labels.get("settings") == settings:
            found.setdefault(job.spec.budget, set()).add(job.spec.hidden_layers)
    return found


@pytest.mark.parametrize("best", [1, 2, 8])
def test_the_best_depth_goes_on_to_the_larger_sizes(best):
    jobs, expected = asked(FULL, best)
    shapes = {1250: {1, 2, 4, 8}, 5000: {best, 4}, 20_000: {best}}
    assert depths_by_size(jobs, "tuned") == depths_by_size(jobs, "refit") == shapes
    assert len(jobs) == expected
    assert {job.spec.training.lr for job in jobs if job.spec.budget == 20_000} == {0.005}


@pytest.mark.parametrize("inputs", [3, 60, 240, 900])
@pytest.mark.parametrize("limit", [5000, 20_000, 300_000])
def test_every_size_and_depth_that_fits_can_be_picked(inputs, limit):
    every, chosen = (
        depths_by_size(asked(effort, 1, limit, inputs)[0], "refit")
        for effort in (replace(FULL, thorough=False), FULL)
    )
    assert chosen.keys() == every.keys()
    assert set.union(*chosen.values()) == set.union(*every.values())
