"""Weights, a budget of bytes, every row, thresholds and importance in `fit`."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import depthsep
from benchmarks import devices
from depthsep.fitting import fit as fitting
from depthsep.fitting.folds import make_folds
from depthsep.fitting.int8.footprint import FLASH_MARGIN
from tests.helpers import depthsep as command
from tests.trainables.tabular.tables import homes

pytestmark = pytest.mark.usefixtures("least_search", "no_boosting", "no_report", "unrendered")


def fit(rows, folder, target="y", **options):
    options = {"max_params": 100, "quick": True, "executor": "process"} | options
    model = depthsep.fit(rows, target, folder, **options)
    return model, json.loads((folder / "model.json").read_text())


def rare_alarms(count=800):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(count, 2)), columns=["signal", "noise"])
    is_alarm = rng.random(count) < 1 / (1 + np.exp(3 - 2 * rows["signal"]))
    return rows.assign(y=np.where(is_alarm, "alarm", "fine"))


def test_weights_steer_the_network_and_its_score_and_are_no_input(tmp_path):
    rng = np.random.default_rng(0)
    x, heavy = rng.normal(size=400), rng.random(400) < 0.5
    rows = pd.DataFrame({"x": x, "w": np.where(heavy, 4.5, 0.5), "y": 3 * x + heavy})
    model, facts = fit(rows, tmp_path, weight="w")
    assert model.encoder.features == ["x"]
    assert (model.predict(rows) - 3 * x).mean() == pytest.approx(0.9, abs=0.1)
    held = pd.read_csv(tmp_path / "held_out.csv")
    expected = metrics.r2_score(held["y"], model.predict(held), sample_weight=held["w"])
    assert facts["test_score"] == pytest.approx(expected)


def test_a_class_that_has_little_of_the_weight_is_still_told_apart(tmp_path):
    rows, fresh = rare_alarms(3000), rare_alarms(5000)
    rows = rows[(rows["y"] == "alarm") | (rows.index % 8 == 0)]
    rows = rows.assign(w=np.where(rows["y"] == "alarm", 1, 300))
    model, _ = fit(rows, tmp_path, weight="w", metric="auc")
    found = metrics.roc_auc_score(fresh["y"] == "alarm", model.predict_proba(fresh)["alarm"])
    assert found > metrics.roc_auc_score(fresh["y"] == "alarm", fresh["signal"]) - 0.02


def test_balanced_classes_raise_the_rare_ones_probability(tmp_path):
    rows = rare_alarms()
    model, facts = fit(rows, tmp_path, class_weight="balanced")
    assert (rows["y"] == "alarm").mean() < 0.15 < 0.25 < model.predict_proba(rows)["alarm"].mean()
    assert (facts["metric"], facts["thresholds"]) == ("balanced_accuracy", None)
    assert facts["majority_rate"] > 0.85
    with pytest.raises(depthsep.InputError, match="is for classes"):
        fit(homes(), tmp_path / "other", "price", class_weight="balanced")


def test_a_picked_threshold_decides_and_is_scored(tmp_path):
    model, facts = fit(rare_alarms(), tmp_path, metric="f1")
    held = pd.read_csv(tmp_path / "held_out.csv")
    assert facts["test_score"] == metrics.f1_score(
        held["y"], model.predict(held), pos_label="alarm"
    )
    assert list(facts["importance"]) == ["signal", "noise"]
    assert facts["importance"]["signal"] > 0.1 > abs(facts["importance"]["noise"])

    said, _ = command("pick", tmp_path, "--threshold", 0.05)
    picked, facts = depthsep.load_model(tmp_path), json.loads((tmp_path / "model.json").read_text())
    flagged = picked.predict(held) == "alarm"
    assert flagged.equals(model.predict_proba(held)["alarm"] > 0.05)
    assert facts["test_score"] == pytest.approx(metrics.f1_score(held["y"] == "alarm", flagged))
    assert np.array(facts["errors"]["confusion"])[:, 0].sum() == flagged.sum()
    assert (facts["picked_threshold"], facts["positive_class"]) == (0.05, 0)
    assert "0.05" in said
    assert pd.read_csv(tmp_path / "tables/thresholds.csv")["recall"].is_monotonic_decreasing

    assert "between 0 and 1" in command("pick", tmp_path, "--threshold", 5, status=2)[1]
    command("pick", tmp_path, "--max-params", 100)
    assert depthsep.load_model(tmp_path).thresholds == model.thresholds


def test_all_rows_trains_the_saved_network_on_the_test_rows_and_keeps_its_score(tmp_path):
    (_, plain), (_, facts) = (
        fit(homes(), tmp_path / str(flag), "price", all_rows=flag) for flag in (False, True)
    )
    assert (facts["scored_key"], facts["test_score"]) == (plain["key"], plain["test_score"])
    assert facts["importance"] == plain["importance"]
    results = depthsep.load(tmp_path / "True")
    assert len(depthsep.data(results, facts["key"]).train) == 150
    as_int8 = "--format", "c", "--precision", "int8", "--out", tmp_path / "net.h"
    assert "trained too" in command("export", tmp_path / "True", *as_int8)[0]
    assert "every row" in command("pick", tmp_path / "True", "--max-params", 60)[0]
    assert depthsep.load_model(tmp_path / "True").params <= 60


def test_a_budget_of_bytes_holds_for_a_real_compiler(tmp_path):
    with pytest.raises(depthsep.InputError, match="--max-bytes: 300 is too small"):
        fit(homes(), tmp_path, "price", max_bytes=300, max_params=None)
    model, facts = fit(homes(), tmp_path, "price", max_bytes="1K", max_params=None)
    assert facts["int8_bytes"] <= 1000 - FLASH_MARGIN
    if devices.missing_tools():
        pytest.skip("there is no cross-compiler")
    depthsep.export(model, "c", tmp_path / "device/net.h", precision="int8")
    assert devices.build_int8_for_arm(tmp_path / "device", has_classes=False) <= 1000


def test_a_network_that_got_worse_on_all_rows_is_not_saved(tmp_path, monkeypatch):
    def with_wrong_targets(table, options):
        folds = make_folds(table, options)
        folds.all_rows.data.train.y[:] *= -1
        return folds

    monkeypatch.setattr(fitting, "make_folds", with_wrong_targets)
    fit(homes(), tmp_path, "price", all_rows=True)
    held = pd.read_csv(tmp_path / "held_out.csv")
    for limit in (100, 60):
        command("pick", tmp_path, "--max-params", limit)
        stated = json.loads((tmp_path / "model.json").read_text())["test_score"]
        predicted = depthsep.load_model(tmp_path).predict(held)
        assert metrics.r2_score(held["price"], predicted) == pytest.approx(stated, abs=1e-5)


def test_a_limit_that_no_memory_holds_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(depthsep.InputError, match="GB of memory"):
        fit(homes(), tmp_path, "price", max_params="1e12")
    assert not (tmp_path / "manifest.json").exists()


def test_a_heavy_rare_class_is_still_the_one_that_a_threshold_is_for(tmp_path):
    rows = rare_alarms(300)
    fit(rows.assign(w=np.where(rows["y"] == "alarm", 30.5, 1)), tmp_path, weight="w")
    command("pick", tmp_path, "--threshold", 0.1)
    assert depthsep.load_model(tmp_path).thresholds == [0.1, 0.9]  # alarm, and then fine


def test_learned_encodings_leave_room_within_a_small_budget_of_bytes(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1500, 10))).add_prefix("x")
    rows["shop"] = [f"shop {n}" for n in rng.integers(200, size=1500)]
    rows["y"] = pd.qcut(rows["x0"], 5, list("abcde")).astype("str")
    model, facts = fit(rows, tmp_path, max_bytes=1500, max_params=None)
    assert model.encoder.lookups and facts["int8_bytes"] <= 1500 - FLASH_MARGIN
