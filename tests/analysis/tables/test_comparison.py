from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import inference, tables
from tests.helpers import simulated_runs

EQUAL, PLANTED = dict.fromkeys((1, 2, 4, 8), 0.9), {1: 0.84, 2: 0.9, 4: 0.84, 8: 0.8}


def standings(runs):
    return tables.best_sets(runs).set_index("hidden_layers")["standing"].to_dict()


def test_intervals_cover_at_their_stated_rate():
    runs = simulated_runs({1: 0.9}, seeds=4, budgets=range(4000))
    runs["test_score"] = np.random.default_rng(0).normal(0.9, 0.02, len(runs))
    table = tables.scores(runs)
    covered = (table["test_score_low"] < 0.9) & (table["test_score_high"] > 0.9)
    assert covered.mean() == pytest.approx(0.95, abs=0.01)


@pytest.mark.parametrize("seeds", [3, 5, 10, 30])
def test_median_intervals_cover_at_their_stated_rate(seeds):
    _, low, high, coverage = inference.median_ranks(seeds)
    draws = np.sort(np.random.default_rng(0).normal(size=(20_000, seeds)))
    assert np.mean((draws[:, low] < 0) & (draws[:, high] > 0)) == pytest.approx(coverage, abs=0.01)
    assert coverage >= 0.95 or seeds < 6


def test_tests_match_scipy_and_holm_matches_a_worked_example():
    scores = np.random.default_rng(0).normal(size=(6, 3))
    ours = inference.p_of_being_best(*inference.paired_differences(scores), np.ones(3, bool))[0]
    tests = [stats.ttest_rel(scores[:, 0], rival, alternative="less") for rival in scores.T[1:]]
    assert ours == pytest.approx(2 * min(test.pvalue for test in tests))
    adjusted = inference.holm(np.array([0.04, np.nan, 0.01, 0.03]))
    np.testing.assert_allclose(adjusted, [0.06, np.nan, 0.03, 0.06])


def test_equal_depths_are_told_apart_in_at_most_5_percent_of_conditions():
    conditions = np.random.default_rng(0).normal(size=(2000, 5, 4))
    pairs = map(inference.paired_differences, conditions)
    p_values = [inference.p_of_being_best(*each, np.ones(4, bool)) for each in pairs]
    assert 0.02 < np.mean([inference.holm(each).min() < 0.05 for each in p_values]) <= 0.05


def test_all_cells_of_a_study_share_one_error_rate():
    runs = simulated_runs(PLANTED, 5, (1, 2, 3))
    val = runs.pivot(index=["budget", "seed"], columns="hidden_layers", values="val_score")
    least = min(
        stats.ttest_rel(val[a][budget], val[b][budget], alternative="less").pvalue
        for budget in (1, 2, 3)
        for a, b in permutations(PLANTED, 2)
    )
    rivals, cells = 3, 12
    assert tables.best_sets(runs)["p_value"].min() == pytest.approx(least * rivals * cells)


def test_one_example_more_in_every_seed_is_no_proof():
    runs = simulated_runs({1: 599 / 600, 2: 1.0}, seeds=3, sd=0, task="sparse_parity")
    assert standings(runs)[1] != "beaten"


def test_a_planted_winner_is_found():
    runs = simulated_runs(PLANTED)
    assert standings(runs) == {1: "beaten", 2: "best", 4: "beaten", 8: "beaten"}
    regret = tables.robustness(runs).set_index("hidden_layers")["mean_regret"]
    assert regret[[2, 8]].tolist() == pytest.approx([0, 0.1], abs=0.015)
    assert tables.win_probabilities(runs).query("hidden_layers == 2")["probability"].min() == 1
    surest = tables.win_probabilities(runs)["probability_low"].max()
    assert surest == pytest.approx(stats.binomtest(10, 10).proportion_ci().low)


def test_a_tie_near_a_perfect_score_is_shown_whatever_a_third_depth_does():
    runs = simulated_runs({2: 0.998, 4: 0.997, 8: 0}, seeds=3, sd=3e-4, task="sparse_parity")
    runs.loc[runs["hidden_layers"] == 8, ["val_score", "test_score"]] = [
        [0.5] * 2,
        [0.99] * 2,
        [0.9] * 2,
    ]
    assert tables.decisions(runs)[["decision", "hidden_layers"]].to_numpy().tolist() == [
        ["tie", "2 and 4"]
    ]
    assert tables.scores(runs)[["test_score_low", "test_score_high"]].stack().between(0, 1).all()
    assert tables.decisions(runs.assign(metric="r2"))["decision"].item() == "open"


@pytest.mark.parametrize(("bound", "as_good"), [(0.0099, True), (0.0101, False)])
def test_as_good_takes_a_one_sided_bound_within_the_margin(bound, as_good):
    runs, gaps = simulated_runs({1: 0.9, 2: 0.9}, seeds=4, sd=0), np.array([-6, -2, 3, 5]) / 1000
    gaps += bound - stats.ttest_1samp(gaps, 0, alternative="less").confidence_interval().high
    runs.loc[runs["hidden_layers"] == 2, "val_score"] -= gaps
    assert (standings(runs)[2] == "as good as any") == as_good


