"""Distillation, and the runs of `fit`."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from depthsep.fitting.training.ensemble import train_ensemble
from depthsep.fitting.training.spec import Distillation, FitSpec
from depthsep.fitting.training.synthetic import synthetic_rows
from tests.helpers import take_step
from trainables.data.arrays import Fold, Split
from trainables.data.tasks.sources import digest, pack, unpack
from trainables.engines.autograd import AutogradEngine
from trainables.engines.base import Member
from trainables.engines.stacked import StackedEngine
from trainables.engines.tuned import TunedEngine
from trainables.execute import execute
from trainables.models.mlp import Mlp
from trainables.models.networks import random_network, to_matrices
from trainables.settings import TaskRef, Training


def rows(count, seed, target=lambda x: np.sign(x[:, 0]) + x[:, 1]):
    x = np.random.default_rng(seed).normal(size=(count, 4)).astype("f")
    return Split(x, target(x).astype("f"))


FOLD = Fold(rows(200, 0), rows(60, 1), rows(60, 2), np.arange(200), np.arange(4), classes=0)


def run(fold, hidden_layers=2, budget=300):
    known = digest("", fold.train, fold.val, fold.test)
    spec = FitSpec(
        task=TaskRef(name="table", digest=known),
        hidden_layers=hidden_layers,
        budget=budget,
        seed=0,
        training=Training(lr=0.02, max_epochs=20, batch_size=128),
        model=Mlp(init="torch"),
        distillation=Distillation(real_rows=200, synthetic_rows=2000, thorough=False),
        keep_weights=True,
    )
    return execute([spec], {known: fold})[0]


@pytest.mark.parametrize("sizes", [(5, 20, 2), (5, 9, 3), (5, 17, 8, 4)])
def test_every_engine_learns_the_same_from_probabilities(sizes):
    rng = np.random.default_rng(0)
    x, logits = rng.normal(size=(300, 5)), rng.normal(size=(300, sizes[-1]))
    member = Member(
        random_network(sizes, 0), Split(x.astype("f"), softmax(logits, axis=1).astype("f"))
    )
    engines = [AutogradEngine(member), TunedEngine(member), StackedEngine([member], "cpu")]
    losses = [[take_step(engine, [0.01], [None])[0] for _ in range(10)] for engine in engines]
    np.testing.assert_allclose(losses[1:], [losses[0]] * 2, rtol=1e-4)


def test_the_input_penalty_shortens_each_inputs_weights_by_one_amount():
    start = random_network([4, 7, 3, 1], 0)
    engine, before = TunedEngine(Member(start, FOLD.train)), to_matrices(start)[0]
    lengths = np.linalg.norm(before[1:], axis=1)
    engine.shrink_inputs(float(np.median(lengths)))
    after = to_matrices(engine.networks()[0])[0]
    expected = np.maximum(lengths - np.median(lengths), 0)
    np.testing.assert_allclose(after[1:], before[1:] * (expected / lengths)[:, None], atol=1e-6)
    np.testing.assert_array_equal(after[0], before[0])


def test_synthetic_rows_keep_categories_whole_and_are_mostly_new():
    rng = np.random.default_rng(0)
    x = np.hstack([rng.normal(size=(300, 3)), np.eye(4)[rng.integers(4, size=300)]]).astype("f")
    made, _ = synthetic_rows(x, np.array([0, 1, 2, 3, 3, 3, 3]), 10_000, rng)
    assert (np.sort(made[:, 3:]) == [0, 0, 0, 1]).all()
    assert len(np.unique(made, axis=0)) > 8000
    np.testing.assert_allclose(made.mean(axis=0), x.mean(axis=0), atol=0.06)


def teachers(target, thorough):
    fold = replace(FOLD, train=rows(600, 0, target), groups=np.arange(600))
    return train_ensemble(fold, thorough, seed=0)


@pytest.mark.slow
def test_a_kind_of_teacher_with_no_weight_is_trained_no_further():
    x, ensemble = rows(200, 1).x, teachers(lambda x: x.sum(axis=1), thorough=True)
    assert [len(fold) for fold in ensemble.folds] == [1] * 4
    np.testing.assert_allclose(ensemble.label(x)[:, 0], x.sum(axis=1), atol=0.01)


@pytest.mark.slow
def test_the_panel_trusts_the_kind_of_teacher_that_suits_the_table():
    def weights(target):
        return teachers(target, thorough=False).weights

    assert weights(lambda x: np.floor(3 * x[:, 0]) % 2).argmax() == 0  # boosting
    assert weights(lambda x: x.sum(axis=1)).argmax() == 2  # linear


def test_validation_and_test_rows_never_reach_the_weights():
    first = run(FOLD)
    other = run(replace(FOLD, val=rows(50, 8, lambda x: -x[:, 2]), test=FOLD.test[:0]))
    assert first.val_score > 0.9 > 0 > other.val_score
    assert first.weights == other.weights == run(unpack(pack(FOLD))).weights


def test_a_dead_network_is_a_failure_and_has_no_score():
    result = run(
        FOLD, hidden_layers=8, budget=21
    )  # one unit a layer, and one that is off is enough
    assert (result.status, result.val_score, result.weights) == ("diverged", None, None)
    assert "dead" in result.error
