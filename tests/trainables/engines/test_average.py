"""The running average of the weights, against torch's."""

from itertools import product

import numpy as np
import pytest
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from tests.trainables.test_loop import (
    DROPOUT,
    ENGINES,
    assert_a_pause_changes_nothing,
    grid_spec,
    path_spec,
    results,
    rows,
)
from trainables.engines.base import Member
from trainables.engines.choose import make_engine
from trainables.models.custom import CustomModel
from trainables.models.networks import random_network
from trainables.optimizers.catalogue import optimizer_named
from trainables.settings import Compute

ROWS = rows(40, 0)
CASES = [*product(ENGINES, ["adamw", "sgd", "muon", "soap"]), ("autograd", "lbfgs")]


@pytest.mark.parametrize("sizes", [[3, 6, 1], [3, 6, 5, 1]], ids=["shallow", "deep"])
@pytest.mark.parametrize(("engine", "optimizer"), CASES)
def test_it_is_torchs_average_of_the_steps_that_are_taken_without_it(engine, optimizer, sizes):
    def make(average):
        member = Member(random_network(sizes, 0), ROWS, optimizer_named(optimizer), average=average)
        return make_engine([member], Compute(engine=engine))

    ours, plain, losses = make(0.8), make(0), []
    theirs = AveragedModel(random_network(sizes, 0), multi_avg_fn=get_ema_multi_avg_fn(0.8))
    for _ in range(6):
        losses += plain.steps([[0.05]], [[None]]).tolist()
        theirs.update_parameters(plain.networks()[0])
    assert ours.steps([[0.05]] * 2, [[None]] * 2).tolist() == losses[:2]
    assert ours.steps([[0.05]] * 4, [[None]] * 4).tolist() == losses[2:]
    expected = theirs(torch.tensor(ROWS.x)).detach()
    np.testing.assert_allclose(ours.predict([ROWS.x])[0], expected, atol=1e-5)
    ours.keep(0)
    ours.steps([[0.05]], [[None]])
    ours.restore()
    torch.testing.assert_close(ours.networks()[0].state_dict(), theirs.module.state_dict())


@pytest.mark.parametrize("engine", ENGINES)
def test_a_grid_run_validates_and_keeps_the_average_across_a_pause(engine):
    spec = grid_spec(engine, average=0.9, max_epochs=30, patience=30)
    (result,), _ = assert_a_pause_changes_nothing(lambda: results([spec]), [0])
    (plain,) = results([grid_spec(engine, max_epochs=30, patience=30)])
    assert result.curve["train_loss"] == plain.curve["train_loss"]
    assert result.curve["val_score"][1:] != plain.curve["val_score"][1:]
    assert result.val_score >= max(result.curve["val_score"]) - 1e-5


def test_a_users_module_with_buffers_continues_its_average():
    model = CustomModel(function="own.py:make", code=DROPOUT, arguments={})
    spec = grid_spec("autograd", model, max_epochs=6, average=0.9)
    assert_a_pause_changes_nothing(lambda: results([spec]), [3])


def test_pruning_keeps_the_average_of_the_units_that_are_left():
    spec = path_spec("tuned", steps=2300, prune=True, average=0.99)
    (pruned,), saves = assert_a_pause_changes_nothing(lambda: results([spec]), [-2])
    (whole,) = results([path_spec("tuned", steps=2300, average=0.99)])
    (plain,) = results([path_spec("tuned", steps=2300)])
    assert len(saves[-2]) < 0.8 * len(saves[0])
    assert pruned.train_loss == pytest.approx(whole.train_loss, rel=1e-2)
    assert whole.weights != plain.weights
