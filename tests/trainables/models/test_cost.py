"""A network's cost, against closed forms and a general solver."""

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from torch import nn

from trainables.models.cost import balance, balanced_cost, raw_cost, without_idle_units
from trainables.models.networks import (
    from_bytes,
    from_matrices,
    hidden_widths,
    to_bytes,
    to_matrices,
    with_linear_layers,
)

X = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)


def random_network(linear_layers, widths=(5, 4), seed=0):
    random, sizes = np.random.default_rng(seed), [3, *widths, 1]
    matrices = [random.normal(size=(1 + sizes[n], sizes[n + 1])) for n in range(len(sizes) - 1)]
    factors = [random.normal(size=(3, 3)) for _ in range(linear_layers)]
    return with_linear_layers(factors, from_matrices(matrices))


def outputs(network):
    return network(torch.tensor(X, dtype=torch.float64)).detach().numpy()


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


def test_depth_2_costs_the_sum_of_its_units_sizes():
    network = random_network(0, widths=(7,))
    inner, outer = to_matrices(network)
    expected = np.abs(outer[1:, 0]) @ np.linalg.norm(inner, axis=0) + outer[0, 0] ** 2 / 2
    assert balanced_cost(network) == pytest.approx(expected)


def test_rescaling_a_unit_leaves_the_cost_as_it_was():
    network = random_network(0)
    cost = balanced_cost(network)
    with torch.no_grad():
        network[0].weight[1] *= 30
        network[0].bias[1] *= 30
        network[2].weight[:, 1] /= 30
    assert balanced_cost(network) == pytest.approx(cost, rel=1e-6)


def test_dropping_idle_units_keeps_the_function():
    network = random_network(0, widths=(6, 90))
    with torch.no_grad():
        network[2].weight[:, :2] = 0
        network[4].weight[:, 20:] *= 1e-9
    narrow = without_idle_units(network)
    assert hidden_widths(narrow) == [4, 20]
    np.testing.assert_allclose(outputs(narrow), outputs(network), atol=1e-6)
