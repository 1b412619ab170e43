"""Weights, a budget of bytes, every row, thresholds and importance in `fit`."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import depthsep
from benchmarks import devices
from depthsep.fitting import fit as fitting
from depthsep.fitting.byte_budget import most_parameters
from depthsep.fitting.folds import FoldOptions, make_folds
from depthsep.fitting.int8.footprint import FLASH_MARGIN, flash_bytes
from depthsep.fitting.recipes import FULL, QUICK
from depthsep.fitting.report.findings import recommendation
from depthsep.fitting.search import fold_task, shapes
from tests.helpers import depthsep as command
from tests.trainables.tabular.tables import csv, from_frame, homes
from trainables.models.base import Shape
from trainables.models.mlp import Mlp

pytestmark = pytest.mark.usefixtures("unrendered", "few_teachers")


@pytest.fixture(autouse=True)
def least_search(monkeypatch):
    least = replace(QUICK, depths=(1,), divisors=(1, 2), cross_validated_rows=0, share_of_rows=0.1)
    monkeypatch.setattr(fitting, "QUICK", least)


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


@pytest.mark.parametrize("bad", [-1, np.nan, "heavy"])
def test_a_bad_weight_is_named(bad):
    rows = homes().assign(w=[1, 2, bad, *[1] * 147]).astype({"w": "str"})
    with pytest.raises(depthsep.InputError, match=r"weight: line .* as its 'w'"):
        from_frame(rows, weight="w")


def test_a_class_that_has_little_of_the_weight_is_still_told_apart(tmp_path):
    rows, fresh = rare_alarms(3000), rare_alarms(5000)
    rows = rows[(rows["y"] == "alarm") | (rows.index % 8 == 0)]
    rows = rows.assign(w=np.where(rows["y"] == "alarm", 1, 300))
    model, _ = fit(rows, tmp_path, weight="w", metric="auc")
    found = metrics.roc_auc_score(fresh["y"] == "alarm", model.predict_proba(fresh)["alarm"])
    assert found > metrics.roc_auc_score(fresh["y"] == "alarm", fresh["signal"]) - 0.02


def test_rows_without_weight_are_left_out_and_a_test_file_has_its_own_weights(tmp_path):
    rows = homes().assign(w=np.arange(150) % 3)
    (tmp_path / "test.csv").write_text(csv(homes(30, seed=1).assign(w=np.arange(30) / 10)))
    table = from_frame(rows, weight="w", test=str(tmp_path / "test.csv"))
    assert len(table.rows.train) + len(table.rows.val) == 100
    assert table.rows.weights(table.rows.test) == pytest.approx(np.arange(1, 30) / 10)
    assert "Left out 50 rows whose weight is 0." in table.summary["warnings"]
    assert len(make_folds(table, FoldOptions(100, 0, all_rows=True)).all_rows.data.train.x) == 129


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
    curve = pd.read_csv(tmp_path / "tables/thresholds.csv")
    assert curve["recall"].is_monotonic_decreasing

    said, _ = command("pick", tmp_path, "--threshold", 0.05)
    picked, facts = depthsep.load_model(tmp_path), json.loads((tmp_path / "model.json").read_text())
    flagged = picked.predict(held) == "alarm"
    assert flagged.equals(model.predict_proba(held)["alarm"] > 0.05)
    assert facts["test_score"] == pytest.approx(metrics.f1_score(held["y"] == "alarm", flagged))
    assert np.array(facts["errors"]["confusion"])[:, 0].sum() == flagged.sum()
    assert "Class alarm is predicted from a probability of 0.05, as you picked." in said

    assert "between 0 and 1" in command("pick", tmp_path, "--threshold", 5, status=2)[1]
    assert "as you picked" not in command("pick", tmp_path, "--max-params", 100)[0]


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


@pytest.mark.parametrize("max_bytes", [700, 1000, 2000, 8000, 100_000])
def test_no_shape_of_a_search_can_exceed_a_budget_of_bytes(max_bytes):
    fold = make_folds(from_frame(homes()), FoldOptions(max_bytes, 0)).refit
    limit = most_parameters(fold.encoder, FULL.depths, max_bytes)
    sizes = []
    for shape in shapes(fold_task("t", fold.data, []), limit, 0, FULL):
        place = Shape(fold.encoder.inputs, 1, shape.hidden_layers)
        width = Mlp().width_for(shape.budget, place, "at_most")
        sizes.append(flash_bytes(fold.encoder, shape.hidden_layers, width) + FLASH_MARGIN)
    assert 0.85 * max_bytes < max(sizes) <= max_bytes


def test_a_budget_of_bytes_holds_for_a_real_compiler(tmp_path):
    with pytest.raises(depthsep.InputError, match="--max-bytes: 300 is too small"):
        fit(homes(), tmp_path, "price", max_bytes=300, max_params=None)
    model, facts = fit(homes(), tmp_path, "price", max_bytes="1K", max_params=None)
    assert facts["int8_bytes"] <= 1000 - FLASH_MARGIN
    if devices.missing_tools():
        pytest.skip("there is no cross-compiler")
    depthsep.export(model, "c", tmp_path / "device/net.h", precision="int8")
    assert devices.build_int8_for_arm(tmp_path / "device", has_classes=False) <= 1000


def test_the_report_remarks_on_a_test_score_far_below_validation(tmp_path):
    _, facts = fit(homes(), tmp_path, "price")
    assert "far worse" not in " ".join(recommendation(facts))
    drifted = facts | {"test_score": 0.5, "test_interval": [0.3, 0.6]}
    assert "far worse than validation's 0.9" in " ".join(recommendation(drifted))


def test_an_estimator_keeps_groups_whole_and_heeds_weights(monkeypatch):
    seen = []
    monkeypatch.setattr(fitting, "make_folds", lambda *a: seen.append(a[0].rows) or make_folds(*a))
    rows = homes()
    groups, weights = np.arange(150) // 10, np.linspace(0.5, 1.5, 150)
    depthsep.BudgetRegressor(60, quick=True).fit(rows[["area"]], rows["price"], weights, groups)
    (used,) = seen
    assert not set(used.train["group"]) & set(used.val["group"])
    assert used.weights(pd.concat([used.train, used.val])).sum() == pytest.approx(weights.sum())


def test_an_extreme_target_among_the_test_rows_does_not_reach_training_on_all_rows():
    rows = homes()
    table = from_frame(rows)
    test = table.rows.test.copy()
    test.loc[test.index[0], "price"] = 1e6 * rows["price"].max()
    table = replace(table, rows=replace(table.rows, test=test))
    fold = make_folds(table, FoldOptions(100, 0, all_rows=True)).all_rows
    assert fold.encoder.target_scale == pytest.approx(rows["price"].std(), rel=0.2)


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


@pytest.mark.parametrize("blank", [np.nan, None, ""])
def test_an_estimator_refuses_a_row_without_a_group(blank):
    rows, groups = homes(), np.array([*range(149), blank], object)
    with pytest.raises(depthsep.InputError, match="groups: row 149"):
        depthsep.BudgetRegressor(60, quick=True).fit(rows[["area"]], rows["price"], groups=groups)


def test_a_heavy_rare_class_is_still_the_one_that_a_threshold_is_for(tmp_path):
    rows = rare_alarms(300)
    fit(rows.assign(w=np.where(rows["y"] == "alarm", 30.5, 1)), tmp_path, weight="w")
    assert "Class alarm is predicted from" in command("pick", tmp_path, "--threshold", 0.1)[0]


def test_counts_as_weights_put_no_row_on_both_sides(monkeypatch):
    seen = []
    monkeypatch.setattr(fitting, "make_folds", lambda *a: seen.append(a[0].rows) or make_folds(*a))
    rng = np.random.default_rng(0)
    x, y = rng.integers(4, size=(150, 4)), rng.normal(size=150)
    depthsep.BudgetRegressor(60, quick=True).fit(x, y, rng.integers(1, 6, 150))
    assert not set(seen[0].train["target"]) & set(seen[0].val["target"])


def test_learned_encodings_leave_room_within_a_small_budget_of_bytes(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1500, 10))).add_prefix("x")
    rows["shop"] = [f"shop {n}" for n in rng.integers(200, size=1500)]
    rows["y"] = pd.qcut(rows["x0"], 5, list("abcde")).astype("str")
    model, facts = fit(rows, tmp_path, max_bytes=1500, max_params=None)
    assert model.encoder.lookups and facts["int8_bytes"] <= 1500 - FLASH_MARGIN
