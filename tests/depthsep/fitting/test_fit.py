import json
import shutil

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor

import depthsep as library
from analysis.store.migration import upgraded_record
from analysis.store.writing import Store
from depthsep.fitting.folds import FoldOptions, make_folds
from depthsep.fitting.picking import pick
from depthsep.fitting.report.findings import recommendation
from depthsep.fitting.training.spec import FitSpec
from tests.helpers import ROOT, depthsep
from tests.trainables.tabular.tables import csv, from_frame, homes

pytestmark = pytest.mark.slow


def model_of(folder):
    return json.loads((folder / "model.json").read_text())


def held_out_r2(folder):
    rows = pd.read_csv(folder / "held_out.csv")
    return metrics.r2_score(rows["y"], library.load_model(folder).predict(rows))


def bent_rows():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.normal(size=150), "b": rng.choice(["=p", "q"], 150)})
    return rows.assign(y=1000 + 50 * rows["a"].abs() * (rows["b"] == "q") + rng.normal(0, 4, 150))


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """The folder, and what the command printed."""
    home = tmp_path_factory.mktemp("fit")
    bent_rows().to_csv(home / "my data.csv", index=False)
    arguments = ("fit", "./my data.csv", "--target", "Y", "--out", "my out", "--quick")
    out, err = depthsep(*arguments, "--max-params", 400, cwd=home)
    assert err == ""
    return home / "my out", out


def test_fit_saves_the_network_that_it_reports(fitted):
    (folder, out), model = fitted, model_of(fitted[0])
    grid = pd.read_parquet(folder / "grid.parquet")
    assert grid["params"].max() <= 400
    assert set(grid["fold"].dropna()) == {0, 1, 2, 3}
    assert grid.set_index("key").loc[model["key"], "test_score"] == pytest.approx(
        model["test_score"]
    )
    assert held_out_r2(folder) == pytest.approx(model["test_score"], abs=1e-9)
    low, high = model["test_interval"]
    assert model["baseline_score"] < 0.8 < low < model["test_score"] < high < 1
    assert model["bytes"] == 4 * model["params"]
    assert model["smallest_as_good"]["key"] == model["key"]
    for said in (
        f"test R² {model['test_score']:.3f}",
        f"has {model['boosting_score']:.3f}",
        "RMSE",
    ):
        assert said in out


def test_boosting_learns_from_the_same_rows_as_the_saved_network(fitted):
    data = make_folds(from_frame(bent_rows(), "y"), FoldOptions(400, 0)).refit.data
    rival = HistGradientBoostingRegressor().fit(data.train.x, data.train.y)
    assert len(data.train) == 120
    assert model_of(fitted[0])["boosting_score"] == pytest.approx(
        rival.score(data.test.x, data.test.y), abs=1e-5
    )


def test_the_report_is_its_own_page(fitted):
    folder = fitted[0]
    assert {path.stem for path in folder.glob("figures/*")} == {
        "importance",
        "residuals",
        "score_by_size",
    }
    assert {path.stem for path in folder.glob("tables/*")} <= {
        "recommendation",
        "candidates",
        "errors",
        "importance",
    }
    page = (folder / "report.md").read_text("utf-8")
    assert "depthsep export 'my out' --format c" in page
    assert "never" not in page


def test_a_run_of_fit_can_be_trained_again_from_the_folder(fitted, tmp_path):
    folder = shutil.copytree(fitted[0], tmp_path / "copy")
    results, key = library.load(folder), model_of(folder)["key"]
    record = json.loads((folder / f"runs/{key}.json").read_text())
    Store(folder).put(key, record["spec"], record["result"], weights=None)
    again = library.network(results, key).state_dict()
    for name, values in safetensors.numpy.load_file(folder / "model.safetensors").items():
        np.testing.assert_array_equal(again[name], values)


def test_a_run_as_release_1_2_stored_it_is_read(fitted):
    key = model_of(fitted[0])["key"]
    record = json.loads((fitted[0] / f"runs/{key}.json").read_text())
    record["spec"]["distillation"]["selective"] = True
    spec = upgraded_record(record | {"format_version": 3})["spec"]
    assert FitSpec.model_validate(spec).key == key