def test_a_seeds_mean_over_the_budgets_is_one_observation_of_regret():
    runs = simulated_runs({1: 0.8, 2: 0.9}, 4, (1, 2, 3))
    test = runs.pivot_table("test_score", "seed", "hidden_layers")
    ends = tables.robustness(runs).loc[0, ["mean_regret_low", "mean_regret_high"]]
    assert list(ends) == pytest.approx(stats.ttest_rel(test[2], test[1]).confidence_interval())


def test_ranks_on_validation_and_reports_on_test():
    runs = simulated_runs({1: 0.8, 2: 0.9}, sd=0)
    table = tables.best_sets(runs.assign(test_score=1.7 - runs["val_score"]))
    assert table["leader"].tolist() == [False, True]
    assert table["regret"].tolist() == pytest.approx([-0.1, 0])


def test_few_seeds_and_ties_are_stated():
    assert set(standings(simulated_runs(PLANTED, seeds=2)).values()) == {"too few seeds"}
    assert set(standings(simulated_runs(EQUAL, seeds=3, sd=0.1)).values()) == {"not separated"}
    tied = simulated_runs({1: 0.9, 2: 0.9}, sd=0)
    assert set(standings(tied).values()) == {"as good as any"}
    assert set(tables.win_probabilities(tied)["probability"]) == {0.5}


def test_a_depth_that_diverges_is_never_the_best():
    runs = simulated_runs({1: 0.5, 2: 0.99})
    runs.loc[1, ["status", "val_score", "test_score"]] = "diverged", np.nan, np.nan
    assert standings(runs) == {1: "best", 2: "diverged"}
    assert tables.reliability(runs)["diverged_rate"].tolist() == [0, 0.1]
    everywhere = runs.assign(status="diverged", val_score=np.nan, test_score=np.nan)
    assert set(standings(everywhere).values()) == {"diverged"}


def test_never_is_censored_and_not_dropped():
    runs = simulated_runs({1: 0.9}, seeds=3)
    assert (
        tables.convergence(runs.assign(epochs_to_threshold=[10, 30, np.nan]))[
            "epochs_to_threshold"
        ].item()
        == 30
    )
    assert (
        tables.convergence(runs.assign(epochs_to_threshold=[10, np.nan, np.nan]))[
            "epochs_to_threshold"
        ].item()
        == np.inf
    )


@pytest.mark.parametrize(
    "name", ["scores", "best_sets", "robustness", "win_probabilities", "convergence", "claims"]
)
def test_shuffling_rows_changes_nothing(name):
    runs, table = simulated_runs(EQUAL, budgets=(1, 2)), getattr(tables, name)
    pd.testing.assert_frame_equal(
        table(runs), table(runs.sample(frac=1, random_state=0)), check_exact=True
    )


def test_metrics_and_different_runs_of_one_seed_are_never_mixed():
    both = pd.concat([simulated_runs(EQUAL), simulated_runs(EQUAL, task="sparse_parity")])
    assert tables.robustness(both).groupby("metric").size().to_dict() == {"accuracy": 4, "r2": 4}
    with pytest.raises(ValueError, match="two runs for one seed"):
        tables.scores(both.assign(task="one"))


def test_sensitivity():
    for tuned, change in ((PLANTED, "no"), (PLANTED | {1: 0.97}, "yes")):
        runs = pd.concat([simulated_runs(PLANTED), simulated_runs(tuned).assign(settings="tuned")])
        assert tables.sensitivity(runs)["winner_changes"].item() == change


@pytest.mark.parametrize(
    ("means", "seeds", "verdict"),
    [(PLANTED, 10, "holds"), (PLANTED | {1: 0.97}, 10, "does not hold"), (PLANTED, 2, "undecided")],
)
def test_verdicts_follow_the_data(means, seeds, verdict):
    assert tables.claims(simulated_runs(means, seeds))["verdict"].tolist() == [verdict] * 2


def test_parity_claims():
    runs = simulated_runs({1: 0.99, 2: 0.99, 8: 0.6}, budgets=(5000, 50_000), task="sparse_parity")
    runs.loc[runs["hidden_layers"] == 1, "epochs_to_threshold"] = 250
    faster, nineteen, fails, unstable = tables.claims(runs)["verdict"][1:]
    assert (faster, nineteen, fails, unstable) == (
        "holds",
        "does not hold",
        "holds",
        "does not hold",
    )
    stuck = runs.assign(train_score=0.5, final_train_loss=0.7)
    stuck.loc[stuck["hidden_layers"] == 1, "epochs_to_threshold"] = np.nan
    assert tables.claims(stuck)["verdict"][[2, 4]].tolist() == ["undecided", "holds"]
