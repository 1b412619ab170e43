import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import figures, tables
from tests.helpers import simulated_runs


def variant(label, number, means, **more):
    runs = simulated_runs(means, budgets=(5000, 50_000), sd=0.002, **more)
    return runs.assign(variant=label, variant_number=number, as_published=True)


def test_a_variants_effect_and_the_claims_that_survive_it():
    runs = pd.concat(
        [variant("z", 0, {1: 0.85, 2: 0.92}), variant("a", 1, {1: 0.97, 2: 0.95}, rng=1)]
    )
    effects = tables.variant_effects(runs)
    assert set(effects["against"]) == {"z"}
    assert (effects["score_change_low"] < [0.12, 0.03]).all()
    assert (effects["score_change_high"] > [0.12, 0.03]).all()
    assert tables.decisions(runs).groupby("variant")["hidden_layers"].agg(set).to_dict() == {
        "a": {"1"},
        "z": {"2"},
    }
    claims = tables.claims(runs).query("claim == 'On regression, 2 hidden layers beat 1'")
    assert claims.set_index("variant")["verdict"].to_dict() == {"z": "holds", "a": "does not hold"}


def test_claims_refuse_one_task_under_two_labels():
    runs = variant("z", 0, {1: 0.85, 2: 0.92}).assign(task_name="smooth_regression")
    with pytest.raises(ValueError, match="tell them apart in the `variant` column"):
        tables.claims(pd.concat([runs.assign(task="laptop"), runs.assign(task="cluster")]))


def test_fresh_samples_replace_the_noisy_scores_only_where_a_whole_condition_has_them():
    runs = simulated_runs({1: 0.8, 2: 0.9}, budgets=(1, 2), sd=0)
    flipped = 1.7 - runs["val_score"]
    runs = runs.assign(fresh_val_score=flipped, fresh_test_score=flipped + 0.05, fresh_rows=9000)
    runs.loc[len(runs) - 1, ["fresh_val_score", "fresh_test_score"]] = np.nan
    assert tables.decisions(runs)["hidden_layers"].tolist() == ["1", "2"]
    assert tables.scores(runs)["test_score"].tolist() == pytest.approx([0.95, 0.85, 0.8, 0.9])


def test_a_smaller_budget_that_wins_and_a_tuned_value_on_its_edge():
    runs = simulated_runs({1: 0.9, 2: 0.9}, budgets=(5000, 50_000), sd=0.003).assign(on_edge=None)
    assert tables.cautions(runs).empty
    runs.loc[(runs["budget"] == 50_000) & (runs["hidden_layers"] == 1), "val_score"] -= 0.05
    runs.loc[(runs["budget"] == 5000) & (runs["hidden_layers"] == 2), "on_edge"] = "lr"
    assert tables.cautions(runs)[["budget", "hidden_layers", "caution"]].to_numpy().tolist() == [
        [50_000, 1, "beaten by a smaller budget"],
        [5000, 2, "tuned to the edge of a range"],
    ]


def power_law():
    """Loss = parameters^(−depth/4) × samples^(−1/3), with noise."""
    runs = simulated_runs({1: 0, 2: 0}, seeds=5, budgets=(100, 400, 1600))
    runs = runs.merge(pd.DataFrame({"train_rows": [50, 500, 5000]}), how="cross")
    loss = runs["params"] ** (-runs["hidden_layers"] / 4) * runs["train_rows"] ** (-1 / 3)
    score = 1 - loss * np.exp(np.random.default_rng(0).normal(0, 0.1, len(runs)))
    return runs.assign(
        test_score=score, variant=runs["train_rows"].astype(str), variant_family="default"
    )


def test_scaling_exponents_come_back_with_an_interval_over_seeds():
    runs = power_law()
    table = tables.scaling_laws(runs)
    truth = np.where(table["against"] == "samples", 1 / 3, table["hidden_layers"] / 4)
    assert len(table) == 12
    assert table["exponent"].to_numpy() == pytest.approx(truth, abs=0.1)
    seeds = runs.query("train_rows == 50 and hidden_layers == 1").groupby("seed")
    slopes = [stats.linregress(*np.log([s["params"], 1 - s["test_score"]])).slope for _, s in seeds]
    law = table.query("against == 'parameters' and held == 50").iloc[0]
    expected = stats.ttest_1samp(np.negative(slopes), 0).confidence_interval()
    assert [law["exponent_low"], law["exponent_high"]] == pytest.approx(expected)
    assert len(figures.scaling_laws(runs).axes) == 6
    assert tables.scaling_laws(runs.query("budget < 1600 and train_rows < 5000")).empty
