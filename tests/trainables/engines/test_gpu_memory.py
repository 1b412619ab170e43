"""What a run holds on a GPU, and what it leaves behind, as far as a CPU can show."""

import gc
import weakref
from contextlib import contextmanager, nullcontext
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch import nn
from torch._subclasses.fake_tensor import DataDependentOutputException, FakeTensorMode

from trainables.data.arrays import Split
from trainables.engines import cuda_graph, stacked_memory, stacked_rows
from trainables.engines.autograd import AutogradEngine
from trainables.engines.base import Member
from trainables.engines.cuda_graph import CudaGraph
from trainables.engines.stacked import StackedEngine
from trainables.engines.stacked_rows import StackedRows
from trainables.engines.stacked_stopping import ValidatingStack
from trainables.execute import execute
from trainables.models.base import Shape
from trainables.models.mlp import Mlp
from trainables.models.networks import random_network, seeded
from trainables.optimizers.muon import Muon
from trainables.optimizers.sgd import Sgd
from trainables.optimizers.soap import Soap
from trainables.settings import Compute, TaskRef, Training
from trainables.specs import GridSpec


def specs(seeds=(0, 1, 2, 3), rates=(1e-3,), engine="stacked"):
    return [
        GridSpec(
            task=TaskRef(name="smooth_regression"),
            hidden_layers=1,
            budget=100,
            seed=seed,
            training=Training(lr=lr, max_epochs=3, train_rows=100, test_rows=30),
            compute=Compute(engine=engine),
            fresh_rows=40,
        )
        for seed in seeds
        for lr in rates
    ]


def split(rows, outputs=1):
    x = np.random.default_rng(rows).normal(size=(rows, 3)).astype("float32")
    return Split(x, x[:, 0] if outputs == 1 else np.arange(rows) % outputs)


@pytest.fixture
def alive(monkeypatch):
    """The engines, graphs and rows that exist, while only reference counts free anything."""
    found = weakref.WeakSet()

    def watch(kind):
        build = kind.__init__

        def watched(self, *arguments):
            found.add(self)
            build(self, *arguments)

        monkeypatch.setattr(kind, "__init__", watched)

    for kind in (StackedEngine, StackedRows, CudaGraph, AutogradEngine):
        watch(kind)
    gc.disable()
    yield found
    gc.enable()


@pytest.mark.parametrize("engine", ["stacked", "autograd"])
def test_no_engine_waits_for_the_garbage_collector(engine, alive):
    torch.optim.SGD([torch.zeros(1)])  # the imports of the first optimiser leave frames in a cycle
    assert {result.status for result in execute(specs(engine=engine))} == {"ok"}
    assert not alive


def test_a_failed_stack_is_freed_before_its_halves_are_tried(alive, monkeypatch):
    attempts, upload = [], StackedEngine.upload_steps

    def short_of_memory(self, rates, rows):
        attempts.append((len(rates[0]), sum(isinstance(each, StackedEngine) for each in alive)))
        if len(rates[0]) > 2:
            raise torch.OutOfMemoryError
        return upload(self, rates, rows)

    monkeypatch.setattr(StackedEngine, "upload_steps", short_of_memory)
    assert [result.status for result in execute(specs())] == ["ok"] * 4
    assert attempts == [(4, 1), (2, 1), (2, 1)]


def test_a_run_trains_in_full_float32_and_puts_the_callers_choice_back(monkeypatch):
    matmul, seen = torch.backends.cuda.matmul, []

    def failing(*_):
        seen.append(matmul.fp32_precision)
        raise RuntimeError

    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    monkeypatch.setattr(StackedEngine, "take_steps", failing)
    execute(specs(seeds=[0]))
    after, matmul.fp32_precision = matmul.fp32_precision, before
    assert (seen, after) == (["ieee"], "tf32")


