"""Each construction against its lemma, on seeded random instances."""

import math

import pytest
import torch

from trainables.data.tasks.built_in.sawtooth import Sawtooth, paper_target, psi
from trainables.data.tasks.inner_product import inner_product, two_spheres
from trainables.models.base import Shape
from trainables.models.cost import balanced_cost
from trainables.models.mlp import Mlp
from trainables.models.networks import hidden_widths, seeded
from trainables.theory import bounds, constructions

pytestmark = pytest.mark.parametrize("seed", range(3))


def spheres(rows, d, seed):
    x = two_spheres(rows, torch.Generator().manual_seed(seed), d).double()
    return torch.nn.functional.normalize(x.view(rows, 2, d), dim=2).view(rows, -1)


def at(network, x):
    return network(x).detach()[:, 0]


def test_sawtooth_is_exact(seed):
    cycles, t = seed + 1, torch.linspace(-2, 2, 999, dtype=torch.float64)
    network = constructions.link_network(Sawtooth(d=1, cycles=cycles).construction())
    assert hidden_widths(network) == [2 * cycles + 2]
    torch.testing.assert_close(at(network, t[:, None]), psi(t, cycles))
    assert balanced_cost(network) <= 4 * cycles * (2 * cycles + 2) * math.sqrt(2)


def test_square(seed):
    reach, k = 0.5 + seed, 3 + 7 * seed
    t = torch.linspace(-reach, reach, 2001, dtype=torch.float64)
    for centred, bound in ((False, 1 / k + 1 / k**2), (True, 1 / (4 * k**2))):
        network = constructions.square(reach, k, centred=centred)
        assert (at(network, t[:, None]) - t**2).abs().max() <= reach**2 * bound + 1e-12
        assert balanced_cost(network) <= 4 * reach * math.hypot(1, reach)


def test_inner_product(seed):
    d, k = 2 + seed, 20 + 30 * seed
    network, x = constructions.inner_product(d, k), spheres(300, d, seed)
    assert (at(network, x) - inner_product(x)).abs().max() <= 2 * d * (1 / k + 1 / k**2)
    assert balanced_cost(network) <= 4 * math.sqrt(6) * d + 0.5


def test_approximant(seed):
    d, k = 2 + seed, 1500 + 100 * seed
    network, x = constructions.approximant(paper_target(d), k), spheres(200, d, seed)
    target = psi(math.sqrt(d) * inner_product(x), 3 * d)
    assert hidden_widths(network) == [2 * k * d, 6 * d + 2]
    assert (at(network, x) - target).abs().max() <= 12 * d**2.5 * (1 / k + 1 / k**2)
    assert balanced_cost(network) == pytest.approx(bounds.approximant_cost(d, k), rel=1e-6)
    assert balanced_cost(network) <= 90 * d**2.5


def test_outputs_obey_the_cost_bound(seed):
    with seeded(seed):
        network = Mlp().build(Shape(inputs=6, outputs=1, hidden_layers=2), width=3).double()
    assert at(network, spheres(500, 3, seed)).abs().max() <= bounds.output_bound(
        balanced_cost(network)
    )
