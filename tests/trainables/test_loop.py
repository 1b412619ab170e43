"""A run that is paused, saved and continued in a new loop equals an unbroken one."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import safetensors.numpy

from depthsep.fitting.training import teachers
from depthsep.fitting.training.spec import Distillation, FitSpec
from trainables.data.arrays import Fold, Split
from trainables.engines.stacked import StackedEngine
from trainables.execute import execute
from trainables.loop import Loop
from trainables.models.custom import CustomModel
from trainables.models.mlp import Mlp
from trainables.settings import Compute, TaskRef, Training
from trainables.solvers.descent import Descent
from trainables.specs import GridSpec, PathSpec

ENGINES = ["tuned", "autograd", "stacked"]
DROPOUT = """
from torch import nn

def make(inputs, outputs, hidden_layers, width):
    hidden = nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.3)
    return nn.Sequential(*hidden, nn.Linear(width, outputs))
"""


def tensors_of(saved):
    """All but the JSON, which holds a time."""
    return {name: each for name, each in safetensors.numpy.load(saved).items() if name != "json"}


def assert_a_pause_changes_nothing(train, pauses):
    """`train` runs one loop. It is saved after every look, and continued from these saves."""
    saves, run = [], Loop.run

    def saving(loop):
        while not loop.finished:
            loop.advance()
            saves.append(loop.save())

    def continuing(loop):
        loop.load(chosen.pop())
        assert loop.step > 0
        run(loop)
        np.testing.assert_equal(tensors_of(loop.save()), tensors_of(saves[-1]))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Loop, "run", saving)
        unbroken = train()
        patch.setattr(Loop, "run", continuing)
        chosen = [saves[number] for number in pauses]
        for _ in pauses:
            assert train() == unbroken
    return unbroken, saves


def results(specs, sources=None):
    found = execute(specs, sources)
    assert [each.traceback for each in found] == [None] * len(specs)
    times = {"seconds": 0}
    times |= {"seconds_to_threshold": 0} if specs[0].kind == "grid" else {}
    return [replace(each, **times) for each in found]


def grid_spec(engine, model=None, seed=0, **changes):
    settings = {"lr": 0.05, "max_epochs": 60, "patience": 12, "train_rows": 100, "threshold": 0}
    return GridSpec(
        task=TaskRef(name="smooth_regression"),
        hidden_layers=2,
        budget=300,
        seed=seed,
        training=Training(**settings | changes),
        model=model or Mlp(),
        compute=Compute(engine=engine),
        keep_weights=True,
    )


def rows(count, seed):
    x = np.random.default_rng(seed).normal(size=(count, 3)).astype("f")
    return Split(x, np.sin(3 * x[:, 0]))


@pytest.mark.parametrize(("engine", "batch_size"), [*product(ENGINES, [None, 32])])
def test_a_grid_run_continues_before_and_after_its_best_epoch(engine, batch_size):
    spec = grid_spec(engine, batch_size=batch_size, lr=0.1, max_epochs=300, patience=25)
    (result,), _ = assert_a_pause_changes_nothing(lambda: results([spec]), [0, -2, -1])
    assert result.epochs == result.best_epoch + 25


@pytest.mark.parametrize(
    ("engine", "optimizer"), [*product(ENGINES, ["sgd", "muon", "soap"]), ("autograd", "lbfgs")]
)
def test_each_optimiser_continues_with_its_own_state(engine, optimizer):
    """The pause lies between two of SOAP's refreshes."""
    model = Mlp(widths=(18, 5), norm="layer")
    spec = grid_spec(engine, model, optimizer=optimizer, lr=0.01, max_epochs=42, patience=42)
    pause = 0 if engine == "stacked" else 24  # a stack is looked at every 25 steps
    assert_a_pause_changes_nothing(lambda: results([spec]), [pause])


def test_the_members_of_a_stack_that_have_stopped_stay_stopped():
    rates = (1e-3, 0.05, 0.2, 1e30)
    specs = [grid_spec("stacked", seed=seed, lr=lr, patience=2) for seed, lr in enumerate(rates)]
    found, _ = assert_a_pause_changes_nothing(lambda: results(specs), [0, 1])
    assert [each.epochs < 25 for each in found] == [False, True, True, True]


def test_a_users_module_continues_its_dropout_and_its_running_means():
    model = CustomModel(function="own.py:make", code=DROPOUT, arguments={})
    spec = grid_spec("autograd", model, max_epochs=8, batch_size=32)
    assert_a_pause_changes_nothing(lambda: results([spec]), [3])


def path_spec(engine, **settings):
    return PathSpec(
        task=TaskRef(name="sawtooth"),
        d=2,
        samples=150,
        hidden_layers=1,
        seed=0,
        lam=0.03,
        method=Descent(widths=(24,), batch_size=64, **settings),
        compute=Compute(engine=engine),
        keep_weights=True,
    )


@pytest.mark.parametrize("engine", ENGINES)
def test_descent_continues_in_the_middle_of_an_epoch(engine):
    assert_a_pause_changes_nothing(lambda: results([path_spec(engine, steps=220)]), [0])


def test_descent_continues_with_the_units_that_pruning_left():
    spec = path_spec("tuned", steps=2300, prune=True)
    _, saves = assert_a_pause_changes_nothing(lambda: results([spec]), [2, -2])
    assert len(saves[-2]) < 0.8 * len(saves[0])


def test_a_run_of_fit_continues():
    fold = Fold(rows(90, 0), rows(30, 1), rows(30, 2), np.arange(90), np.arange(3), classes=0)
    spec = FitSpec(
        **grid_spec("tuned", max_epochs=5, batch_size=32).model_dump(exclude={"kind", "task"}),
        task=TaskRef(name="table", digest="fold"),
        distillation=Distillation(real_rows=90, synthetic_rows=0, thorough=False),
    )
    assert_a_pause_changes_nothing(lambda: results([spec], {"fold": fold}), [2, -1])


def test_a_teacher_continues_and_remembers_its_least_error():
    held = Split(rows(20, 1).x, -rows(20, 1).y)  # so that its best stretch is an early one
    fold = teachers.FoldRows(rows(100, 0), held, 1, 0)
    assert_a_pause_changes_nothing(lambda: teachers.network(fold)(held.x).tolist(), [2, -9])


def test_a_saved_loop_is_a_safetensors_file_that_only_a_new_loop_takes(monkeypatch):
    loops = []
    monkeypatch.setattr(Loop, "run", lambda loop: (loops.append(loop), loop.advance()))
    execute([grid_spec("autograd")])
    (loop,) = loops
    first_weights = loop.engine.networks()[0][0].weight.tolist()
    assert any(np.array_equal(each, first_weights) for each in tensors_of(loop.save()).values())
    with pytest.raises(ValueError, match="not begun"):
        loop.load(loop.save())


def test_a_stack_gets_many_epochs_from_the_host_at_once(monkeypatch):
    sent, upload = [], StackedEngine.upload_steps

    def counted(self, rates, rows):
        sent.append(len(rates))
        return upload(self, rates, rows)

    monkeypatch.setattr(StackedEngine, "upload_steps", counted)
    results([grid_spec("stacked", patience=60)])
    assert sent == [25, 25, 10]