def test_the_rates_of_one_seed_share_one_copy_of_every_split(monkeypatch):
    copies, pad = [], stacked_rows.padded

    def counted(arrays):
        copies.append(len(arrays))
        return pad(arrays)

    monkeypatch.setattr(stacked_rows, "padded", counted)
    stack = specs(seeds=(0, 1), rates=(1e-3, 1e-2, 1e-1))
    together = [result.fresh_test_score for result in execute(stack)]
    assert set(copies) == {2}
    alone = [execute([spec])[0].fresh_test_score for spec in stack]
    assert together == pytest.approx(alone, abs=1e-4)


def test_shared_rows_count_once_against_a_trials_memory(monkeypatch):
    def parts(splits):
        members = [Member(random_network([3, 2, 1], 0), train) for train in splits]
        return [*stacked_memory.parts_that_fit(members, 64, "cpu")]

    monkeypatch.setattr(stacked_memory, "_BYTES_ON_A_CPU", 1e7)
    assert parts([split(100_000)] * 4) == [slice(0, 4)]
    assert parts([split(100_000) for _ in range(4)]) == [slice(0, 2), slice(2, 4)]


@contextmanager
def another_device():
    """Fake tensors refuse to mix devices, and to be read. Torch's CPU build cannot fake "cuda"."""
    with FakeTensorMode(allow_non_fake_inputs=True):
        yield
        with pytest.raises(RuntimeError, match="same device"):
            torch.zeros(2, device="meta") + torch.zeros(2)
        with pytest.raises(DataDependentOutputException):
            torch.zeros((), device="meta").item()


@pytest.mark.parametrize(
    ("model", "outputs", "sizes", "settings"),
    [
        (Mlp(), 1, (9, 9, 9), {"penalise_biases": False}),
        (Mlp(activation="gelu", residual=True, norm="layer"), 3, (9, 8, 9), {"optimizer": Sgd()}),
        (Mlp(), 1, (9, 9, 9), {"optimizer": Muon()}),
        (Mlp(), 1, (9, 9, 9), {"optimizer": Soap()}),
    ],
)
def test_steps_and_validation_never_touch_the_host(model, outputs, sizes, settings):
    splits = [*map({size: split(size, outputs) for size in sizes}.get, sizes)]
    members = [
        Member(model.build(Shape(3, outputs, 1 + (outputs > 1)), 4), each, **settings)
        for each in splits
    ]
    engine = ValidatingStack(members, "meta", splits, Training())
    steps = engine.upload_steps([[0.1] * 3] * 2, [[None] * 3, [np.arange(n - 4) for n in sizes]])
    with another_device():
        readings = engine.end_epoch(engine.take_steps(steps).mean(dim=0))
        engine.restore()
    assert (readings.device.type, readings.shape) == ("meta", (3, 3))


def test_a_users_module_and_its_rows_go_to_the_device():
    network = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 1))
    engine = AutogradEngine(Member(network, split(9), Sgd()), "meta")
    with another_device():
        losses = [engine._step(0.1, rows) for rows in (None, np.arange(4))]
    assert {loss.device.type for loss in losses} == {"meta"}
    assert network[0].weight.is_meta


def test_dropout_on_a_gpu_is_seeded_and_its_generator_put_back(monkeypatch):
    cuda = Mock(**{"current_device.return_value": 0, "get_rng_state.return_value": "before"})
    for name in ("current_device", "get_rng_state", "set_rng_state", "manual_seed"):
        monkeypatch.setattr(torch.cuda, name, getattr(cuda, name))
    with seeded(7, "cuda"):
        cuda.manual_seed.assert_called_once_with(7)
    cuda.set_rng_state.assert_called_once_with("before", 0)


def test_a_graph_is_recorded_once_with_collection_off_and_does_each_calls_work(monkeypatch):
    graph, collecting = Mock(), []
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: graph)
    monkeypatch.setattr(torch.cuda, "graph", lambda *_, **__: nullcontext())
    monkeypatch.setattr(cuda_graph, "_on_side_stream", nullcontext)
    replayed = CudaGraph("cuda")
    for _ in range(7):
        replayed.run(lambda: collecting.append(gc.isenabled()))
    assert (collecting, graph.replay.call_count) == ([True, True, True, False], 4)
    assert gc.isenabled()
