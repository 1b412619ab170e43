"""What a GPU runs, on the CPU."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from analysis.store.writing import Store
from study.config.files import parse_config
from study.execution.capacity import needs_of
from study.execution.run_queue import RunQueue
from study.planning.plan import make_plan
from tests.helpers import ROOT
from trainables.data.arrays import Split
from trainables.engines import stacked, stacked_memory, stacked_stopping
from trainables.engines.base import Member
from trainables.execute import execute, stacks
from trainables.models.networks import hidden_widths
from trainables.models.penalised import PenalisedModel
from trainables.optimizers.adamw import AdamW
from trainables.optimizers.muon import Muon
from trainables.optimizers.soap import Soap
from trainables.settings import Compute, TaskRef, Training
from trainables.specs import GridSpec, TrainedSpec

RATES = (1e-3, 3e-2, 1e30)


def results(task, engine, **changes):
    settings = {"max_epochs": 60, "patience": 7, "train_rows": 251, "threshold": 0.5} | changes
    specs = [
        GridSpec(
            task=TaskRef(name=task),
            hidden_layers=2,
            budget=400,
            seed=seed,
            training=Training(lr=lr, **settings),
            compute=Compute(engine=engine),
        )
        for seed, lr in enumerate(RATES)
    ]
    times = ("started", "seconds", "seconds_to_threshold")
    return [{k: v for k, v in asdict(each).items() if k not in times} for each in execute(specs)]


CASES = [
    ("smooth_regression", {"batch_size": 64}),
    ("sparse_parity", {}),
    ("sparse_parity", {"batch_size": 100, "checkpoint": "loss"}),
]


@pytest.mark.parametrize(("task", "changes"), CASES)
def test_each_member_stops_and_is_restored_as_if_it_were_alone(task, changes):
    together, alone = (results(task, engine, **changes) for engine in ("stacked", "autograd"))
    assert [each["status"] for each in together] == ["ok", "ok", "diverged"]
    assert together[0]["epochs"] != together[1]["epochs"]
    for ours, reference in zip(together[:2], alone[:2], strict=True):
        assert ours.pop("curve")["epoch"] == reference.pop("curve")["epoch"]
        assert ours == pytest.approx(reference, abs=2e-3)


class Recorded:
    """As a CUDA graph does, it repeats the operations of one call, and none of its Python."""

    def __init__(self, device):
        self.graph = None

    def run(self, work):
        if self.graph is None:
            self.graph = make_fx(lambda: work())()
        else:
            self.graph()


@pytest.mark.parametrize(("task", "changes"), CASES[:2])
def test_steps_and_validation_can_be_replayed_without_their_python(task, changes, monkeypatch):
    changes = changes | {"max_epochs": 14}
    eager = results(task, "stacked", **changes)
    monkeypatch.setattr(stacked, "CudaGraph", Recorded)
    monkeypatch.setattr(stacked_stopping, "CudaGraph", Recorded)
    assert results(task, "stacked", **changes) == eager


def test_a_stack_that_is_too_large_for_memory_trains_in_parts(monkeypatch):
    whole, sizes, build = (
        results("smooth_regression", "stacked", max_epochs=5),
        [],
        stacked.StackedEngine.__init__,
    )

    def counted(self, members, device):
        sizes.append(len(members))
        build(self, members, device)

    monkeypatch.setattr(stacked_memory, "_BYTES_ON_A_CPU", 5e6)
    monkeypatch.setattr(stacked.StackedEngine, "__init__", counted)
    parts = results("smooth_regression", "stacked", max_epochs=5)
    assert sizes == [2, 1]
    assert [each["test_score"] for each in parts] == pytest.approx(
        [each["test_score"] for each in whole], abs=1e-4
    )


def test_only_runs_that_use_the_gpu_hold_a_share_of_it(tmp_path):
    grid = {"tasks": "smooth_regression", "hidden_layers": 1, "budgets": 100, "seeds": range(40)}
    variants = {"plain": {}, "gelu": {"model": {"activation": "gelu"}}}
    config = parse_config({"grid": grid | {"variants": variants}, "theory": {"dims": 3}})
    queue, trials = RunQueue(make_plan(config, tmp_path, "cuda"), Store(tmp_path)), []
    while jobs := queue.take():
        (device,) = {job.device for job in jobs}
        trials.append((needs_of(device).get("GPU", 0), len(jobs)))
    assert [size for gpu, size in trials if gpu] == [40, 40]
    assert [size for gpu, size in trials if not gpu] == [1]


def first_gpu_specs(config, folder):
    """The specs that a study on a GPU begins with, and their sources."""
    plan = make_plan(parse_config(config), folder, "cuda")
    specs = [job.spec for search in plan.searches for job in next(search.begin())]
    return [spec for spec in specs if isinstance(spec, TrainedSpec)], plan.sources


def moved(specs, **changes):
    return [
        spec.model_copy(update={"compute": spec.compute.model_copy(update=changes)})
        for spec in specs
    ]


def assert_agrees_with_autograd(specs, sources, fields):
    """Torch takes "cpu:0" for the CPU, and the specs take it for a GPU."""
    assert {spec.compute for spec in specs} == {Compute(engine="stacked", device="cuda")}
    together = execute(moved(specs, device="cpu:0"), sources)
    alone = execute(moved(specs, engine="autograd", device="cpu"), sources)
    for ours, reference in zip(together, alone, strict=True):
        assert ours.status == "ok", ours.traceback
        expected = [getattr(reference, name) for name in fields]
        assert [getattr(ours, name) for name in fields] == pytest.approx(expected, rel=2e-3)


@pytest.fixture
def trained(monkeypatch):
    """The members of each stack that takes a step."""
    seen, build, step = [], stacked.StackedEngine.__init__, stacked.StackedEngine.take_steps

    def remember(self, members, device):
        build(self, members, device)
        self.members = members

    def note(self, steps):
        if not seen or seen[-1] is not self.members:
            seen.append(self.members)
        return step(self, steps)

    monkeypatch.setattr(stacked.StackedEngine, "__init__", remember)
    monkeypatch.setattr(stacked.StackedEngine, "take_steps", note)
    return seen


GRID = {"hidden_layers": 2, "budgets": 400, "seeds": [0, 1]}
ROWS = {"train_rows": 200, "test_rows": 100}
OF_GRID = ("val_loss", "test_score", "final_train_loss", "best_epoch")
BLOCK = {"dims": 2, "samples": 100, "hidden_layers": 1, "seeds": [0, 1, 2], "solver": "descent"}
OF_PATH = ("train_loss", "test_loss", "cost")
MODERN = {"activation": "gelu", "residual": True, "norm": "layer"}


@pytest.mark.parametrize(
    ("model", "optimizer"),
    [
        ({"activation": "tanh"}, "adamw"),
        (MODERN | {"init": "mup"}, "adamw"),
        ({"init": "mup"}, "sgd"),
        ({"activation": "tanh"}, "muon"),
        ({"activation": "tanh"}, "soap"),
    ],
)
def test_a_gpu_stacks_every_built_in_model(model, optimizer, trained, monkeypatch, tmp_path):
    monkeypatch.setattr(stacked, "CudaGraph", Recorded)
    training = {"optimizer": optimizer, "lr": 1e-2, "weight_decay": 0.5, "max_epochs": 12}
    grid = GRID | {"tasks": "smooth_regression", "model": model, "training": training | ROWS}
    assert_agrees_with_autograd(*first_gpu_specs({"grid": grid}, tmp_path), OF_GRID)
    assert [*map(len, trained)] == [2]


@pytest.mark.parametrize("model", [{"linear_layers": 2}, {"penalise_biases": False}])
def test_a_gpu_stacks_the_norm_studys_models(model, trained, tmp_path):
    block = BLOCK | {"model": model, "lambdas": [1e-3, 0.1], "training": {"width": 8, "steps": 10}}
    assert_agrees_with_autograd(*first_gpu_specs({"separation": block}, tmp_path), OF_PATH)
    assert [*map(len, trained)] == [6]


@pytest.mark.parametrize("optimizer", [AdamW(), Muon(), Soap()], ids=lambda each: each.name)
def test_no_product_has_an_inner_size_of_one(optimizer):
    """A GPU sends those to Triton. They come of one input, one unit, one output or one row."""
    x = np.ones((5, 1), np.float32)
    network = PenalisedModel(linear_layers=1).build(1, [3, 1, 3], 1, seed=0)
    engine = stacked.StackedEngine([Member(network, Split(x, x[:, 0]), optimizer)] * 2, "cpu")
    with torch.profiler.profile(record_shapes=True, acc_events=True) as profile:
        engine.steps([[0.1] * 2] * 2, [[None] * 2, [np.arange(1)] * 2])
    assert min(each.input_shapes[0][2] for each in profile.events() if each.name == "aten::bmm") > 1


def test_a_users_module_gets_the_gpu_through_autograd():
    model = "examples/my_models.py:gated"
    grid = GRID | {"tasks": "smooth_regression", "model": model}
    specs, _ = first_gpu_specs(
        {"grid": grid, "separation": BLOCK | {"model": {"name": model}}}, ROOT
    )
    assert {(spec.kind, spec.compute.engine, spec.compute.device) for spec in specs} == {
        ("grid", "autograd", "cuda"),
        ("path", "autograd", "cuda"),
    }


@pytest.mark.parametrize(("classes", "batch_size"), [(False, 1000), (True, 32)])
def test_a_tables_splits_stack_though_their_sizes_differ(classes, batch_size, trained, tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 3)), columns=["a", "b", "y"])
    table["y"] += 2 * table["a"]
    if classes:
        table["y"] = np.where(table["y"] > 0, "high", "low")
    table.assign(site=random.integers(40, size=200)).to_csv(tmp_path / "t.csv", index=False)
    grid = GRID | {
        "tasks": {"name": "t.csv", "target": "y", "group": "site"},
        "seeds": range(4),
        "training": {"max_epochs": 5, "batch_size": batch_size},
    }
    assert_agrees_with_autograd(*first_gpu_specs({"grid": grid}, tmp_path), OF_GRID)
    assert any(len({len(member.train) for member in stack}) > 1 for stack in trained)


def test_tables_of_other_shapes_train_apart_at_the_first_attempt(trained, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=["y", "a", "b"])
    table.to_csv(tmp_path / "wide.csv", index=False)
    table.drop(columns="b").to_csv(tmp_path / "narrow.csv", index=False)
    grid = GRID | {"tasks": {"name": "*.csv", "target": "y"}, "training": {"max_epochs": 3}}
    specs, sources = first_gpu_specs({"grid": grid}, tmp_path)
    specs.sort(key=lambda spec: spec.seed)  # or the halves of a retry would be the two tables
    assert len(stacks(specs)) == 1
    assert_agrees_with_autograd(specs, sources, OF_GRID)
    assert [*map(len, trained)] == [2, 2]


def test_the_seeds_of_a_traced_path_stack_though_they_lose_different_units(trained, tmp_path):
    path = {"lambda_path": {"points": 3}, "lambda_range": [0.05, 0.1]}
    block = BLOCK | path | {"training": {"width": 16, "steps": 100, "lr": 0.03}}
    specs, sources = first_gpu_specs({"separation": block}, tmp_path)
    assert_agrees_with_autograd(specs, sources, (*OF_PATH, "error_floor"))
    assert [*map(len, trained)] == [3, 3, 3]
    assert len({hidden_widths(member.network)[0] for member in trained[-1]}) > 1
    assert len(stacks(moved(specs, device="cpu"))) == 3
