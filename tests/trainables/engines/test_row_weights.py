"""Every engine minimises the batch's mean of weight × loss."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from tests.helpers import take_step
from trainables.data.arrays import Split
from trainables.data.scores import loss, score
from trainables.engines.autograd import AutogradEngine
from trainables.engines.base import Member
from trainables.engines.stacked import StackedEngine
from trainables.engines.stacked_stopping import ValidatingStack
from trainables.engines.tuned import TunedEngine
from trainables.models.networks import random_network, to_matrices
from trainables.settings import Training

ENGINES = {
    "tuned": TunedEngine,
    "autograd": AutogradEngine,
    "stacked": lambda member: StackedEngine([member], "cpu"),
}
PROBLEMS = [
    ("quantity", (3, 17, 1)),
    ("quantity", (3, 9, 7, 1)),
    ("class", (3, 17, 2)),
    ("class", (3, 9, 7, 4)),
    ("probabilities", (3, 17, 2)),
    ("probabilities", (3, 9, 7, 4)),
]


def weighted_rows(kind, outputs, rows=600, seed=0):
    """More rows than a tile holds. The weights do not average 1, and some are 0."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3)).astype("f")
    targets = {
        "quantity": np.sin(x[:, 0]) + 1,
        "class": rng.integers(outputs, size=rows),
        "probabilities": rng.dirichlet(np.ones(outputs), rows).astype("f"),
    }
    weights = rng.integers(4, size=rows).astype("f")
    weights.flags.writeable = False  # as in Ray's object store
    return Split(x, targets[kind], weights)


def torch_loss(network, rows):
    outputs, y = network(torch.tensor(rows.x)), torch.tensor(rows.y)
    if rows.has_classes:
        losses = torch.nn.CrossEntropyLoss(reduction="none")(outputs, y)
    else:
        losses = (outputs[:, 0] - y) ** 2
    return losses @ torch.tensor(rows.weights) / len(rows)


def assert_same(first, second):
    for a, b in zip(to_matrices(first), to_matrices(second), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-4)


@pytest.mark.parametrize(("kind", "sizes"), PROBLEMS)
@pytest.mark.parametrize("name", ENGINES)
def test_weighted_steps_are_those_of_plain_torch(name, kind, sizes):
    rows, reference = weighted_rows(kind, sizes[-1]), random_network(sizes, 0)
    # Adam ignores the scale of a gradient, unless a penalty is added to it.
    engine = ENGINES[name](Member(deepcopy(reference), rows, penalty=0.1))
    adam = torch.optim.Adam(reference.parameters(), lr=0.01, weight_decay=0.1)
    for step in range(6):
        batch = np.random.default_rng(step).permutation(600)[:290] if step % 2 else None
        adam.zero_grad()
        expected = torch_loss(reference, rows if batch is None else rows[batch])
        expected.backward()
        adam.step()
        assert take_step(engine, [0.01], [batch])[0] == pytest.approx(expected.item(), rel=1e-4)
    assert_same(engine.networks()[0], reference)


@pytest.mark.parametrize(("kind", "sizes"), PROBLEMS)
@pytest.mark.parametrize("name", ENGINES)
def test_counts_as_weights_give_the_steps_of_repeated_rows(name, kind, sizes):
    rows = weighted_rows(kind, sizes[-1])
    counts = rows.weights.astype(int)
    weighted, repeated = (
        ENGINES[name](Member(random_network(sizes, 0), split, penalty=0.1))
        for split in (
            Split(rows.x, rows.y, rows.weights / rows.weights.mean()),
            Split(rows.x.repeat(counts, axis=0), rows.y.repeat(counts, axis=0)),
        )
    )
    for _ in range(4):
        expected = take_step(repeated, [0.01], [None])
        assert take_step(weighted, [0.01], [None]) == pytest.approx(expected, rel=1e-4)
    assert_same(weighted.networks()[0], repeated.networks()[0])


@pytest.mark.parametrize(("kind", "outputs"), [("quantity", 1), ("class", 3)])
def test_a_stack_of_unequal_members_trains_and_validates_by_their_own_weights(kind, outputs):
    splits = [weighted_rows(kind, outputs, 50 + 10 * seed, seed) for seed in range(3)]
    splits[1] = Split(splits[1].x, splits[1].y)
    members = [Member(random_network((3, 8, outputs), 0), split) for split in splits]
    stack = ValidatingStack(members, "cpu", splits, Training(checkpoint="loss"))
    singles = [TunedEngine(member) for member in members]
    for batches in ([None] * 3, [np.arange(len(split))[::2] for split in splits]):
        pairs = zip(singles, batches, strict=True)
        expected = [take_step(single, [0.01], [batch])[0] for single, batch in pairs]
        assert take_step(stack, [0.01] * 3, batches) == pytest.approx(expected, rel=1e-4)

    _, scores, merits = stack.end_epoch(torch.zeros(3)).T.tolist()
    predicted = stack.predict([split.x for split in splits])
    assert scores == pytest.approx([*map(score, predicted, splits)])
    assert merits == pytest.approx([-value for value in map(loss, predicted, splits)])
