from copy import deepcopy

import numpy as np
import pytest
import torch

from tests.helpers import take_step
from trainables.data.arrays import Split
from trainables.engines import kernels
from trainables.engines.autograd import AutogradEngine, mean_loss
from trainables.engines.base import Member
from trainables.engines.stacked import StackedEngine
from trainables.engines.tuned import TunedEngine
from trainables.models.networks import random_network, to_matrices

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


@pytest.mark.parametrize("seed", range(20))
def test_product_matches_numpy_and_stays_inside_its_output(seed):
    rng = np.random.default_rng(seed)
    rows, inner, columns = rng.integers(1, 20), rng.integers(1, 40), 16 * rng.integers(1, 6)
    a, b = (
        rng.normal(size=(inner, rows)).astype("f").T,
        rng.normal(size=(inner, columns)).astype("f"),
    )
    before = rng.normal(size=(rows + 6, columns + 16)).astype("f")
    z, old = a @ b, before[:rows, :columns]
    finishes = {
        kernels.SET: z,
        kernels.ADD: z + old,
        kernels.RELU: z.clip(0),
        kernels.MASK: z * (old > 0),
    }
    for finish, value in finishes.items():
        out, expected = before.copy(), before.copy()
        kernels.product(a, b, out[:rows, :columns], finish)
        expected[:rows, :columns] = value
        np.testing.assert_allclose(out, expected, atol=1e-4)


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


@pytest.mark.parametrize("decay", ["weight_decay", "penalty"])
@pytest.mark.parametrize("sizes", SHAPES)
def test_all_engines_follow_one_trajectory(sizes, decay):
    members = [member(sizes, seed, **{decay: 0.05 * (seed + 1)}) for seed in range(2)]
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


def test_a_matrix_too_large_for_the_cache_gives_the_very_sums_of_its_halves():
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape, np.float32) for shape in ((7, 1100), (1100, 1024)))
    whole, halves = np.zeros((2, 7, 1024), np.float32)
    kernels.product(a, b, whole, kernels.SET)
    for half in (slice(0, 512), slice(512, None)):
        kernels.product(a, b[:, half], halves[:, half], kernels.SET)
    assert (whole == halves).all()
    assert whole == pytest.approx(a @ b, abs=1e-3)


@pytest.mark.parametrize("vectors", range(1, 6))
def test_columns_taken_in_pairs_of_vectors_give_the_very_sums_of_single_vectors(vectors):
    random, columns = np.random.default_rng(vectors), 16 * vectors
    x, weights, head = (
        random.standard_normal(shape, np.float32) for shape in ((7, 9), (9, columns), (1, columns))
    )
    x[:, 0] = 1
    whole, strips, mask = np.zeros((3, 7, columns), np.float32)
    kernels.product(x, weights, whole, kernels.SET)
    for strip in (slice(left, left + 16) for left in range(0, columns, 16)):
        kernels.product(x, weights[:, strip], strips[:, strip], kernels.SET)
    assert (whole == strips).all()

    sums, by_lane = np.zeros((2, 7, 16), np.float32)
    kernels.gate(x, weights, head, mask, sums)
    for lane in range(16):  # a lane's sum is a product of that lane's units with their weights
        lane_sums = np.zeros((7, 16), np.float32)
        outer = np.repeat(head[0, lane::16, None], 16, axis=1)
        kernels.product(whole.clip(0)[:, lane::16], outer, lane_sums, kernels.SET)
        by_lane[:, lane] = lane_sums[:, 0]
    assert (mask == (whole > 0)).all()
    assert (sums == by_lane).all()


def test_pruning_dead_units_leaves_the_trajectory_as_it_was():
    whole = member((3, 40, 1), penalty=1e-3)
    with torch.no_grad():
        whole.network[0].weight[::2] = whole.network[0].bias[::2] = 0
        whole.network[-1].weight[:, ::2] = 0
    engine, pruned = TunedEngine(whole), TunedEngine(whole)
    rates, rows = [[0.01]] * 10, [[np.arange(64)]] * 10
    engine.steps(rates, rows)
    pruned.steps(rates, rows)
    pruned.prune(1e-4)
    assert pruned.networks()[0][0].out_features == 20
    np.testing.assert_allclose(pruned.steps(rates, rows), engine.steps(rates, rows), rtol=1e-4)
