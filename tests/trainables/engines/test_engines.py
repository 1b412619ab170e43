from copy import deepcopy

import numpy as np
import pytest
import torch

from tests.helpers import take_step
from trainables.data.arrays import Split
from trainables.engines.autograd import AutogradEngine, mean_loss
from trainables.engines.base import Member
from trainables.engines.stacked import StackedEngine
from trainables.engines.tuned import TunedEngine
from trainables.models.networks import random_network, to_matrices
from trainables.optimizers.adamw import AdamW
from trainables.optimizers.sgd import Sgd
from trainables.optimizers.soap import Soap

SHAPES = [
    (3, 17, 1),
    (20, 1100, 2),
    (4, 16, 3),
    (1, 1, 1),
    (5, 33, 7, 1),
    (8, 9, 16, 5, 2),
    (2, 5, 5, 20),
]


def member(sizes, seed=0, rows=301, **decay):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, sizes[0])).astype("float32")
    y = rng.integers(sizes[-1], size=rows) if sizes[-1] > 1 else np.sin(x[:, 0])
    return Member(random_network(sizes, seed), Split(x, y), **decay)


def assert_same(first, second, atol):
    for a, b in zip(to_matrices(first), to_matrices(second), strict=True):
        np.testing.assert_allclose(a, b, atol=atol)


@pytest.mark.parametrize("sizes", SHAPES)
def test_tuned_gradients_equal_autograd(sizes):
    subject = member(sizes)
    engine = TunedEngine(subject)
    (loss,) = take_step(engine, [0.0], [None])
    reference = mean_loss(
        subject.network(torch.tensor(subject.train.x)), torch.tensor(subject.train.y)
    )
    reference.backward()
    assert loss == pytest.approx(reference.item(), rel=1e-5)
    for ours, layer in zip(engine._gradients, subject.network[::2], strict=True):
        expected = torch.cat([layer.bias.grad[None], layer.weight.grad.T]).numpy()
        np.testing.assert_allclose(ours[:, : expected.shape[1]], expected, atol=2e-6)
        assert not ours[:, expected.shape[1] :].any()


@pytest.mark.parametrize("sizes", SHAPES)
def test_all_engines_follow_one_trajectory(sizes):
    members = [member(sizes, 0, weight_decay=0.5), member(sizes, 1, penalty=0.1)]
    stacked, rates = StackedEngine(members, "cpu"), [1e-3, 2e-3]
    singles = [(AutogradEngine(each), TunedEngine(each)) for each in members]
    rng = np.random.default_rng(0)
    for step in range(12):
        rows = [rng.permutation(301)[:50] if step % 2 else None for _ in members]
        losses = take_step(stacked, rates, rows)
        for i, pair in enumerate(singles):
            for engine in pair:
                assert take_step(engine, [rates[i]], [rows[i]])[0] == pytest.approx(
                    losses[i], rel=1e-3
                )
    for network, (reference, tuned) in zip(stacked.networks(), singles, strict=True):
        assert_same(network, reference.networks()[0], 3e-4)
        assert_same(tuned.networks()[0], reference.networks()[0], 3e-4)


@pytest.mark.parametrize("make", [TunedEngine, AutogradEngine, lambda m: StackedEngine([m], "cpu")])
def test_restore_returns_to_the_kept_weights(make):
    subject = member((3, 6, 6, 1))
    engine = make(subject)
    take_step(engine, [0.1], [None])
    engine.keep(0)
    kept = deepcopy(engine.networks()[0])
    take_step(engine, [0.1], [None])
    engine.restore()
    expected = kept(torch.tensor(subject.train.x)).detach()
    np.testing.assert_allclose(engine.predict([subject.train.x])[0], expected, atol=1e-5)


@pytest.mark.parametrize(("optimizer", "left"), [(AdamW(), 20), (Sgd(), 20), (Soap(), 40)])
def test_pruning_dead_units_leaves_the_trajectory_as_it_was(optimizer, left):
    whole = member((3, 40, 1), penalty=1e-3, optimizer=optimizer)
    with torch.no_grad():
        whole.network[0].weight[::2] = whole.network[0].bias[::2] = 0
        whole.network[-1].weight[:, ::2] = 0
    engine, pruned = TunedEngine(whole), TunedEngine(whole)
    rates, rows = [[0.01]] * 10, [[np.arange(64)]] * 10
    engine.steps(rates, rows)
    pruned.steps(rates, rows)
    pruned.prune(1e-4)
    assert pruned.networks()[0][0].out_features == left
    np.testing.assert_allclose(pruned.steps(rates, rows), engine.steps(rates, rows), rtol=1e-4)
