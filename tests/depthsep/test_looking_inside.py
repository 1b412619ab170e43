"""Other models and classes in a separation study, and looking inside its runs."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import log_loss
from torch import nn

import analysis
import depthsep
from analysis.report.writing import write_report
from tests.helpers import ROOT, TINY
from tests.trainables.tabular.tables import csv, homes

BLOCK = {"dims": 2, "samples": 40, "seeds": 0, "training": {"steps": 30, "width": 12}}
BLOCK["lambda_path"] = {"points": 3, "guided": 0}
OWN = {"name": f"{ROOT}/examples/my_models.py:gated", "dropout": 0.2}


def run(folder, *blocks, **sections):
    config = {"separation": [BLOCK | block for block in blocks]} | sections
    return depthsep.run(config, folder / "out", executor="process", report=False)


def answers(network, split):
    return network(torch.tensor(split.x)).detach().numpy()


@pytest.mark.parametrize(
    "block",
    [
        {"noise": 0.3},
        {"model": {"linear_layers": 2, "penalise_biases": False}},
        {"model": OWN},
        {"tasks": "sparse_parity", "dims": 4, "model": {"linear_layers": 1}},
    ],
    ids=["noise", "linear", "own", "classes"],
)
def test_a_runs_rows_and_network_give_its_stored_columns(tmp_path, block):
    results = run(tmp_path, block)
    warm = results.path.dropna(subset="warm_from").drop_duplicates("hidden_layers")
    assert len(warm) == 2
    for row in warm.to_dict("records"):
        network, rows = depthsep.network(results, row["key"]), depthsep.data(results, row["key"])
        for name, split in vars(rows).items():
            guess = answers(network, split)
            if row["metric"] == "accuracy":
                loss = log_loss(split.y, torch.tensor(guess).double().softmax(1).numpy())
                assert row[f"{name}_score"] == (guess.argmax(1) == split.y).mean()
            else:
                loss = np.square(guess[:, 0] - split.y).mean()
            assert row[f"{name}_loss"] == pytest.approx(loss, rel=1e-4)
        assert row["objective"] == pytest.approx(row["train_loss"] + row["lam"] * row["cost"])
        stored = results.layers[results.layers["key"] == row["key"]].drop(columns="key")
        summary = depthsep.layer_summary(network, rows.train.x)
        pd.testing.assert_frame_equal(summary, stored.reset_index(drop=True))
        assert row["live_units"] == summary["live_units"][row["linear_layers"]]


@pytest.mark.usefixtures("unrendered")
def test_the_report_draws_the_layers_along_a_path(tmp_path):
    run(tmp_path, {"hidden_layers": 2})
    write_report(tmp_path / "out")
    assert (tmp_path / "out/figures/layers_by_lambda.pdf").exists()


def test_the_relative_error_of_classes_is_over_that_of_the_commonest(tmp_path):
    results = run(tmp_path, {"tasks": "sparse_parity", "dims": 4})
    row = results.path.iloc[0]
    share = depthsep.data(results, row["key"]).test.y.mean()
    assert row["relative_error"] == pytest.approx((1 - row["test_score"]) / min(share, 1 - share))


def test_models_are_kept_apart_and_the_papers_bounds_are_for_its_own_alone(tmp_path):
    paper = {"tasks": {"name": "sawtooth", "cycles": "paper"}}
    results = run(tmp_path, paper, paper | {"model": {"penalise_biases": False}})
    path = results.path
    free = path[~path["penalise_biases"]]
    assert set(free["task"]) == {"sawtooth(cycles=paper) + free biases"}
    assert free[["error_floor", "rademacher"]].isna().all(axis=None)
    assert path[["error_floor", "rademacher"]].notna().any().all()
    assert len(analysis.tables.outcomes(path)) == 4
    assert len(analysis.tables.claims(path=path)) == 1
    assert analysis.tables.paper_target(free).empty


@pytest.mark.parametrize(
    ("way", "named"),
    [
        ({"model": {"linear_layers": 1}}, "model.linear_layers"),
        ({"model": {"penalise_biases": False}}, "penalise_biases: false"),
        ({"model": OWN}, "your own model"),
        ({"tasks": "sparse_parity", "dims": 4}, "classes of sparse_parity"),
    ],
)
@pytest.mark.parametrize("key", [{"certify": True}, {"solver": "convex"}, {"starts": "spectral"}])
def test_what_assumes_the_papers_objective_is_refused_by_name(tmp_path, way, named, key):
    if "certify" in key and "biases" in named:  # which a certificate allows, but not the start
        key = {"starts": "memoriser"} | key
    with pytest.raises(depthsep.InputError, match=f"`{next(iter(key))}.*{named}"):
        run(tmp_path, way | key)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        ({"model": {"linear_layer": 1}}, "linear_layers"),
        ({"model": "resnet"}, "unknown model"),
        ({"model": OWN | {"linear_layers": 1}}, "Put them in your module"),
        ({"model": OWN | {"size": 1}}, "separation.model.*size"),
        ({"model": OWN, "training": {"widths": 8}, "hidden_layers": 1}, "one width"),
        ({"tasks": "sparse_parity", "dims": 4, "noise": 0.1}, "Remove noise"),
    ],
)
def test_bad_models_are_refused(tmp_path, block, cause):
    with pytest.raises(depthsep.InputError, match=cause):
        run(tmp_path, block)


def test_the_convex_solver_does_not_take_over_another_objective(tmp_path):
    block = {"tasks": "sparse_parity", "hidden_layers": 1, "dims": 4, "samples": 40}
    block |= {"seeds": 0, "lambdas": 1e-4, "epsilon": 1e-12, "max_width": 2}
    path = depthsep.run({"separation": block}, tmp_path, executor="process", report=False).path
    assert path["solver"].tolist() == ["descent"]


def test_a_layer_summary_that_can_be_checked_on_paper():
    network = nn.Sequential(nn.Linear(2, 4), nn.ReLU(), nn.Dropout(), nn.Linear(4, 1))
    with torch.no_grad():
        network[0].weight[:] = torch.tensor([[2.0, 0], [0, 1], [2, 0], [0, 1]])
        network[0].bias[:] = torch.tensor([0.0, 0, -100, 0])  # the third never fires
        network[3].weight[:] = torch.tensor([3.0, 4, 0, 0])  # the fourth is not listened to
        network[3].weight[0, 2] = 12
    summary = depthsep.layer_summary(network, np.random.default_rng(0).normal(size=(5000, 2)))
    assert summary["norm"].tolist() == pytest.approx([10**0.5, 13])
    assert summary["stable_rank"].tolist() == pytest.approx([10 / 8, 1])
    assert summary["live_units"].tolist() == [2, 1]
    assert network.training
    for x in (np.ones((3, 5)), np.ones((0, 2)), [[np.nan, 1]], "text"):
        with pytest.raises(depthsep.InputError, match="x does not fit"):
            depthsep.layer_summary(network, x)


@pytest.mark.parametrize("d", [1, 2])
def test_the_drawn_function_is_the_network(tmp_path, d):
    results = run(tmp_path, {"tasks": f"{ROOT}/examples/my_tasks.py:make", "dims": d})
    key = results.path["key"][0]
    points = results.functions[results.functions["key"] == key].dropna(axis=1)
    learned, training = (points[points["part"] == part] for part in ("learned", "training"))
    x = torch.tensor(learned.filter(like="x").to_numpy(np.float32))
    guess = depthsep.network(results, key)(x).detach()[:, 0]
    np.testing.assert_allclose(learned["y"], guess, atol=1e-4)
    np.testing.assert_allclose(training["y"], depthsep.data(results, key).train.y, rtol=1e-5)
    assert analysis.figures.learned_function(results.path, results.functions).axes


@pytest.mark.usefixtures("unrendered")
def test_both_papers_meet_on_the_same_rows_of_a_table(tmp_path):
    (tmp_path / "homes.csv").write_text(csv(homes()))
    tasks = [{"name": str(tmp_path / "homes.csv"), "target": name} for name in ("price", "town")]
    block = {"tasks": tasks, "all_samples": True, "lambdas": 1e-3, "training": BLOCK["training"]}
    grid = {"tasks": tasks, "hidden_layers": [1, 2], "budgets": 80, "training": {"max_epochs": 2}}
    config = {"grid": grid | {"seeds": [0, 1]}, "separation": block | {"seeds": [0, 1]}}
    results = depthsep.run(config, tmp_path / "out", executor="process")
    pairs = results.path.merge(results.runs, on=["task", "seed", "hidden_layers"])
    assert pairs["task_digest_x"].equals(pairs["task_digest_y"])
    row = pairs.iloc[-1]
    of_path, of_grid = (depthsep.data(results, row[key]) for key in ("key_x", "key_y"))
    assert sorted(of_path.train.y) == sorted(of_grid.train.y)
    guess = answers(depthsep.network(results, row["key_x"]), of_grid.test)
    assert row["test_score_x"] == (guess.argmax(1) == of_grid.test.y).mean()
    both = pd.read_csv(tmp_path / "out/tables/second_layer.csv")
    scores = results.path.pivot_table("test_score", "task", "hidden_layers")
    assert both["norm_gain"].tolist() == pytest.approx(list(scores[2] - scores[1]), abs=1e-4)


def test_data_of_other_kinds_of_run(tmp_path):
    grid = {"tasks": "ball", "hidden_layers": 1, "budgets": 50, "seeds": 3, "training": TINY}
    results = run(tmp_path, {}, grid=grid, theory={"dims": 2})
    key = results.runs["key"][0]
    test = depthsep.data(results, key).test
    error = np.square(answers(depthsep.network(results, key), test)[:, 0] - test.y).mean()
    assert 1 - error / test.y.var() == pytest.approx(results.runs["test_score"][0], abs=1e-5)
    with pytest.raises(depthsep.InputError, match="had no rows"):
        depthsep.data(results, results.theory["key"][0])
    shutil.copytree(ROOT / "tests/fixtures/release_1_1/fit", tmp_path / "fit")
    fit = depthsep.load(tmp_path / "fit")
    with pytest.raises(depthsep.FolderError, match="the copy of this run's task"):
        depthsep.data(fit, fit.runs["key"][0])  # its sources were deleted
