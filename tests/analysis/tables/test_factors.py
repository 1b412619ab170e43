"""What depth's gain depends on: the factors found, the tests, their error rates and the words."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import figures, inference, tables
from analysis.report.factor_answers import across_factors
from tests.helpers import simulated_runs

PAYS, LEVEL, COSTS = {1: 0.7, 2: 0.8}, {1: 0.7, 2: 0.7}, {1: 0.7, 2: 0.6}


def study(*variants, rng=0, sd=0.001, seeds=6, **more):
    """Each variant is its depths' means and its columns. The labels tell nothing."""
    return pd.concat(
        simulated_runs(means, seeds, sd=sd, rng=[rng, number], **more).assign(
            **{"variant": f"v{number}", "variant_number": number} | facts
        )
        for number, (means, facts) in enumerate(variants)
    )


def two_optimisers(first, second, **more):
    return study((first, {"optimizer": "adamw"}), (second, {"optimizer": "muon"}), **more)


def questions(runs):
    table = tables.factor_effects(runs)
    return set(table[["factor", "before", "after", "along_with"]].itertuples(index=False))


def paragraph(runs):
    gains = tables.depth_gains(runs)
    return across_factors(tables.factor_effects(runs), gains, gains)


def test_a_factorial_has_a_row_for_each_factor_and_none_for_what_follows_from_one():
    rates, levels = {"sgd": 0.1, "adamw": 0.01}, [(2000, 500, 1000), (40, 10)]
    variants = [
        (PAYS, {"optimizer": name, "lr": rates[name], "train_rows": rows, "max_epochs": epochs})
        for name, rows, epochs in product(rates, *levels)
    ]
    runs = study(*variants, budgets=(100, 200, 400))
    assert questions(runs.assign(batch_size=np.where(runs["train_rows"] > 999, 128, 64))) == {
        ("optimizer", "sgd", "adamw", "lr"),
        ("train_rows", "500", "2K", "batch_size"),
        ("max_epochs", "10", "40", ""),
        ("budget", "100", "400", ""),
    }


def test_the_cap_of_a_run_that_stops_itself_is_no_factor():
    stalls = {"min_gain": 0.01, "max_epochs": 500, "batch_size": 256, "average": 0.98}
    larger = stalls | {"max_epochs": 1000, "batch_size": 512}
    fixed = {"min_gain": 0.0, "max_epochs": 40, "batch_size": 128, "average": 0.0}
    for other, factor in ((larger, "batch_size"), (fixed, "max_epochs")):
        assert [row[0] for row in questions(study((PAYS, stalls), (PAYS, other)))] == [factor]


def test_training_until_stalled_is_longer_than_a_few_fixed_epochs():
    stalls = {"min_gain": 0.01, "max_epochs": 500}
    runs = study((PAYS, stalls), (PAYS, {"min_gain": 0.0, "max_epochs": 40}))
    assert [row[:3] for row in questions(runs)] == [("max_epochs", "40", "until stalled")]
    assert "capacity" in paragraph(runs)


def test_the_fewest_rows_meet_the_most_whatever_changes_on_the_way():
    levels = [(500, 64, 400), (1000, 64, 300), (4000, 128, 300)]
    names = ("train_rows", "batch_size", "max_epochs")
    runs = study(*[(PAYS, dict(zip(names, level, strict=True))) for level in levels])
    assert questions(runs) == {("train_rows", "500", "4K", "batch_size, max_epochs")}


def test_every_level_meets_every_other():
    runs = study(*[(PAYS, {"optimizer": name}) for name in "abc"])
    assert {row[1:3] for row in questions(runs)} == {("a", "b"), ("a", "c"), ("b", "c")}


def test_named_variants_meet_their_nearest_and_tuned_rates_are_no_factor():
    paper = {"init": "kaiming", "activation": "relu", "lr": 0.001}
    runs = study(
        (PAYS, paper),
        (PAYS, paper | {"init": "spread"}),
        (PAYS, paper | {"activation": "gelu", "lr": 0.003}),
        (PAYS, paper | {"variant": "v0", "variant_number": 0, "settings": "tuned", "lr": 0.07}),
    )
    assert {row[:3] for row in questions(runs)} == {
        ("init", "kaiming", "spread"),
        ("variant", "v0", "v2"),
        ("tuning", "untuned", "tuned"),
    }
    assert ("variant", "v0", "v2", "activation, lr") in questions(runs)


def test_tuned_runs_have_effects():
    runs = two_optimisers(PAYS, {1: 0.8, 2: 0.8}).assign(settings="tuned")
    runs["lr"] = runs["hidden_layers"] * (1 + runs["variant_number"])
    (row,) = tables.factor_effects(runs).itertuples()
    assert (row.factor, row.along_with, row.gain_depends) == ("optimizer", "", "yes")
    assert tables.variant_effects(runs)["score_change"].tolist() == pytest.approx(
        [0.1, 0], abs=3e-3
    )


