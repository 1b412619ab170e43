"""A user's script with the two trainables in their own Tuners. Run it in an empty folder."""

import re
import sys
from pathlib import Path

import optuna
import pandas as pd
import torch
from ray import tune
from ray.tune.schedulers import ASHAScheduler, PopulationBasedTraining
from ray.tune.search.optuna import OptunaSearch

import analysis
import depthsep
from study.execution.ray_adapter import ray_session
from trainables import BudgetedMLP, PenalisedMLP

TRAINING = {"max_epochs": 12, "train_rows": 100, "test_rows": 50}
BUDGETED = {"task": "smooth_regression", "budget": 200, "hidden_layers": 2, **TRAINING}
PENALISED = {"task": "sawtooth", "d": 2, "samples": 60, "hidden_layers": 2, "steps": 12}
INCIDENTAL = ["seconds", "seconds_to_threshold", "folder"]


class Restores(tune.Callback):
    def __init__(self):
        self.trials = set()

    def on_trial_result(self, iteration, trials, trial, result, **info):
        if result["iterations_since_restore"] < result["training_iteration"]:
            self.trials.add(trial.trial_id)


def fit(trainable, space, callbacks=(), **settings):
    settings = {"metric": "val_loss", "mode": "min", "reuse_actors": True} | settings
    run_config = tune.RunConfig(storage_path=str(Path.cwd()), verbose=0, callbacks=[*callbacks])
    return tune.Tuner(
        trainable, param_space=space, tune_config=tune.TuneConfig(**settings), run_config=run_config
    ).fit()


def check_grid_search():
    axes = {"hidden_layers": [1, 2], "seed": [0, 1], "lr": [0.01, 0.1]}
    space = BUDGETED | {key: tune.grid_search(values) for key, values in axes.items()}
    ours = depthsep.load(fit(BudgetedMLP, space))
    grid = {"tasks": "smooth_regression", "budgets": 200, "hidden_layers": [1, 2], "seeds": [0, 1]}
    config = {"grid": grid | {"training": TRAINING | {"lr": axes["lr"]}}}
    study = depthsep.run(config, "study", executor="process", report=False)
    runs = (each.runs.drop(columns=INCIDENTAL) for each in (ours, study))
    pd.testing.assert_frame_equal(*runs, check_exact=True)
    pd.testing.assert_frame_equal(ours.curves, study.curves, check_exact=True)
    assert len([*Path(ours.runs["folder"][0]).glob("runs/*.safetensors")]) == 8
    networks = (depthsep.network(each, ours.runs["key"][0]) for each in (ours, study))
    assert torch.equal(*(network(torch.ones(1, 8)) for network in networks))


def check_asha():
    space = BUDGETED | {"lr": tune.grid_search([0.03, 1e-5, -1])}
    grid = fit(BudgetedMLP, space, scheduler=ASHAScheduler(grace_period=4))
    (error,) = grid.errors
    assert "lr: " in str(error)
    runs = depthsep.load(grid).runs
    assert runs[["lr", "status", "epochs"]].to_numpy().tolist() == [
        [0.03, "ok", 12],
        [1e-5, "stopped", 4],
    ]
    assert runs["test_score"].isna().tolist() == [False, True]


def check_pausing():
    """PBT pauses both trials every four epochs, and hands the better one's network to the other."""
    restores, mutations = Restores(), {"lr": tune.loguniform(1e-6, 1e-5)}
    pbt = PopulationBasedTraining(
        "epoch",
        perturbation_interval=4,
        hyperparam_mutations=mutations,
        resample_probability=1,
        synch=True,
    )
    space = BUDGETED | {"lr": tune.grid_search([0.01, 1e-6])}
    grid = fit(BudgetedMLP, space, [restores], scheduler=pbt)
    assert len(restores.trials) == 2
    assert grid[0].metrics["test_score"] == depthsep.train(grid[0].config).row["test_score"]
    runs = depthsep.load(grid).runs
    assert runs["status"].tolist() == ["ok", "ok"]
    assert runs["variant"].str.endswith("inherited").sum() == 1


def check_own_sampler():
    lambdas = [1e-4, 1e-3, 1e-1]
    search = OptunaSearch(sampler=optuna.samplers.GridSampler({"lam": lambdas}, seed=0))
    space = PENALISED | {"lam": tune.loguniform(1e-6, 1)}
    search = tune.search.ConcurrencyLimiter(search, 1)
    grid = fit(PenalisedMLP, space, search_alg=search, num_samples=2)
    path = depthsep.load(grid).path
    assert set(path["lam"]) < set(lambdas)
    (study,) = depthsep.optuna_studies(depthsep.load(grid)).values()
    assert study.best_params["lam"] == grid.get_best_result().config["lam"]
    assert len(analysis.rules.validation_choice(path)) == 1


def check_example(script):
    """At a small size."""
    text = Path(script).read_text("utf-8")
    text = text.replace('"seed":', '"max_epochs": 3, "train_rows": 50, "seed":')
    text = text.replace('"d": 4', '"d": 2, "steps": 3').replace("num_samples=16", "num_samples=2")
    text = text.replace("[1, 2], [250, 1000, 4000]", "[2], [50]").replace("[1000, 5000]", "[200]")
    exec(re.sub(r"\[(1, 2), 4\]|\[(0, 1), 2\]", r"[\1\2]", text), {})
    assert Path("separation.pdf").exists()


def run_snippets(page, count):
    """Run a page's first snippets at a small size, and return the names that they leave."""
    code = "".join(re.findall(r"```py\n(.*?)```", page.read_text("utf-8"), re.DOTALL)[:count])
    code = re.sub(r'"budget": \d+', '"budget": 200, "max_epochs": 3', code)
    code = code.replace('"max_epochs": 100', '"max_epochs": 3').replace("samples=12", "samples=2")
    exec(code.replace("in [1, 2, 4]", "in [1, 2]"), names := {})
    return names


def check_docs(root):
    runs = run_snippets(root / "README.md", 1)["runs"]
    assert runs.value_counts(["optimizer", "status"]).to_dict() == {("muon", "ok"): 9}
    assert Path("depth.pdf").exists()
    runs = run_snippets(root / "docs/how-to/tune.md", 2)["runs"]
    assert runs.value_counts(["optimizer", "status"]).to_dict() == {("soap", "ok"): 6}
    assert len(analysis.tables.decisions(runs)) == 1


if __name__ == "__main__":
    with ray_session(None, 1):
        check_grid_search()
        check_asha()
        check_pausing()
        check_own_sampler()
        check_example(sys.argv[1])
        check_docs(Path(sys.argv[2]))
