import json

import numpy as np
import pandas as pd
import pytest

from analysis.report import findings
from depthsep.fitting import recommend
from tests.helpers import depthsep, simulated_runs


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
