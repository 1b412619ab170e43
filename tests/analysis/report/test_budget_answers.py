"""The answers on a grid say what was planted in its results."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import tables
from analysis.report import budget_answers
from analysis.tables.grid import setups_in_order
from tests.helpers import simulated_runs

PAPER = {1: 0.85, 2: 0.92, 4: 0.90}
DIVERGED = {"status": "diverged", "val_score": np.nan, "test_score": np.nan}


def safest(runs):
    standings, decisions = tables.best_sets(runs), tables.decisions(runs)
    return budget_answers.safest(standings, decisions, setups_in_order(runs))


def limits(runs):
    standings, decisions = tables.best_sets(runs), tables.decisions(runs)
    return " ".join(budget_answers.limits_of_seeds(runs, standings, decisions))


@pytest.mark.parametrize(("means", "best"), [(PAPER, 2), (PAPER | {4: 0.97}, 4)])
def test_the_planted_winner_is_the_safest(means, best):
    text = safest(simulated_runs(means, sd=0.002))
    assert f"safest network has {best} " in text
    assert f"1 had a winner with {best} " in text


def test_the_safest_depth_is_that_of_the_configs_first_variant():
    first = simulated_runs(PAPER, sd=0.002).assign(variant="z", variant_number=0)
    second = simulated_runs({1: 0.97, 2: 0.95}, sd=0.002).assign(variant="a", variant_number=1)
    assert "“z”, the safest network has 2 " in safest(pd.concat([first, second]))


@pytest.mark.parametrize(
    ("runs", "word"),
    [
        (simulated_runs(PAPER, seeds=2), "2 seeds"),
        (simulated_runs({1: 0.8, 2: 0.8}, 5, sd=0.05), "1 stayed open"),
        (simulated_runs({1: 0.9, 2: 0.9}, sd=0), "tie exactly"),
        (simulated_runs(PAPER).assign(**DIVERGED), "every run diverged"),
        (simulated_runs({1: 0.9}), "one depth"),
        (simulated_runs(PAPER).assign(status="failed"), "no run finished"),
    ],
)
def test_no_depth_is_the_safest_without_evidence(runs, word):
    text = safest(runs)
    assert word in text
    assert "safest" not in text


def test_depths_that_each_diverged_somewhere_do_not_tie():
    runs = simulated_runs({1: 0.7, 2: 0.9}, 5, budgets=(1, 2))
    runs.loc[[0, len(runs) - 1], list(DIVERGED)] = list(DIVERGED.values())
    assert "each diverged" in safest(runs)


@pytest.mark.parametrize(
    ("seeds", "overlap", "remedy"),
    [(10, 0, "max_seeds"), (5, 0.25, "max_seeds"), (10, 0.25, "rows")],
)
def test_what_would_settle_an_open_condition(seeds, overlap, remedy):
    runs = simulated_runs({1: 0.8, 2: 0.8}, seeds, sd=0.05, rng=1)
    assert remedy in limits(runs.assign(split_overlap=overlap))


def test_the_rate_of_failure_that_the_seeds_leave_possible_is_stated():
    runs = simulated_runs({1: 0.8, 2: 0.9}, seeds=10)
    bound = stats.binomtest(0, 10, alternative="less").proportion_ci().high
    assert tables.best_sets(runs)["unseen_failure_rate"].tolist() == pytest.approx([bound] * 2)
    assert f"{bound:.0%}" in limits(runs)


def test_one_task_gets_its_score_its_gain_and_boostings_score():
    gains = tables.depth_gains(simulated_runs({1: 0.7, 2: 0.9, 4: 0.8}, 5, sd=1e-5))
    text = budget_answers.where_depth_pays(gains.assign(boosting_test_score=0.75))
    assert all(part in text for part in ("clearly do better", "0.700", "+0.200", "67%", "0.750"))


def test_many_tasks_are_listed_by_whether_depth_pays():
    means = {"up": {1: 0.8, 2: 0.9}, "down": {1: 0.9, 2: 0.85}, "flat": {1: 0.9, 2: 0.9}}
    runs = pd.concat(simulated_runs(each, 5, sd=1e-5, task=task) for task, each in means.items())
    pays, costs = budget_answers.where_depth_pays(tables.depth_gains(runs)).split(". ")
    assert "up (with 2, R² +0.100, or 50%" in pays
    assert "down (with 2, R² -0.050, or -50%" in costs
    assert "flat" not in pays + costs
    assert "3 seeds" in budget_answers.where_depth_pays(tables.depth_gains(runs.query("seed < 2")))


def test_epochs_that_limit_one_task_are_not_claimed_for_another():
    slow, done = (simulated_runs(PAPER, sd=0.002, task=task) for task in ("slow", "done"))
    runs = pd.concat([slow, done])
    standings, decisions = tables.best_sets(runs), tables.decisions(runs)
    decisions["within_epochs"] = decisions["task"].map({"slow": 800})
    assert "800 epochs on slow)" in budget_answers.safest(
        standings, decisions, setups_in_order(runs)
    )


def test_robustness_has_the_variants_in_the_configs_order():
    first = simulated_runs(PAPER).assign(variant="z", variant_number=0)
    runs = pd.concat([first.assign(variant="a", variant_number=1), first])
    assert tables.robustness(runs)["variant"].tolist() == [*"zzzaaa"]
