import json

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from sklearn.metrics import roc_auc_score

import depthsep as library
from analysis.report import findings
from depthsep.fitting import fit_table, recommend
from study.execution.options import Options
from study.tabular.options import TableOptions
from tests.helpers import depthsep, simulated_runs
from tests.tabular.tables import csv, homes, predict


def test_fit_saves_the_checkpoint_that_it_reports(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.normal(size=300), "b": rng.choice(["=p", "q"], 300)})
    rows.assign(y=1000 + 50 * rows["a"].abs() * (rows["b"] == "q")).to_csv(
        tmp_path / "my data.csv", index=False
    )
    arguments = (
        "fit",
        "./my data.csv",
        "--target",
        "Y",
        "--out",
        "./out",
        "--quick",
        "--max-params",
    )
    assert "smallest network has 6" in depthsep(*arguments, 5, cwd=tmp_path, status=2)[1]
    out, err = depthsep(*arguments, 80, cwd=tmp_path)
    folder = tmp_path / "out"
    model, grid = (
        json.loads((folder / "model.json").read_text()),
        pd.read_parquet(folder / "grid.parquet"),
    )
    assert err == ""
    assert grid["params"].max() <= 80
    assert grid.set_index("key").loc[model["key"], "test_score"] == model["test_score"] > 0.9
    assert f"test R² {model['test_score']:.3f}" in out
    assert model["baseline_score"] < 0.7
    depthsep("predict", "out", "out/held_out.csv", "--out", "p.csv", cwd=tmp_path)
    truth, guess = (
        pd.read_csv(folder / "held_out.csv")["y"],
        pd.read_csv(tmp_path / "p.csv")["prediction"],
    )
    assert 1 - ((truth - guess) ** 2).mean() / truth.var(ddof=0) == pytest.approx(
        model["test_score"], abs=1e-5
    )


def test_the_recommendation_ignores_test_scores_and_names_the_smallest_as_good():
    runs = simulated_runs({1: 0.8, 2: 0.9}, seeds=2, budgets=(100, 400, 1600), sd=0)
    runs["val_score"] += runs["budget"].map({100: -0.05, 400: 0, 1600: 0.005}) + runs["seed"] / 1000
    choice = recommend(
        runs.assign(test_score=1 - runs["val_score"], val_loss=0, weight_decay=0, key="")
    )
    assert (choice["hidden_layers"], choice["params"], choice["seed"]) == (2, 1600, 1)
    assert choice["smallest_as_good"]["params"] == 400
    for linear, said in ((0.9, True), (0.05, False)):
        text = " ".join(
            findings.recommendation(
                choice | {"baseline_score": linear, "baseline_val_score": linear}
            )
        )
        assert ("linear model is as good" in text) == ("worse than the linear" in text) == said


def test_the_limit_counts_lookups_and_the_report_tells_what_accuracy_hides(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"shop": rng.integers(0, 60, 500), "x": rng.normal(size=500).round(3)})
    rows["y"] = np.where(rows["x"] + rng.normal(size=500) > 2.3, "<b>ill", "well")
    (tmp_path / "t.csv").write_text(csv(rows, index=True))
    options, folder = TableOptions(target="y", categorical="shop"), tmp_path / "out"
    fit_table(tmp_path / "t.csv", options, "90", True, folder, Options(executor="process"), "cpu")
    model, data = (json.loads((folder / f"{name}.json").read_text()) for name in ("model", "data"))
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    looked_up = np.size(model["preprocessing"]["lookups"]["shop"]["values"])
    assert looked_up == model["encoding_params"] == 45
    assert looked_up + sum(w.size for w in weights.values()) == model["params"] <= 90

    ill = pd.read_csv(folder / "held_out.csv")["y"] == "<b>ill"
    found = predict(tmp_path, folder, (folder / "held_out.csv").read_text())
    assert model["majority_rate"] == pytest.approx(1 - ill.mean())
    assert model["auc"] == pytest.approx(roc_auc_score(ill, found["probability_<b>ill"]))
    assert model["recall"]["<b>ill"] == (found["prediction"][ill] == "<b>ill").mean()
    report = (folder / "report.html").read_text("utf-8")
    assert len(data["warnings"]) == 2
    for said in ("holds row numbers", "rare classes: &lt;b&gt;ill", f"AUC is {model['auc']:.3f}"):
        assert said in report


def test_a_config_takes_the_splits_and_finds_the_test_file_beside_it(tmp_path):
    (tmp_path / "t.csv").write_text(csv(homes(200).assign(owner=np.arange(200) // 5)))
    (tmp_path / "later.csv").write_text(csv(homes(40, seed=1)))
    task = {"name": "t.csv", "target": "price", "group": "owner", "test": "later.csv"}
    grid = {"tasks": task, "hidden_layers": 1, "budgets": 200, "seeds": 0}
    (tmp_path / "c.yaml").write_text(json.dumps({"grid": grid}))
    run = library.run(tmp_path / "c.yaml", tmp_path / "out", executor="process", report=False).runs
    assert run["val_samples"].item() == 50
    assert run["test_score"].item() > 0.9
