"""`depthsep.train`, and the flat configs that it shares with the Tune trainables."""

import numpy as np
import optuna
import pandas as pd
import pytest
import torch

import depthsep
from tests.helpers import TIMINGS, TINY, run_plainly
from tests.trainables.tabular.tables import csv, homes

CODE = """
import torch

def task(rows, generator, d=2, slope=1.0):
    x = torch.randn(rows, d, generator=generator)
    return x, slope * x.sum(1).abs()

def model(inputs, outputs, hidden_layers, width, dropout=0.0):
    layers = torch.nn.Linear(inputs, width), torch.nn.Dropout(dropout), torch.nn.ReLU()
    return torch.nn.Sequential(*layers, torch.nn.Linear(width, outputs))
"""
TABLE = {"name": "homes.csv", "target": "price"}
OWN_TASK = {"name": "own.py:task", "slope": 2}
OWN_MODEL = {"name": "own.py:model", "dropout": 0.2}
BUDGETED = {"task": "smooth_regression", "budget": 200, "hidden_layers": 2, **TINY}
PENALISED = {"task": "sawtooth", "d": 2, "samples": 60, "hidden_layers": 2, "lam": 1e-3}


@pytest.fixture(autouse=True)
def beside_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(CODE)
    (tmp_path / "homes.csv").write_text(csv(homes(120)))


def assert_same_run(flat, config, frame, tmp_path):
    run_plainly(config, tmp_path / "out", tmp_path)
    results = depthsep.load(tmp_path / "out")
    (stored,) = (row for _, row in getattr(results, frame).iterrows())
    x = torch.tensor(depthsep.data(results, stored["key"]).test.x)
    incidental = [*TIMINGS, "folder"]
    for on_epoch in (None, lambda metrics: torch.rand(1)):
        row, network = depthsep.train(flat, on_epoch)
        pd.testing.assert_series_equal(
            row.drop(incidental, errors="ignore"),
            stored.drop(incidental, errors="ignore"),
            check_exact=True,
        )
        assert torch.equal(network(x), depthsep.network(results, stored["key"])(x))


@pytest.mark.parametrize(
    ("task", "model", "training"),
    [
        ("sparse_parity", {"activation": "tanh"}, TINY | {"optimizer": "sgd", "batch_size": 32}),
        (TABLE, {}, {"max_epochs": 5, "train_rows": 60}),
        (OWN_TASK, OWN_MODEL, TINY),
    ],
)
def test_a_budgeted_run_is_the_studys(tmp_path, task, model, training):
    flat = {"task": task, "budget": 200, "hidden_layers": 1, "seed": np.int64(3), **training}
    flat |= {"model": model} if "name" in model else model
    grid = {"tasks": task, "budgets": 200, "hidden_layers": 1, "seeds": 3}
    assert_same_run(flat, {"grid": grid | {"model": model, "training": training}}, "runs", tmp_path)


@pytest.mark.parametrize(
    ("task", "keys"),
    [
        ("sawtooth", {"samples": 60, "noise": 0.1, "restarts": 1}),
        ("sawtooth", {"samples": 20, "solver": "convex"}),
        (TABLE, {"samples": 40}),
        (TABLE, {}),
        (OWN_TASK, {"samples": 60, "model": OWN_MODEL}),
    ],
)
def test_a_penalised_run_is_the_studys(tmp_path, task, keys):
    training = {"steps": 30, "width": 8, "batch_size": 16}
    flat = {"task": task, "d": 2, "hidden_layers": 1, "lam": 0.01, "max_rounds": 2}
    block = {"tasks": task, "dims": 2, "hidden_layers": 1, "lambdas": 0.01, "seeds": 0}
    block |= {"training": training, "convex": {"max_rounds": 2}, "all_samples": not keys}
    assert_same_run(flat | training | keys, {"separation": block | keys}, "path", tmp_path)


def test_each_epoch_is_reported_without_a_test_score():
    seen = []
    row = depthsep.train(BUDGETED | {"max_epochs": 120, "checkpoint": "loss"}, seen.append).row
    epochs = pd.DataFrame(seen).set_index("epoch")
    assert [*epochs.index] == [*range(1, 121)]
    assert [*epochs] == ["train_loss", "val_loss", "val_score"]
    assert epochs["val_loss"].idxmin() == row["best_epoch"]
    assert [*epochs.loc[row["best_epoch"]][1:]] == [row["val_loss"], row["val_score"]]
    assert epochs["train_loss"].iloc[-1] == pytest.approx(row["final_train_loss"], rel=1e-5)


@pytest.mark.parametrize("config", [BUDGETED, PENALISED | {"steps": 12}])
def test_an_optuna_pruner_ends_a_poor_trial(config):
    def objective(trial):
        def on_epoch(metrics):
            trial.report(metrics["val_loss"], metrics["epoch"])
            if trial.should_prune():
                raise optuna.TrialPruned

        lr = trial.suggest_float("lr", 1e-3, 10, log=True)
        return depthsep.train(config | {"lr": lr}, on_epoch).row["val_loss"]

    study = optuna.create_study(pruner=optuna.pruners.MedianPruner(1, n_warmup_steps=3))
    for lr in (0.01, 10):
        study.enqueue_trial({"lr": lr})
    study.optimize(objective, n_trials=2)
    ends = [(trial.state.name, trial.last_step) for trial in study.trials]
    assert ends == [("COMPLETE", 12), ("PRUNED", 3)]


def test_a_diverged_run_has_no_network_and_reports_the_worst_scores():
    seen = []
    row, network = depthsep.train(BUDGETED | {"optimizer": "sgd", "lr": 1e6}, seen.append)
    assert (row["status"], network) == ("diverged", None)
    assert (seen[-1]["val_loss"], seen[-1]["val_score"]) == (np.inf, -np.inf)


@pytest.mark.parametrize(
    ("config", "named"),
    [
        (BUDGETED | {"learning_rate": 0.1}, "'learning_rate'"),
        (BUDGETED | {"steps": None}, "'steps'"),
        (BUDGETED | {"lr": [0.1, 0.2]}, "^lr: "),
        (BUDGETED | {"lr": -1}, "lr: "),
        (BUDGETED | {"activation": "rleu"}, "activation: "),
        (BUDGETED | {"task": "parity"}, "'parity'"),
        (BUDGETED | {"budget": None}, "budget is missing"),
        (BUDGETED | {"training": {"lr": 0.1}}, "^training: "),
        (BUDGETED | {"lam": 0.1}, "budget and lam"),
        (PENALISED | {"max_epochs": 5}, "'max_epochs'"),
        (PENALISED | {"d": None}, "d is missing"),
        (PENALISED | {"lam": None}, "^lam: "),
        (PENALISED | {"solver": "convex"}, "convex is for depth 2"),
        (PENALISED | {"task": TABLE, "samples": 5000}, "Lower samples"),
    ],
)
def test_a_bad_key_is_refused_by_name(config, named):
    with pytest.raises(depthsep.InputError, match=named):
        depthsep.train(config)
