"""Ranks across tasks, where depth pays, and the error rates of verdicts on tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import figures, inference, tables
from benchmarks import error_rates
from tests.helpers import simulated_runs


def many_tasks(means, depths=(1, 2, 4), sd=0.0, **more):
    return pd.concat(
        simulated_runs(dict(zip(depths, row, strict=True)), 5, sd=sd, task=f"t{n}", rng=n, **more)
        for n, row in enumerate(means)
    )


def test_a_ranking_that_can_be_checked_on_paper():
    runs = many_tasks([(0.9, 0.8, 0.7), (0.5, 0.6, 0.6), (0.9, 0.7, 0.8)])
    table = tables.ranking(runs)
    assert table["mean_rank"].tolist() == pytest.approx([5 / 3, 6.5 / 3, 6.5 / 3])
    assert table["mean_regret"].tolist() == pytest.approx([0.1 / 3, 0.1, 0.1])
    assert table["worst_regret"].tolist() == pytest.approx([0.1, 0.2, 0.2])
    flipped = tables.ranking(runs.assign(test_score=-runs["test_score"]))
    assert flipped["mean_rank"].equals(table["mean_rank"])
    assert flipped["mean_test_rank"].tolist() == pytest.approx(list(4 - table["mean_rank"]))


def test_metrics_are_kept_apart_and_a_task_that_lacks_a_depth_is_left_out():
    runs = many_tasks([(0.9, 0.8, 0.7)] * 4).query("task != 't3' or hidden_layers < 4")
    runs = runs.assign(metric=np.where(runs["task"] == "t0", "accuracy", "r2"))
    assert tables.ranking(runs).groupby("metric")["tasks"].max().to_dict() == {
        "accuracy": 1,
        "r2": 2,
    }
    assert set(tables.rank_tests(runs)["tasks"]) == {3}


def test_rank_tests_are_scipys():
    means = np.random.default_rng(0).normal([0.91, 0.9, 0.8], 0.02, (12, 3))
    tests = tables.rank_tests(many_tasks(means))
    assert tests["friedman_p"][0] == pytest.approx(stats.friedmanchisquare(*means.T).pvalue)
    assert tests["p_value"][0] == pytest.approx(stats.wilcoxon(means[:, 0], means[:, 1]).pvalue)
    assert tests["p_value"][1] == pytest.approx(3 * 2 / 2**12)  # all twelve signs agree
    assert tests["differ"].tolist() == [False, True, True]


@pytest.mark.parametrize("depths", [(1, 2), (1, 2, 4)])
def test_an_exact_tie_has_no_leader(depths):
    runs = many_tasks([[0.9] * len(depths)] * 3, depths)
    assert not tables.best_sets(runs)["leader"].any()
    assert (
        set(tables.robustness(runs)["leads"]) == set(tables.robustness(runs)["mean_regret"]) == {0}
    )
    tests = tables.rank_tests(runs)
    assert not tests["differ"].any()


def test_where_depth_pays():
    runs = many_tasks([(0.8, 0.85, 0.9), (0.9, 0.85, 0.8), (0.9, 0.9, 0.9)], sd=0.002)
    gains = tables.depth_gains(runs.assign(split_overlap=0.25))
    assert gains["depth"].tolist() == ["pays", "costs", "unclear"]
    assert gains["gain"].tolist() == pytest.approx([0.1, -0.05, 0], abs=0.005)


def test_the_correction_is_nadeau_and_bengios():
    gaps = np.array([0.01, 0.03, 0.02, 0.05, 0.0])
    error = np.sqrt((1 / 5 + 1 / 4) * gaps.var(ddof=1))
    expected = stats.t.interval(0.95, 4, gaps.mean(), error)
    assert inference.mean_interval(gaps, overlap=1 / 4)[1:] == pytest.approx(expected)
    p_value = inference.p_of_no_difference(gaps, overlap=1 / 4)
    assert p_value == pytest.approx(2 * stats.t.sf(gaps.mean() / error, 4))


@pytest.mark.parametrize(
    ("table", "column"),
    [
        (tables.scores, "test_score"),
        (tables.best_sets, "regret"),
        (tables.robustness, "mean_regret"),
        (tables.depth_gains, "gain"),
        (tables.scaling_laws, "exponent"),
        (tables.variant_effects, "score_change"),
    ],
)
def test_every_interval_allows_for_the_overlap(table, column):
    runs = pd.concat(
        simulated_runs({1: 0.7, 2: 0.8}, 12, (1, 2, 3), rng=n).assign(variant=name)
        for n, name in enumerate("ab")
    )
    plain, widened = (table(runs.assign(split_overlap=overlap)) for overlap in (np.nan, 0.25))
    widths = [
        (each[f"{column}_high"] - each[f"{column}_low"]).dropna() for each in (plain, widened)
    ]
    assert len(widths[0])
    assert widths[1].tolist() == pytest.approx(list(2 * widths[0]))


@pytest.mark.slow
@pytest.mark.parametrize("order", ["sorted", "in time"])
def test_equal_depths_on_a_table_are_seldom_told_apart(order):
    studies = (error_rates.equal_depths(n, order, [error_rates.linear]) for n in range(20))
    wrong = pd.DataFrame(row for (row,) in studies).sum(numeric_only=True)
    assert wrong["corrected"] <= 3 < wrong["uncorrected"]  # 4 has a chance of 2% at a rate of 5%


@pytest.mark.slow
def test_verdicts_are_about_typical_runs_and_bound_the_failures_that_they_miss():
    found = pd.DataFrame(error_rates.rare_failures(n, seeds=4) for n in range(30)).sum()
    assert found["best mean put out"] > 10
    assert found["best typical run put out"] == found["stated rate too low"] == 0


def test_the_rank_diagram_shows_a_tie_between_depths_that_are_not_neighbours():
    """8 layers are always just ahead of 2, and 1 is far ahead of both on a few tasks only."""
    means = [(0.95 - n / 500, 0.7, 0.701 + n / 1000) for n in range(5)]
    means += [(0.69 - n / 1000, 0.7, 0.71 + n / 1000) for n in range(12)]
    runs = many_tasks(means, depths=(1, 2, 8))
    assert tables.rank_tests(runs)["differ"].tolist() == [False, False, True]
    (ax,) = figures.critical_difference(runs).axes
    depths, ties = ([t.get_text() for t in each.get_yticklabels()] for each in (ax, *ax.child_axes))
    assert list(zip(depths, ties, strict=True)) == [("8", "≈ 1"), ("2", "≈ 1"), ("1", "≈ 2, 8")]


def test_the_figure_has_every_task_on_one_page_with_the_most_helped_first():
    means = [(0.9, 0.9, 0.9 + n / 1000) for n in range(24)]
    figure = figures.regret_by_task(many_tasks(means))
    names = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert names == [f"t{n} (R²)" for n in reversed(range(24))]
    assert figure.get_figheight() <= 9


def test_a_depth_is_not_clearly_ahead_of_one_that_the_pairs_test_favours():
    means = [(0.85, 0.9, 0.8, 0.8)] * 14 + [(0.9, 0.897, 0.899, 0.898)] * 6
    tests = tables.rank_tests(many_tasks(means, (1, 2, 4, 8)))
    assert tests["p_value"][0] < 0.05
    assert tests.query("hidden_layers == 1")["differ"].tolist() == [False, True, True]


def test_the_figure_is_drawn_though_no_seed_has_every_budget():
    runs = many_tasks([(0.9, 0.8, 0.7)] * 3, budgets=(1, 2)).query("seed == budget")
    assert np.isfinite(figures.regret_by_task(runs).axes[0].get_xlim()).all()
