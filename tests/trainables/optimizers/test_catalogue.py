"""An optimiser is one class, and no engine trains another under its name."""

from copy import deepcopy
from itertools import product

import numpy as np
import pytest
import torch

import depthsep
from study.config.files import parse_config
from study.planning.plan import make_plan
from tests.helpers import TINY
from trainables.data.arrays import Split
from trainables.engines.autograd import AutogradEngine
from trainables.engines.base import Member
from trainables.engines.choose import able_to_run, make_engine
from trainables.errors import InputError
from trainables.execute import execute
from trainables.models.networks import random_network
from trainables.optimizers.adamw import AdamW
from trainables.optimizers.base import Optimizer
from trainables.optimizers.catalogue import OPTIMIZERS
from trainables.optimizers.lbfgs import Lbfgs
from trainables.settings import Compute, TaskRef, Training
from trainables.solvers.base import Problem
from trainables.solvers.descent import Descent
from trainables.specs import GridSpec, PathSpec

X = np.random.default_rng(0).normal(size=(30, 3)).astype("f")
ROWS = Split(X, np.sin(X[:, 0]))
ENGINES = ["tuned", "autograd", "stacked"]


def objective(network, penalty):
    error = (network(torch.tensor(X))[:, 0] - torch.tensor(ROWS.y)).square().mean()
    return error + penalty / 2 * sum(each.square().sum() for each in network.parameters())


def assert_same(ours, theirs):
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("engine", ENGINES)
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


@pytest.mark.parametrize(
    "settings",
    [{"penalty": 0.03}, {"weight_decay": 0.03, "rate_scales": {"0.weight": 0.5}}],
    ids=["penalty", "decay"],
)
def test_the_line_search_of_lbfgs_sees_the_whole_objective(settings):
    network = random_network([3, 6, 1], 0)
    engine = AutogradEngine(Member(deepcopy(network), ROWS, Lbfgs(), **settings))
    losses = engine.steps([[1.0]] * 8, [[None]] * 8)
    assert losses[0, 0] == pytest.approx(objective(network, 0).item())
    plain = torch.optim.LBFGS(
        network.parameters(), max_iter=8, max_eval=100, line_search_fn="strong_wolfe"
    )

    def closure():
        plain.zero_grad()
        value = objective(network, 0.03)
        value.backward()
        return value.detach()

    plain.step(closure)
    assert_same(engine.networks()[0], network)


class Amsgrad(AdamW):
    name = "amsgrad"


@pytest.mark.parametrize(
    ("engine", "optimizer"),
    [("tuned", Lbfgs()), ("tuned", Amsgrad()), ("stacked", Amsgrad())],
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
        ("sgd", "tuned", "cpu", "tuned"),
        ("muon", "stacked", "cpu", "stacked"),
        ("soap", "stacked", "cuda", "stacked"),
        ("lbfgs", "tuned", "cpu", "autograd"),
        ("lbfgs", "stacked", "cuda", "autograd"),
    ],
)
def test_planning_falls_to_an_engine_that_has_the_optimiser(optimizer, wanted, device, engine):
    found = able_to_run(optimizer, Compute(engine=wanted, device=device))
    assert found == Compute(engine=engine, device=device)


@pytest.mark.parametrize("study", ["grid", "separation"])
def test_an_unknown_optimiser_is_refused_by_name(study):
    with pytest.raises(InputError, match=r"'adam'.*'adamw'"):
        parse_config({study: {"training": {"optimizer": "adam"}}})


@pytest.mark.parametrize(
    ("optimizer", "engine"),
    [*product(["sgd", "muon", "soap"], ENGINES), ("lbfgs", "autograd")],
)
def test_a_run_that_overflows_has_diverged(optimizer, engine):
    """A path goes on to its next check, so that SOAP's bases are refreshed from NaNs."""
    both = {"hidden_layers": 2, "seed": 0, "compute": Compute(engine=engine)}
    training = Training(optimizer=optimizer, lr=1e30, **TINY)
    descent = Descent(widths=(5, 5), steps=25, lr=1e30, optimizer=optimizer)
    specs = [
        GridSpec(task=TaskRef(name="smooth_regression"), budget=100, training=training, **both),
        PathSpec(task=TaskRef(name="ball"), d=1, samples=20, lam=0.1, method=descent, **both),
    ]
    assert [result.status for result in execute(specs)] == ["diverged"] * 2


class RmsProp(Optimizer):
    """As CONTRIBUTING.md shows it."""

    name = "rmsprop"
    defaults = {"lr": 0.003, "weight_decay": 0.0}  # noqa: RUF012

    def build(self, groups):
        return torch.optim.RMSprop(groups)


@pytest.fixture
def with_rmsprop(monkeypatch):
    monkeypatch.setattr("trainables.optimizers.catalogue.OPTIMIZERS", [*OPTIMIZERS, RmsProp])


ENGINE_OF = dict.fromkeys(["adamw", "sgd", "muon", "soap"], "tuned")
ENGINE_OF |= {"lbfgs": "autograd", "rmsprop": "autograd"}
GRID = {"tasks": "smooth_regression", "hidden_layers": 1, "budgets": 200, "seeds": 0}
BLOCK = {"dims": 2, "samples": 100, "hidden_layers": 1, "seeds": 0, "solver": "descent"}


@pytest.mark.usefixtures("with_rmsprop")
def test_each_optimiser_serves_both_studies_and_the_columns_say_what_ran(tmp_path):
    grid = GRID | {"training": TINY | {"optimizer": [*ENGINE_OF], "batch_size": 40}}
    blocks = [
        BLOCK | {"lambdas": 1, "training": {"optimizer": name, "steps": steps, "width": 4}}
        for name, steps in zip(ENGINE_OF, [300, 300, 300, 300, 20, 300], strict=True)
    ]
    blocks.append(BLOCK | {"lambdas": 1, "solver": "convex", "convex": {"max_rounds": 2}})
    config = {"grid": grid, "separation": blocks}
    results = depthsep.run(config, tmp_path, executor="process", report=False)
    runs, path = results.runs, results.path.dropna(subset="optimizer")
    assert len(path) == len(results.path) - 1
    for table in (runs, path):
        assert dict(zip(table.optimizer, table.engine, strict=True)) == ENGINE_OF
        assert set(table.status) == {"ok"}
    assert runs.query("optimizer == 'rmsprop'").lr.item() == 0.003
    assert path.cost.max() < 0.01  # the penalty outweighs all else


def first_specs(config, folder):
    plan = make_plan(parse_config(config), folder, "cpu")
    return [job.spec for search in plan.searches for job in next(search.begin())]


def test_lbfgs_takes_all_rows_whatever_the_batch_size(tmp_path):
    training = {"training": {"optimizer": "lbfgs", "batch_size": 16}}
    config = {"grid": GRID | training, "separation": BLOCK | training | {"lambdas": 1}}
    grid, path = sorted(first_specs(config, tmp_path), key=lambda spec: spec.kind)
    assert (grid.training.batch_size, path.method.batch_size) == (None, 100)


@pytest.mark.parametrize("optimizer", ["sgd", "muon", "soap"])
def test_a_start_that_needs_small_steps_gets_them_from_any_optimiser(optimizer, tmp_path):
    block = BLOCK | {"hidden_layers": 2, "lambdas": 1, "starts": ["random", "construction"]}
    specs = first_specs({"separation": block | {"training": {"optimizer": optimizer}}}, tmp_path)
    rates = {spec.start: spec.method.lr for spec in specs}
    assert rates["construction"] == pytest.approx(rates["random"] / 100)
