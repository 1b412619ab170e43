"""Variants, models and budgets, from a config to the report."""

import html

import pandas as pd
import pytest
import torch

import depthsep
from analysis.report.writing import write_report
from study.config.files import parse_config
from study.planning.plan import make_plan
from tests.helpers import ROOT, TINY, run_plainly

GRID = {"tasks": "smooth_regression", "hidden_layers": [1, 2], "budgets": 300, "seeds": 0}
GRID |= {"training": TINY}
NASTY = "=<b>mine</b> $x$"


def runs_of(folder, base=ROOT, **changes):
    run_plainly({"grid": GRID | changes}, folder, base, keep_weights=False)
    return depthsep.load(folder).runs


@pytest.mark.slow
@pytest.mark.usefixtures("unrendered")
def test_variants_override_the_grid_and_reach_every_table_and_figure(tmp_path):
    modern = {"model": {"activation": "gelu", "norm": "layer"}, "training": {"lr": 0.02}}
    variants = {"paper": {"model": {"init": "kaiming"}}, NASTY: None, "modern": modern}
    more = {"seeds": [0, 1, 2], "budgets": [100, 200, 400], "model": {"init": "spread"}}
    runs = runs_of(tmp_path, variants=variants, rounding="at_most", **more)
    columns = ["variant", "init", "activation", "norm", "lr"]
    assert runs.sort_values("variant_number")[columns].drop_duplicates().to_numpy().tolist() == [
        ["paper", "kaiming", "relu", "none", 1e-3],
        [NASTY, "spread", "relu", "none", 1e-3],
        ["modern", "spread", "gelu", "layer", 0.02],
    ]
    assert (runs["params"] <= runs["budget"]).all()
    network = depthsep.network(
        depthsep.load(tmp_path), runs.query("variant == 'modern'")["key"].iloc[0]
    )
    assert isinstance(network[0].activation, torch.nn.GELU)
    assert sum("ranking of depths" in line for line in write_report(tmp_path)) == 1
    assert set(pd.read_csv(tmp_path / "tables/factor_effects.csv")["factor"]) == {
        "init",
        "variant",
        "budget",
    }
    assert NASTY in html.unescape((tmp_path / "report.html").read_text("utf-8"))
    for table in tmp_path.glob("tables/*.csv"):
        assert {"variant", "factor"} & set(pd.read_csv(table)), table.name
    assert {"variants", "factor_effects", "scaling_laws"} <= {
        path.stem for path in tmp_path.glob("figures/*")
    }
    assert "<b>mine" not in (tmp_path / "report.html").read_text("utf-8")


def test_a_variant_that_changes_nothing_trains_nothing_again(tmp_path):
    assert run_plainly({"grid": GRID}, tmp_path) == 2
    same = {"model": {"init": "kaiming", "norm": "none"}, "training": {"optimizer": "adamw"}}
    assert run_plainly({"grid": GRID | {"variants": {"a": {}, "b": same}}}, tmp_path) == 0
    assert len(depthsep.load(tmp_path).runs) == 4


@pytest.mark.slow
def test_a_listed_training_key_is_an_axis(tmp_path):
    training = TINY | {"train_rows": [100, 50], "optimizer": ["adamw", "sgd"]}
    runs = runs_of(tmp_path, training=training, hidden_layers=1)
    assert runs[["variant", "variant_family", "val_samples", "engine"]].to_numpy().tolist() == [
        ["train_rows=100, optimizer=adamw", "optimizer=adamw", 20, "tuned"],
        ["train_rows=100, optimizer=sgd", "optimizer=sgd", 20, "tuned"],
        ["train_rows=50, optimizer=adamw", "optimizer=adamw", 10, "tuned"],
        ["train_rows=50, optimizer=sgd", "optimizer=sgd", 10, "tuned"],
    ]


def test_a_budget_of_flops_sets_the_epochs(tmp_path):
    runs = runs_of(tmp_path, training={"flops": 3e6, "train_rows": 100}, budgets=[100, 400])
    an_epoch = 6 * runs["params"] * 80
    assert (runs["epochs"] * an_epoch <= 3e6).all()
    assert ((runs["epochs"] + 1) * an_epoch > 3e6).all()


def test_explicit_widths_make_a_cell_of_their_own(tmp_path):
    runs = runs_of(tmp_path, model={"widths": [7, 3, 5]})
    size = 9 * 7 + 8 * 3 + 4 * 5 + 6
    assert runs[["hidden_layers", "width", "params", "budget"]].to_numpy().tolist() == [
        [3, 7, size, size]
    ]


def test_a_users_model_keeps_to_the_budget_and_comes_back_dropout_and_all(tmp_path):
    model = {"name": "examples/my_models.py:gated", "dropout": 0.2}
    runs = runs_of(tmp_path, model=model, rounding="at_most", hidden_layers=2)
    assert runs[["model", "engine", "width"]].to_numpy().tolist() == [
        ["my_models.py:gated", "autograd", 8]
    ]
    network = depthsep.network(depthsep.load(tmp_path), runs["key"][0])  # checks the score
    assert sum(weights.numel() for weights in network.parameters()) == runs["params"][0] == 297
    assert torch.equal(network(torch.ones(4, 8)), network(torch.ones(4, 8)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": {"activation": "elu"}}, "activation.*'relu', 'gelu', 'tanh' or 'silu'"),
        ({"model": {"activaton": "gelu"}}, "Did you mean 'activation'"),
        ({"variants": {"a": {"model": {"norm": "batch"}}}}, "variants.a.model.*'none' or 'layer'"),
        ({"variants": {"a": {"lr": 1}}}, "unknown key 'lr'"),
        ({"variants": {"a": {"tune": {"trails": 1}}}}, "Did you mean 'trials'"),
        ({"training": {"lr": [1, 1]}}, "repeated"),
        ({"training": {"flops": 1e9, "max_epochs": 5}}, "Keep one"),
        ({"training": {"flops": 5}}, "one epoch of 301 parameters"),
        ({"training": dict.fromkeys(["lr", "patience", "max_epochs"], range(1, 200))}, "limit is"),
        ({"tune": {"effort": 6, "trials": 6}}, "Keep one"),
        ({"max_seeds": 9}, "3 seeds or more"),
        ({"model": "gone.py:f"}, "grid.model: gone.py:f: there is no file"),
        ({"model": "m.py:flat"}, r"m.py:flat: .*shape \(3, 1\), not \(3,\)"),
    ],
)
def test_bad_input_names_the_key_and_the_fix(tmp_path, changes, message):
    (tmp_path / "m.py").write_text(
        "from torch import nn\n"
        "def flat(inputs, outputs, hidden_layers, width):\n"
        "    return nn.Sequential(nn.Linear(inputs, width), nn.Linear(width, 1), nn.Flatten(0))"
    )
    with pytest.raises(depthsep.InputError, match=message):
        make_plan(parse_config({"grid": GRID | changes}), tmp_path)