def test_training_that_the_study_lengthened_is_no_factor_but_is_named():
    def free(init, factor):
        return PAYS, {"init": init, "max_epochs": 100 * factor, "epochs_factor": factor}

    assert questions(study(free("a", 1), free("b", 3))) == {("init", "a", "b", "max_epochs")}
    fixed = PAYS, {"init": "a", "max_epochs": 400}
    assert questions(study(free("a", 9), fixed)) == {("max_epochs", "400", "900", "")}


def test_variants_that_no_column_tells_apart_are_compared_by_name():
    assert questions(study((PAYS, {}), (PAYS, {}))) == {("variant", "v0", "v1", "")}


@pytest.mark.parametrize("overlap", [0, 0.25])
def test_the_change_is_a_paired_difference_of_differences(overlap):
    runs = two_optimisers(PAYS, {1: 0.75, 2: 0.83}, sd=0.01).assign(split_overlap=overlap)
    test = runs.pivot(index="seed", columns=["optimizer", "hidden_layers"], values="test_score")
    changes = (test["muon", 2] - test["muon", 1]) - (test["adamw", 2] - test["adamw", 1])
    error = changes.std() * np.sqrt(1 / 6 + overlap)
    (row,) = tables.factor_effects(runs).itertuples()
    expected = stats.t.interval(0.95, 5, changes.mean(), error)
    assert (row.change_low, row.change_high) == pytest.approx(expected)
    assert row.p_value == pytest.approx(2 * stats.t.sf(abs(changes.mean()) / error, 5))
    assert row.after_error_removed == pytest.approx(0.08 / 0.25, abs=0.05)


@pytest.mark.parametrize(
    ("first", "second", "more", "gain", "ranking"),
    [
        (PAYS, COSTS, {}, "yes", "yes"),
        (PAYS, {1: 0.7, 2: 0.9}, {}, "yes", "no"),
        (PAYS, {1: 0.6, 2: 0.7}, {}, "no", "no"),
        (PAYS | {4: 0.75, 8: 0.72}, PAYS | {4: 0.72, 8: 0.75}, {}, "no", "yes"),
        (LEVEL, LEVEL, {"sd": 0.05}, "undecided", "undecided"),
        (PAYS, COSTS, {"seeds": 2}, "undecided", "undecided"),
        (PAYS, PAYS, {"seeds": 2, "sd": 0}, "undecided", "undecided"),
        ({1: 0.99, 2: 0.995}, {1: 0.99, 2: 0.995}, {}, "undecided", "no"),  # little error is left
    ],
)
def test_three_outcomes(first, second, more, gain, ranking):
    (row,) = tables.factor_effects(two_optimisers(first, second, **more)).itertuples()
    assert (row.gain_depends, row.ranking_depends) == (gain, ranking)


def test_opposite_effects_that_cancel_are_not_called_no_effect():
    cells = zip((PAYS, COSTS, COSTS, PAYS), product("ab", (10, 40)), strict=True)
    runs = study(*[(means, {"optimizer": o, "max_epochs": e}) for means, (o, e) in cells])
    outcomes = tables.factor_effects(runs)[["gain_depends", "ranking_depends"]]
    assert set(outcomes.to_numpy().ravel()) == {"undecided"}


def test_only_the_depths_budgets_and_seeds_of_both_levels_count():
    runs = two_optimisers(PAYS | {4: 0.9}, PAYS, budgets=(1, 2))
    runs.loc[(runs["budget"] == 2) & (runs["hidden_layers"] == 2), "test_score"] = 0.1
    runs = runs.query("optimizer == 'adamw' or (budget == 1 and seed > 1)")
    row = tables.factor_effects(runs).iloc[0]
    assert row[["factor", "deeper", "seeds", "gain_depends"]].tolist() == ["optimizer", 2, 4, "no"]
    assert tables.factor_effects(two_optimisers({1: 0.7}, PAYS)).empty


def simulated_claims(effect, studies):
    """Count the studies that claim each dependence, of the optimiser and of the length."""
    found = []
    for rng in range(studies):
        # Both factors move every depth alike, and the three depths are as good as each other.
        variants = [
            (
                {h: 0.6 + 0.1 * o + 0.001 * e + effect * (o - 0.5) * (h > 1) for h in (1, 2, 4)},
                {"optimizer": "ab"[o], "max_epochs": e},
            )
            for o, e in product((0, 1), (10, 40))
        ]
        table = tables.factor_effects(study(*variants, rng=rng, sd=0.01, seeds=8))
        found.append(table.set_index("factor")[["gain_depends", "ranking_depends"]] == "yes")
    return pd.concat(found, keys=range(studies))


@pytest.mark.slow
def test_no_dependence_is_seldom_called_one():
    wrong = simulated_claims(0, 80).groupby(level=0).any().sum()
    assert (wrong <= stats.binom.ppf(0.95, 80, 0.05)).all()


