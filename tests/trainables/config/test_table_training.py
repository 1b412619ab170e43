"""A table's default training, and what becomes of it when a config names some settings."""

import math

import pandas as pd
import pytest

import depthsep
from study.config.files import parse_config
from study.planning.plan import make_plan
from tests.study.planning.test_tuning import answered, bowl
from tests.trainables.tabular.tables import csv, homes


@pytest.fixture
def task(tmp_path):
    (tmp_path / "homes.csv").write_text(csv(homes(1000)))
    return {"name": str(tmp_path / "homes.csv"), "target": "price"}


def plan(task, tmp_path, **changes):
    grid = {"tasks": task, "hidden_layers": [1, 2], "budgets": 100, "seeds": [0, 1, 2]}
    return make_plan(parse_config({"grid": grid | changes}), tmp_path)


def trained(task, **training):
    config = {"task": task, "hidden_layers": 2, "budget": 300}
    return depthsep.train(config | training).row


@pytest.mark.parametrize("optimizer", [None, "adamw", "soap"])
def test_it_learns_down_to_the_noise_and_is_not_cut_short(task, optimizer):
    run = trained(task, optimizer=optimizer)
    assert pd.isna(run["cut_short"])
    assert run["test_score"] == pytest.approx(1 - 4**2 / homes(1000)["price"].var(), abs=0.001)


def test_it_stops_soon_where_there_is_nothing_to_learn(tmp_path):
    (tmp_path / "noise.csv").write_text(csv(homes(1000).assign(price=homes(1000, 1)["price"])))
    run = trained({"name": str(tmp_path / "noise.csv"), "target": "price"})
    assert run["epochs"] < run["max_epochs"] / 4


@pytest.mark.parametrize("optimizer", [None, "adamw"])
@pytest.mark.parametrize("epochs", [10, 700])
def test_the_epochs_that_are_asked_for_are_all_taken(task, optimizer, epochs):
    run = trained(task, optimizer=optimizer, max_epochs=epochs)
    assert run["epochs"] == epochs
    assert run["test_score"] > 0.9


def test_a_patience_that_is_given_counts_from_the_best_epoch(task):
    run = trained(task, patience=7)
    assert run["epochs"] == run["best_epoch"] + 7


def settings(task, tmp_path, **training):
    (search, *_) = plan(task, tmp_path, training=training).searches
    (job,) = next(search.begin())
    return job.spec.training


def test_the_defaults_follow_the_settings_that_are_given(task, tmp_path):
    def given(**training):
        return settings(task, tmp_path, **training)

    assert given(optimizer="muon") == given()
    assert (given(optimizer="adamw").lr, given(optimizer="sgd").lr) == (0.01, 0.001)
    assert (given(lr=0.5).lr, given(average=0).average) == (0.5, 0)
    steps = [given(batch_size=size).patience * 600 / size for size in (10, 100)]
    assert steps[0] == steps[1]
    for fixed in (given(flops=1e7), given(optimizer="lbfgs")):
        assert (fixed.schedule, fixed.average, fixed.patience) == ("cosine", 0, fixed.max_epochs)


def test_a_table_is_never_trained_again_for_longer(task, tmp_path):
    networks = [search for search in plan(task, tmp_path).searches if "grid" in search.description]
    assert sum(search.runs for search in networks) == 2 * 3


@pytest.mark.parametrize("best_rate", [0.002, 0.2])
def test_tuning_looks_to_both_sides_of_the_default(task, tmp_path, best_rate):
    tuned = plan(task, tmp_path, hidden_layers=1, tune={"compare": False, "extend": 0})
    rows = answered(tuned, lambda spec: bowl(best_rate)(spec) if spec.kind == "grid" else {})
    tried, scored = rows.query("table == 'tuning'"), rows.query("table == 'grid'")
    assert abs(math.log(scored["lr"].iloc[0] / best_rate)) < 0.1
    assert tried["weight_decay"].max() > tried["weight_decay"].iloc[0]
    assert set(scored["warmup"]) == {0}
