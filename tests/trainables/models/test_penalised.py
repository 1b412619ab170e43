"""Linear layers, free biases, a user's module and classes, under the norm penalty."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import nn

from trainables.data.arrays import Split
from trainables.models.cost import raw_cost
from trainables.models.custom import CustomModel
from trainables.models.penalised import PenalisedModel
from trainables.optimizers.adamw import EPSILON
from trainables.settings import Compute
from trainables.solvers.base import Problem
from trainables.solvers.descent import Descent

X = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)
GATED = """
from torch import nn
def make(inputs, outputs, hidden_layers, width):
    layers = nn.Linear(inputs, 2 * width), nn.GLU(), nn.LayerNorm(width), nn.Linear(width, outputs)
    return nn.Sequential(*layers)
"""
OWN = CustomModel(function="gated.py:make", code=GATED, arguments={})


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize(
    ("model", "layers"),
    [
        (PenalisedModel(), 3),
        (PenalisedModel(linear_layers=2), 5),
        (PenalisedModel(penalise_biases=False), 3),
        (PenalisedModel(linear_layers=1, penalise_biases=False), 4),
        (PenalisedModel(custom=OWN), 2),
        (PenalisedModel(custom=OWN, penalise_biases=False), 2),
    ],
)
def test_descent_follows_the_gradient_of_the_stated_objective(model, layers, classes):
    y = np.arange(30) % classes if classes else np.sin(X[:, 0])
    start, descent = model.build(3, (6, 4), classes or 1, seed=0), Descent(widths=(6, 4), steps=8)
    problem = Problem(Split(X, y), 0.3, 0, model)
    (trained,) = descent.descend([deepcopy(start)], [problem], model.compute(Compute()))

    network = start
    counted = [p for n, p in network.named_parameters() if model.penalise_biases or "bias" not in n]
    adam = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), eps=EPSILON)
    for step in range(8):
        adam.zero_grad()
        adam.param_groups[0]["lr"] = 0.01 * (1 + np.cos(np.pi * step / 8)) / 2
        guess, truth = network(torch.tensor(X)), torch.tensor(y)
        loss = nn.functional.cross_entropy(guess, truth) if classes else (guess[:, 0] - truth) ** 2
        (loss.mean() + 0.3 * sum(p.square().sum() for p in counted) / layers).backward()
        adam.step()
    for ours, theirs in zip(trained.parameters(), network.parameters(), strict=True):
        torch.testing.assert_close(ours, theirs, atol=2e-5, rtol=0)
    squares = sum(p.square().sum().item() for p in counted)
    assert raw_cost(network, model.penalise_biases) == pytest.approx(squares / layers, rel=1e-5)
