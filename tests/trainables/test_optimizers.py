"""An optimiser is one class, and no engine trains another under its name."""

import re
import shutil
import subprocess
import sys
from copy import deepcopy

import numpy as np
import pytest
import torch

import depthsep
from study.config.files import parse_config
from tests.helpers import ROOT, TINY
from trainables.data.arrays import Split
from trainables.engines.autograd import AutogradEngine
from trainables.engines.base import Member
from trainables.engines.choose import able_to_run, make_engine
from trainables.errors import InputError
from trainables.models.networks import random_network
from trainables.optimizers.adamw import AdamW
from trainables.optimizers.base import Optimizer
from trainables.optimizers.sgd import Sgd
from trainables.settings import Compute
from trainables.solvers.base import Problem
from trainables.solvers.descent import Descent

X = np.random.default_rng(0).normal(size=(30, 3)).astype("f")
ROWS = Split(X, np.sin(X[:, 0]))


def objective(network, penalty):
    error = (network(torch.tensor(X))[:, 0] - torch.tensor(ROWS.y)).square().mean()
    return error + penalty / 2 * sum(each.square().sum() for each in network.parameters())


def assert_same(ours, theirs):
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("engine", ["autograd", "stacked"])
def test_sgd_descends_on_the_penalised_objective(engine):
    network = random_network([3, 6, 1], 0)
    descent = Descent(widths=(6,), steps=8, lr=0.1, optimizer="sgd")
    (ours,) = descent.descend([deepcopy(network)], [Problem(ROWS, 0.3, 0)], Compute(engine=engine))
    sgd = torch.optim.SGD(network.parameters(), momentum=0.9)
    for step in range(8):
        sgd.zero_grad()
        sgd.param_groups[0]["lr"] = 0.1 * (1 + np.cos(np.pi * step / 8)) / 2
        objective(network, 0.3).backward()
        sgd.step()
    assert_same(ours, network)


class LineSearch(Optimizer):
    name = "line_search"
    needs_closure = True

    def build(self, groups):
        return torch.optim.LBFGS(groups, max_iter=3, line_search_fn="strong_wolfe")


def test_a_line_search_sees_the_penalty_in_the_objective():
    network = random_network([3, 6, 1], 0)
    engine = AutogradEngine(Member(deepcopy(network), ROWS, LineSearch(), penalty=0.3))
    engine.steps([[1.0]] * 2, [[None]] * 2)
    plain = LineSearch().build(network.parameters())

    def closure():
        plain.zero_grad()
        value = objective(network, 0.3)
        value.backward()
        return value.detach()

    plain.step(closure)
    plain.step(closure)
    assert_same(engine.networks()[0], network)


class Amsgrad(AdamW):
    name = "amsgrad"


@pytest.mark.parametrize(
    ("engine", "optimizer"),
    [("tuned", Sgd()), ("tuned", Amsgrad()), ("stacked", Amsgrad()), ("stacked", LineSearch())],
)
def test_an_engine_refuses_an_optimiser_that_it_has_no_step_for(engine, optimizer):
    with pytest.raises(ValueError, match=optimizer.name):
        make_engine([Member(random_network([3, 4, 1], 0), ROWS, optimizer)], Compute(engine=engine))


def test_the_tuned_engine_refuses_to_penalise_biases_that_are_free():
    member = Member(random_network([3, 4, 1], 0), ROWS, penalty=0.1, penalise_biases=False)
    with pytest.raises(ValueError, match="biases"):
        make_engine([member], Compute())


@pytest.mark.parametrize(
    ("optimizer", "wanted", "device", "engine"),
    [
        ("adamw", "tuned", "cpu", "tuned"),
        ("adamw", "stacked", "cpu", "stacked"),
        ("sgd", "tuned", "cpu", "autograd"),
        ("sgd", "stacked", "cpu", "autograd"),
        ("sgd", "stacked", "cuda", "stacked"),
    ],
)
def test_planning_falls_to_an_engine_that_has_the_optimiser(optimizer, wanted, device, engine):
    found = able_to_run(optimizer, Compute(engine=wanted, device=device))
    assert found == Compute(engine=engine, device=device)