@pytest.mark.usefixtures("unrendered")
def test_another_size_is_picked_without_training(fitted, tmp_path):
    folder = shutil.copytree(fitted[0], tmp_path / "copy")
    runs = {path: path.stat().st_mtime_ns for path in folder.glob("runs/*")}
    out, _ = depthsep("pick", folder, "--max-params", "1K", "--hidden-layers", 4)
    model = model_of(folder)
    assert (model["hidden_layers"], model["budget"]) == (4, 400)
    assert "4 hidden layers" in out
    assert held_out_r2(folder) == pytest.approx(model["test_score"], abs=1e-9)
    pick(folder, 399 // 2, None)
    assert model_of(folder)["params"] <= 50
    assert runs == {path: path.stat().st_mtime_ns for path in folder.glob("runs/*")}
    for limit, layers, message in ((10, None, "smallest such network"), (400, 3, "Use 1, 2 or 4")):
        with pytest.raises(library.InputError, match=message):
            pick(folder, limit, layers)
    with pytest.raises(library.FolderError, match="nothing to pick"):
        pick(ROOT / "tests/fixtures/model_v1", 400, None)


@pytest.mark.usefixtures("no_boosting", "no_report")
def test_another_metric_reuses_every_run(fitted, tmp_path):
    folder = shutil.copytree(fitted[0], tmp_path / "copy")
    runs = set(folder.glob("runs/*"))
    library.fit(
        fitted[0].parent / "my data.csv", "Y", folder, max_params=400, quick=True, metric="MAE"
    )
    model, rows = model_of(folder), pd.read_csv(folder / "held_out.csv")
    found = metrics.mean_absolute_error(rows["y"], library.load_model(folder).predict(rows))
    assert (model["metric"], model["test_score"]) == ("mae", pytest.approx(found))
    assert model["constant_score"] > model["baseline_score"] > found
    assert set(folder.glob("runs/*")) == runs


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_params": 5}, "smallest network has 6"),
        ({"max_params": "lots"}, "--max-params"),
        ({"metric": "auc"}, "not for a quantity"),
        ({"grup": "b"}, "group"),
    ],
)
def test_a_wrong_request_is_refused_and_writes_nothing(tmp_path, arguments, message):
    with pytest.raises(library.InputError, match=message):
        library.fit(bent_rows(), "y", tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


def test_predictions_keep_the_index(fitted):
    rows = pd.DataFrame({"b": ["q", None], "a": [2, None], "other": 1}, index=["x", "y"])
    found = library.load_model(fitted[0]).predict(rows)
    assert found["x"] == pytest.approx(1100, abs=15)
    assert np.isfinite(found["y"])


def test_the_answer_remarks_on_a_test_score_far_below_validation(fitted):
    model = model_of(fitted[0])
    drifted = model | {"test_score": 0.5, "test_interval": [0.3, 0.6]}
    assert "far worse" not in " ".join(recommendation(model))
    assert "far worse" in " ".join(recommendation(drifted))


def test_the_answer_admits_a_better_baseline(fitted):
    model = model_of(fitted[0]) | {"test_score": 0.8, "mean_val_score": 0.8}

    def said(**changes):
        scores = {"boosting_score": 0.5, "baseline_score": 0.5, "baseline_val_score": 0.5}
        return " ".join(recommendation(model | scores | changes))

    assert "worse than" not in said(boosting_score=0.805)
    assert "worse than gradient boosting." in said(boosting_score=0.85)
    assert "may not need" in said(baseline_val_score=0.795)
    assert "may not need" not in said()


def test_the_report_of_a_format_1_model(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/results_v1", tmp_path / "fit")
    shutil.copytree(ROOT / "tests/fixtures/model_v1", folder, dirs_exist_ok=True)
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(
        json.dumps(manifest | {"config": {"fit": {"target": "level"}}})
    )
    model = model_of(folder) | {"key": library.load(folder).runs["key"][0]}
    (folder / "model.json").write_text(json.dumps(model))
    assert "test accuracy 0.967" in depthsep("report", folder)[0]


@pytest.mark.usefixtures("least_search", "unrendered")
def test_rare_classes_get_a_threshold_and_the_limit_counts_lookups(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"shop": rng.integers(0, 60, 700), "x": rng.normal(size=700).round(3)})
    rows["y"] = np.where(rows["x"] + rng.normal(size=700) > 2.1, "<b>ill", "well")
    (tmp_path / "t.csv").write_text(csv(rows, index=True))
    folder = tmp_path / "out"
    saved = library.fit(
        tmp_path / "t.csv", "y", folder, max_params=90, quick=True, categorical="shop"
    )
    model, data = model_of(folder), json.loads((folder / "data.json").read_text())
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    looked_up = np.size(model["preprocessing"]["lookups"]["shop"]["values"])
    assert looked_up == model["encoding_params"] == 45
    assert looked_up + sum(w.size for w in weights.values()) == model["params"] <= 90

    test = pd.read_csv(folder / "held_out.csv")
    ill, guess, chance = (
        test["y"] == "<b>ill",
        saved.predict(test),
        saved.predict_proba(test)["<b>ill"],
    )
    assert model["metric"] == "balanced_accuracy"
    assert model["test_score"] == pytest.approx(metrics.balanced_accuracy_score(test["y"], guess))
    assert ((guess == "<b>ill") == (chance > model["thresholds"][0])).all()
    assert model["majority_rate"] == pytest.approx(1 - ill.mean())
    assert model["auc"] == pytest.approx(metrics.roc_auc_score(ill, chance))
    assert model["recall"]["<b>ill"] == (guess[ill] == "<b>ill").mean() > 0.5
    report = (folder / "report.html").read_text("utf-8")
    assert len(data["warnings"]) == 2
    for said in ("holds row numbers", "rare classes: &lt;b&gt;ill", f"AUC {model['auc']:.3f}"):
        assert said in report


@pytest.mark.usefixtures("no_boosting", "no_report", "few_teachers")
def test_the_full_search_chooses_its_recipe_and_its_choice_ignores_the_test_rows(tmp_path):
    bent_rows()[:60].to_csv(tmp_path / "t.csv", index=False)
    test = bent_rows()[60:]
    choices = []
    for name, rows in (("true", test), ("upside down", test.assign(y=-test["y"]))):
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
        how = {"max_params": 100, "test": tmp_path / f"{name}.csv", "executor": "process"}
        library.fit(tmp_path / "t.csv", "y", tmp_path / name, **how)
        choices.append(model_of(tmp_path / name))
    assert choices[0]["weights_sha256"] == choices[1]["weights_sha256"]
    assert choices[0]["test_score"] > 0.8 > 0 > choices[1]["test_score"]
    trials = library.load(tmp_path / name).tuning
    recipes = trials.groupby("trial").agg({"val_loss": "mean", "synthetic_rows": "first"})
    assert recipes["synthetic_rows"].nunique() == 2
    is_distilled = recipes["synthetic_rows"][recipes["val_loss"].idxmin()] > 0
    assert (choices[1]["synthetic_rows"] > 0) == is_distilled


def test_a_config_takes_the_splits_and_finds_the_test_file_beside_it(tmp_path):
    (tmp_path / "t.csv").write_text(csv(homes(200).assign(owner=np.arange(200) // 5)))
    (tmp_path / "later.csv").write_text(csv(homes(40, seed=1)))
    task = {"name": "t.csv", "target": "price", "group": "owner", "test": "later.csv"}
    grid = {"tasks": task, "hidden_layers": 1, "budgets": 200, "seeds": 0}
    (tmp_path / "c.yaml").write_text(json.dumps({"grid": grid}))
    run = library.run(tmp_path / "c.yaml", tmp_path / "out", executor="process", report=False).runs
    assert run["val_samples"].item() == 50
    assert run["test_score"].item() > 0.9


@pytest.mark.usefixtures("no_boosting", "no_report", "few_teachers")
def test_a_small_difference_of_two_large_inputs_is_learned(tmp_path):
    rng = np.random.default_rng(0)
    tare, load = rng.uniform(10_000, 30_000, 300), rng.uniform(0, 400, 300)
    rows = pd.DataFrame({"gross": tare + load, "tare": tare, "y": 2 * load + rng.normal(0, 2, 300)})
    library.fit(rows, "y", tmp_path, max_params=300, quick=True, executor="process")
    assert model_of(tmp_path)["test_score"] > 0.97