def test_a_real_dependence_is_found_and_laid_on_its_own_factor():
    found = simulated_claims(0.05, 10).groupby("factor").sum()
    assert (found.loc["optimizer"] >= 9).all()
    assert (found.loc["max_epochs"] <= 1).all()


def test_a_swap_is_seldom_claimed_where_it_is_nearest_to_true():
    """One depth is far ahead at one level, and exactly level at the other."""
    scores = np.random.default_rng(0).normal(0, 1, (1000, 2, 5, 2))
    scores[:, 0, :, 0] += 100
    p = [inference.p_of_swap(*map(inference.paired_differences, each))[0] for each in scores]
    assert 0.01 < np.mean(np.less(p, 0.05)) < 0.05


def test_the_share_of_the_error_has_fiellers_interval():
    runs = simulated_runs({1: 0.8, 2: 0.9}, 5, sd=0.02)
    (row,) = tables.depth_gains(runs).itertuples()
    test = runs.pivot(index="seed", columns="hidden_layers", values="test_score")
    gains, errors = test[2] - test[1], 1 - test[1]
    assert row.error_removed == pytest.approx(gains.mean() / errors.mean())
    for end in (row.error_removed_low, row.error_removed_high):
        assert stats.ttest_1samp(gains - end * errors, 0).pvalue == pytest.approx(0.05)
    (wider,) = tables.depth_gains(runs.assign(split_overlap=0.25)).itertuples()
    assert wider.error_removed_low < row.error_removed_low < row.error_removed


def test_there_is_no_share_of_no_error():
    runs = two_optimisers({1: 1.0, 2: 1.0}, {1: 1.0, 2: 1.0}, sd=0)
    assert tables.depth_gains(runs)["error_removed"].isna().all()
    assert "nan" not in paragraph(runs)
    figures.factor_effects(runs).draw_without_rendering()


@pytest.mark.parametrize(("params", "gain"), [(100, 0.05), (200, -0.15)])
def test_a_deeper_network_gets_only_the_arithmetic_that_the_shallowest_spent(params, gain):
    runs = simulated_runs({1: 0.7, 2: 0.9}, 4, sd=0).assign(train_rows=1600)
    deep = runs["hidden_layers"] == 2
    runs = runs.assign(epochs=np.where(deep, 40, 20), params=np.where(deep, params, 100))
    points = [(1, 10, 0.7), (1, 20, 0.65), (2, 10, 0.55), (2, 20, 0.75), (2, 40, 0.9)]
    curves = runs[["task", "settings", "budget", "hidden_layers", "seed"]].merge(
        pd.DataFrame(points, columns=["hidden_layers", "epoch", "val_score"])
    )
    (row,) = tables.gains_at_equal_flops(runs, curves).itertuples()
    assert (row.gain, row.flops) == pytest.approx((gain, 6 * 100 * 1000 * 20))
    assert tables.gains_at_equal_flops(runs.assign(status="diverged"), curves).empty


def test_the_paragraph_and_the_figure_name_the_factor_and_its_task():
    tasks = {"steady": PAYS, "turning": COSTS}
    runs = pd.concat(
        two_optimisers(PAYS, second, task=task, budgets=(1, 2)) for task, second in tasks.items()
    )
    depends, does_not, *_ = paragraph(runs).split(". ")
    assert all(word in depends for word in ("optimiser", "turning"))
    assert not any(word in depends for word in ("the budget", "steady"))
    assert "budget" in does_not
    shares, changes = figures.factor_effects(runs).axes
    after = next(line for line in shares.lines if line.get_label() == "second level")
    assert list(after.get_xdata()) == pytest.approx([1 / 3, -1 / 3, 1 / 3, 0], abs=0.02)
    assert list(changes.lines[0].get_xdata()) == pytest.approx([-0.2], abs=0.005)


def test_one_table_keeps_its_scores_and_boostings_in_the_paragraph():
    runs = two_optimisers(PAYS, {1: 0.75, 2: 0.8}, sd=0)
    gains = tables.depth_gains(runs).assign(boosting_test_score=0.85)
    text = across_factors(tables.factor_effects(runs), gains, gains)
    assert all(part in text for part in ("0.700 to 0.750", "0.850", "+0.100", "33%"))


def test_a_gain_that_goes_with_longer_training_is_speed_and_one_that_stays_may_be_capacity():
    longer = {"stays": {1: 0.8, 2: 0.9}, "goes": {1: 0.9, 2: 0.9}}
    runs = pd.concat(
        study((means, {"max_epochs": 400}), (PAYS, {"max_epochs": 100}), task=task)
        for task, means in longer.items()
    )
    sentences = paragraph(runs).split(". ")
    for word, task, other in (("speed", "goes", "stays"), ("capacity", "stays", "goes")):
        (sentence,) = (each for each in sentences if word in each)
        assert task in sentence
        assert other not in sentence
