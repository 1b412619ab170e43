"""The public functions, in this process. test_on_ray.py has what needs Ray."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
import torch

import depthsep
from analysis import rules
from analysis.store.files import checksum
from tests.helpers import ROOT, TINY, run_plainly
from trainables.runs.grid import grid_data
from trainables.runs.path import path_data
from trainables.specs import read_spec

GRID = {"tasks": "smooth_regression", "hidden_layers": 2, "budgets": 200, "seeds": 0}
GRID |= {"training": TINY}
PATH = {"dims": 2, "samples": 40, "seeds": 0, "lambda_trials": 5, "training": {"steps": 50}}


def record_of(results, key):
    return json.loads(Path(results.runs["folder"][0], "runs", f"{key}.json").read_text())


def squared_error(network, split):
    return np.mean((network(torch.tensor(split.x)).detach().numpy()[:, 0] - split.y) ** 2)


def test_a_dict_and_a_file_are_the_same_study_and_nothing_is_printed(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_text(json.dumps({"grid": GRID | {"seeds": [0, 1]}}))
    typed = {"seeds": range(2), "budgets": np.array([200]), "hidden_layers": (np.int64(2),)}
    state, seen = torch.get_rng_state(), []
    first = depthsep.run({"grid": GRID | typed}, report=False, on_progress=seen.append)
    second = depthsep.run("mine.yaml", report=False)
    assert first.runs["test_score"].tolist() == second.runs["test_score"].tolist()
    assert sorted(path.name for path in Path("results").iterdir()) == ["mine", "study"]
    assert (seen[0].done_runs, seen[-1].done_runs, seen[-1].fraction) == (0, 2, 1)
    assert capfd.readouterr() == ("", "")
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ("smok", {}, "Did you mean 'smoke'"),
        ("gone.yaml", {}, "no config file"),
        (7, {}, "must be a dict"),
        ({"grid": {"budget": 5}}, {}, "Did you mean 'budgets'"),
        ({"grid": {"model": "mpl"}}, {}, "Did you mean 'mlp'"),
        ({"grid": {"tasks": {"name": "a.py:f", "x": object()}}}, {}, "parameters must be"),
        ({"grid": {"seeds": range(10**12)}}, {}, "too large"),
        ("smoke", {"workers": 0}, "workers"),
        ("smoke", {"device": "tpu"}, "cpu or cuda"),
        ("smoke", {"time_limit": -1}, "time_limit"),
        ("smoke", {"executor": "process", "tensorboard": True}, "need Ray Tune"),
        ("smoke", {"callbacks": [print]}, "not a ray.tune.Callback"),
    ],
)
def test_bad_input_is_a_typed_error_and_writes_nothing(tmp_path, config, options, message):
    with pytest.raises(depthsep.InputError, match=message):
        depthsep.run(config, tmp_path / "new" / "out", **options)
    assert not [*tmp_path.iterdir()]


def test_loading_needs_neither_torch_nor_ray():
    script = "import sys, depthsep; depthsep.load('tests/fixtures/results_v1'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert "pandas" in modules
    assert not {"torch", "ray"} & set(modules)


@pytest.mark.slow
@pytest.mark.parametrize("keep_weights", [False, True])
def test_every_network_gives_its_stored_score(tmp_path, keep_weights):
    blocks = [PATH, PATH | {"solver": "convex", "convex": {"max_rounds": 2}, "hidden_layers": 1}]
    config = {"grid": GRID | {"tune": {"trials": 2}}, "separation": blocks}
    results = depthsep.run(config, tmp_path, keep_weights=keep_weights, report=False)
    assert any(tmp_path.glob("runs/*.safetensors")) == keep_weights
    for run in pd.concat([results.runs, results.tuning]).itertuples():
        test = grid_data(read_spec(record_of(results, run.key)["spec"]), {}).test
        score = 1 - squared_error(depthsep.network(results, run.key), test) / test.y.var()
        assert score == pytest.approx(run.test_score, abs=1e-5)
    for run in results.path.drop_duplicates(["hidden_layers", "solver"]).itertuples():
        test = path_data(read_spec(record_of(results, run.key)["spec"]), {})[0].test
        loss = squared_error(depthsep.network(results, run.key), test)
        assert loss == pytest.approx(run.test_loss, rel=1e-4)


def test_keeping_weights_changes_no_key_and_trains_only_what_lacks_them(tmp_path):
    config = {"grid": GRID, "theory": {"dims": 2}}
    assert [run_plainly(config, tmp_path, keep_weights=keep) for keep in (0, 1, 1, 0)] == [
        2,
        1,
        0,
        0,
    ]
    assert len([*tmp_path.glob("runs/*.json")]) == 2
    (weights,) = tmp_path.glob("runs/*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1] + b"?")
    with pytest.raises(depthsep.FolderError, match="damaged"):
        depthsep.network(depthsep.load(tmp_path), weights.stem)
    assert run_plainly(config, tmp_path, keep_weights=True) == 1


def test_a_custom_task_and_a_table_give_networks_after_their_files_have_gone(tmp_path):
    (tmp_path / "mine.py").write_text((ROOT / "examples/my_tasks.py").read_text())
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=["a", "b", "y"])
    rows.to_csv(tmp_path / "t.csv", index=False)
    tasks = ["mine.py:make", {"name": "t.csv", "target": "y"}]
    run_plainly({"grid": GRID | {"tasks": tasks}}, tmp_path / "out", tmp_path, keep_weights=False)
    for name in ("mine.py", "t.csv"):
        (tmp_path / name).unlink()
    results = depthsep.load((tmp_path / "out").rename(tmp_path / "moved"))
    for run in results.runs.itertuples():
        network = depthsep.network(results, run.key)
        assert network(torch.zeros(5, run.inputs)).shape == (5, 1)
        assert sum(weights.numel() for weights in network.parameters()) == run.params
    for source in tmp_path.glob("moved/sources/*"):
        source.write_bytes(b"torn")
    with pytest.raises(depthsep.FolderError, match="Run the study's config again"):
        depthsep.network(results, results.runs["key"][0])


def test_a_network_that_does_not_come_back_or_never_was_is_an_error(tmp_path):
    config = {"grid": GRID | {"tune": {"trials": 1}}, "theory": {"dims": 2}}
    results = depthsep.run(config, tmp_path, keep_weights=False, report=False)
    key = results.runs["key"][0]
    record = record_of(results, key)
    record["result"]["test_score"] += 0.001
    (tmp_path / f"runs/{key}.json").write_text(json.dumps(record | {"checksum": checksum(record)}))
    with pytest.raises(depthsep.ReproductionError, match="is stored"):
        depthsep.network(results, key)
    for key, message in (("nope", "no run with the key"), (results.theory["key"][0], "no network")):
        with pytest.raises(depthsep.InputError, match=message):
            depthsep.network(results, key)
    blown = depthsep.run({"grid": GRID | {"training": TINY | {"lr": 1e30}}}, tmp_path, report=False)
    with pytest.raises(depthsep.InputError, match="diverged"):
        depthsep.network(blown, blown.runs["key"][0])


def test_optunas_studies_hold_the_trials_in_order_and_agree_on_the_best(tmp_path):
    grid = GRID | {"tune": {"trials": 5}, "training": TINY | {"weight_decay": 0}}
    results = depthsep.run({"grid": grid, "separation": PATH}, tmp_path, report=False)
    tuning, *paths = depthsep.optuna_studies(results).values()
    assert isinstance(tuning, optuna.Study)
    chosen = results.runs.query("settings == 'tuned'")[["lr", "weight_decay"]]
    assert [tuning.best_params] == chosen.to_dict("records")
    picks = rules.validation_choice(results.path)
    assert [study.best_params["lam"] for study in paths] == picks["lam"].tolist()
    assert [study.best_value for study in paths] == picks["val_loss"].tolist()
    asked = results.path.query("hidden_layers == 1").sort_values("trial")
    assert [trial.user_attrs["key"] for trial in paths[0].trials] == asked["key"].tolist()
    assert paths[0].study_name == "sawtooth d=2 samples=40 hidden_layers=1 start=random seed=0"
    with pytest.raises(depthsep.InputError, match="None of these runs was logged"):
        depthsep.result_grid(results)


def test_a_users_files_may_have_the_names_of_our_packages_unless_they_are_imported(tmp_path):
    def run(script):
        (tmp_path / "study.py").write_text(script)
        env = os.environ | {"PYTHONPATH": str(ROOT)}
        return subprocess.run([sys.executable, tmp_path / "study.py"], env=env, capture_output=True)

    (tmp_path / "analysis.py").write_text("")
    assert run("import depthsep; print(depthsep.Progress.__name__)").stdout.strip() == b"Progress"
    assert b"analysis.py has the name of" in run("import analysis, depthsep").stderr
