"""Linear layers, free biases, a user's module and classes, under the norm penalty."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from torch import nn

from trainables.data.arrays import Split
from trainables.models.cost import balance, balanced_cost, raw_cost, without_idle_units
from trainables.models.custom import CustomModel
from trainables.models.networks import from_bytes, from_matrices, to_bytes, with_linear_layers
from trainables.models.penalised import PenalisedModel
from trainables.optimizers.adamw import EPSILON
from trainables.settings import Compute
from trainables.solvers.base import Problem
from trainables.solvers.descent import Descent

RNG = np.random.default_rng(0)
X = RNG.normal(size=(30, 3)).astype(np.float32)
GATED = """
from torch import nn
def make(inputs, outputs, hidden_layers, width):
    layers = nn.Linear(inputs, 2 * width), nn.GLU(), nn.LayerNorm(width), nn.Linear(width, outputs)
    return nn.Sequential(*layers)
"""
OWN = CustomModel(function="gated.py:make", code=GATED, arguments={})


def random_network(linear_layers, widths=(5, 4), seed=0):
    random, sizes = np.random.default_rng(seed), [3, *widths, 1]
    matrices = [random.normal(size=(1 + sizes[n], sizes[n + 1])) for n in range(len(sizes) - 1)]
    factors = [random.normal(size=(3, 3)) for _ in range(linear_layers)]
    return with_linear_layers(factors, from_matrices(matrices))


def outputs(network):
    return network(torch.tensor(X, dtype=torch.float64)).detach().numpy()


@pytest.mark.parametrize("classes", [0, 2, 3])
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


@pytest.mark.parametrize("linear_layers", [0, 1, 3])
def test_one_unit_with_a_free_bias_costs_its_slope_to_the_power_of_2_over_l(linear_layers):
    network = random_network(linear_layers, widths=(1,))
    slope = torch.linalg.multi_dot([m.weight for m in network if isinstance(m, nn.Linear)][::-1])
    expected = slope.norm().item() ** (2 / (linear_layers + 2))
    assert balanced_cost(network, biases=False) == pytest.approx(expected, rel=1e-8)


def test_with_free_biases_depth_2_costs_the_sum_of_its_units_slopes():
    inner, _, outer = random_network(0, widths=(7,))
    expected = (inner.weight.norm(dim=1) * outer.weight[0].abs()).sum().item()
    assert balanced_cost(nn.Sequential(inner, nn.ReLU(), outer), False) == pytest.approx(expected)


@pytest.mark.parametrize("linear_layers", [1, 2])
def test_linear_layers_cost_a_schatten_norm_at_the_best_scale_of_the_units(linear_layers):
    """Parkinson, Ongie and Willett's Lemma: the least over the scales, here by a general solver."""
    network = random_network(linear_layers, widths=(4,))
    *factors, outer = [m.weight.detach().numpy() for m in network if isinstance(m, nn.Linear)]
    product, count = np.linalg.multi_dot(factors[::-1]), len(factors)

    def cost(logs):
        values = np.linalg.svd(np.exp(logs)[:, None] * product, compute_uv=False)
        inner = count * (values ** (2 / count)).sum()
        return (inner + np.square(outer[0] / np.exp(logs)).sum()) / (count + 1)

    assert balanced_cost(network, False) == pytest.approx(minimize(cost, np.zeros(4)).fun, rel=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_balancing_keeps_the_function_and_never_raises_the_cost(seed):
    network, biases = random_network(seed % 3, widths=(2 + seed, 4), seed=seed), seed % 2 == 0
    with torch.no_grad():  # a unit that is a constant
        network[seed % 3].weight[0], network[seed % 3].bias[0] = 0, 2
    for same in (balance(network, biases), without_idle_units(network)):
        np.testing.assert_allclose(outputs(same), outputs(network), atol=1e-9)
    assert balanced_cost(network, biases) < raw_cost(network, biases)
    assert str(from_bytes(to_bytes(network))) == str(network)


def test_a_diverged_network_has_no_finite_cost():
    network = random_network(2)
    with torch.no_grad():
        network[0].weight[0, 0] = torch.nan
    assert np.isnan(balanced_cost(network))