@pytest.mark.parametrize("study", ["grid", "separation"])
def test_an_unknown_optimiser_is_refused_by_name(study):
    with pytest.raises(InputError, match=r"'adam'.*'adamw'"):
        parse_config({study: {"training": {"optimizer": "adam"}}})


def test_the_columns_of_both_studies_say_what_ran(tmp_path):
    grid = {"tasks": "smooth_regression", "hidden_layers": 1, "budgets": 100, "seeds": 0}
    grid["training"] = TINY | {"optimizer": ["adamw", "sgd"]}
    block = {"dims": 2, "samples": 50, "hidden_layers": 1, "seeds": 0, "lambdas": 0.01}
    blocks = [
        block | {"training": {"steps": 20}},
        block | {"training": {"steps": 20, "optimizer": "sgd"}, "dims": 3},
        block | {"solver": "convex", "convex": {"max_rounds": 2}, "dims": 4},
    ]
    config = {"grid": grid, "separation": blocks}
    results = depthsep.run(config, tmp_path, executor="process", report=False)
    expected = [["adamw", "tuned", "ok"], ["sgd", "autograd", "ok"]]
    columns = ["optimizer", "engine", "status"]
    assert results.runs[columns].to_numpy().tolist() == expected
    assert results.path[columns].fillna("").to_numpy().tolist() == [*expected, ["", "", "ok"]]


STUDY = """
import os, pathlib, depthsep, trainables
from study.config.files import parse_config
from study.planning.plan import make_plan
assert trainables.__file__.startswith(os.getcwd())

grid = {"tasks": "smooth_regression", "hidden_layers": 1, "budgets": 200, "seeds": 0}
grid["training"] = {"optimizer": ["adamw", "rmsprop"], "lr": 0.003, "max_epochs": 30}
block = {"dims": 2, "samples": 100, "hidden_layers": 1, "seeds": 0, "lambdas": [1e-5, 1]}
block["training"] = {"optimizer": "rmsprop", "steps": 300, "width": 16}
config = {"grid": grid, "separation": block}
results = depthsep.run(config, "out", executor="process", report=False)
runs, path = results.runs, results.path
assert [*runs.optimizer, *runs.engine] == ["adamw", "rmsprop", "tuned", "autograd"]
assert runs.final_train_loss[1] < 0.9 * runs.final_train_loss[0]
assert {*zip(path.optimizer, path.engine, path.lr)} == {("rmsprop", "autograd", 0.003)}
assert path.cost[1] < 0.01 * path.cost[0]

plan = make_plan(parse_config(config), pathlib.Path(), "cuda")
computes = [job.spec.compute for search in plan.searches for job in next(search.begin())]
assert [each.engine for each in computes if each.on_gpu] == ["stacked", *["autograd"] * 3]
"""
RMSPROP = """
import torch
from trainables.optimizers.base import Optimizer

class RmsProp(Optimizer):
    name = "rmsprop"
    defaults = {"lr": 0.003, "weight_decay": 0.0}

    def build(self, groups):
        return torch.optim.RMSprop(groups)
"""


@pytest.mark.slow
def test_a_new_optimiser_takes_one_file_and_one_list(tmp_path):
    for package in ("analysis", "depthsep", "study", "trainables"):
        shutil.copytree(ROOT / package, tmp_path / package)
    # The copy uses the original engines, whose kernels are compiled already.
    engines = str(ROOT / "trainables/engines")
    (tmp_path / "trainables/engines/__init__.py").write_text(f"__path__ = [{engines!r}]")
    (tmp_path / "trainables/optimizers/rmsprop.py").write_text(RMSPROP)
    catalogue = tmp_path / "trainables/optimizers/catalogue.py"
    entry = "from trainables.optimizers.rmsprop import RmsProp\n\\g<0>RmsProp, "
    catalogue.write_text(re.sub(r"(?m)^OPTIMIZERS: .*? = \[", entry, catalogue.read_text()))
    subprocess.run([sys.executable, "-c", STUDY], cwd=tmp_path, check=True)
