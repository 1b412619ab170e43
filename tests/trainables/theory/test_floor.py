"""The error floor, against quadrature that shares nothing with it, and against real networks."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from scipy.special import eval_chebyt, eval_gegenbauer, roots_jacobi

from trainables.data.tasks.built_in import TASKS
from trainables.data.tasks.built_in.sawtooth import Sawtooth, paper_target
from trainables.data.tasks.inner_product import inner_product, two_spheres
from trainables.data.tasks.profile import Profile
from trainables.data.tasks.sampling import draw
from trainables.models.cost import balanced_cost
from trainables.models.networks import random_network
from trainables.settings import Compute, TaskRef, choose
from trainables.solvers.base import Problem
from trainables.solvers.convex import Convex
from trainables.solvers.descent import Descent
from trainables.theory import profiles
from trainables.theory.constructions import shallow
from trainables.theory.floor import Floor, log_kappa
from trainables.theory.profiles import expand, task_profile


@cache
def rule(d, nodes):
    t, weights = roots_jacobi(nodes, (d - 3) / 2, (d - 3) / 2)
    return t, weights / weights.sum()


def harmonic(d, n, t):
    def raw(t):
        return eval_chebyt(n, t) if d == 2 else eval_gegenbauer(n, d / 2 - 1, t)

    nodes, weights = rule(d, n + 1)
    return raw(t) / math.sqrt(weights @ raw(nodes) ** 2)


def error(network, split):
    outputs = network.float()(torch.tensor(split.x)).detach().numpy()[:, 0]
    return np.mean((outputs - split.y) ** 2) / split.y.var()


@pytest.mark.parametrize("d", [2, 3, 4, 8, 16])
def test_kappa_matches_direct_quadrature_and_no_unit_exceeds_it(d):
    s, weights = rule(d, 600)
    units = np.random.default_rng(d).standard_normal((10, 3))
    units = [[0.5**0.5, 0.5**0.5, 0], *(units / np.linalg.norm(units, axis=1, keepdims=True))]
    outputs = [np.maximum(a * s[:, None] + b * s + c, 0) for a, b, c in units]
    for n in range(1, 10):
        q = weights * harmonic(d, n, s)
        best, *others = (abs(q @ output @ q) / harmonic(d, n, 1.0) for output in outputs)
        assert math.exp(log_kappa(d, np.array(n))) == pytest.approx(best, rel=1e-3)
        assert max(others) < best


@pytest.mark.parametrize(("d", "n"), [(2, 3), (3, 1), (3, 2), (5, 1)])
def test_kappa_is_reached_by_a_unit_on_the_spheres_themselves(d, n):
    x = two_spheres(400_000, torch.Generator().manual_seed(n), d)
    unit = ((x[:, 0] + x[:, d]) / math.sqrt(2)).relu().numpy()
    products = (unit - unit.mean()) * harmonic(d, n, inner_product(x).numpy())
    margin = 4 * products.std() / math.sqrt(len(x))
    assert abs(products.mean()) == pytest.approx(math.exp(log_kappa(d, np.array(n))), abs=margin)


@pytest.mark.parametrize("d", [2, 3, 7])
@pytest.mark.parametrize(
    ("name", "cycles"), [("sawtooth", 1), ("sawtooth", "paper"), ("sinusoid", 1.5)]
)
def test_a_profile_is_its_task_and_expands_as_gauss_jacobi_says(d, name, cycles):
    profile = task_profile(TaskRef(name=name, parameters={"cycles": cycles}), d)
    x, y = choose(name, TASKS, "task")(d=d, cycles=cycles).draw(
        1000, torch.Generator().manual_seed(0)
    )
    assert profile.function(inner_product(x).double().numpy()) == pytest.approx(y, abs=1e-4)

    coefficients, variance = expand(profile)
    t, weights = rule(d, 3000)
    values = profile.function(t)
    for n in (0, 1, 2, 5, int(np.abs(coefficients).argmax())):
        assert coefficients[n] == pytest.approx(weights @ (values * harmonic(d, n, t)), abs=1e-3)
    assert variance == pytest.approx(weights @ values**2, rel=3e-3)
    assert profiles.mean_size(profile) == pytest.approx(weights @ np.abs(values), rel=5e-3)
    assert 0.99 * variance < coefficients @ coefficients <= variance * (1 + 1e-12)


def test_other_tasks_have_no_profile():
    others = [TaskRef(name="teacher"), TaskRef(name="ball"), TaskRef(name="sawtooth", digest="a")]
    assert [task_profile(task, 3) for task in others] == [None] * 3


@pytest.mark.parametrize(
    ("d", "quarter", "tenth", "one_cycle"),
    [
        (3, 1.215e4, 1.808e4, 90.6),
        (4, 1.971e5, 2.973e5, 221),
        (6, 4.377e7, 6.516e7, 1077),
        (8, 8.825e9, 1.320e10, 3752),
    ],
)
def test_independently_computed_costs(d, quarter, tenth, one_cycle):
    paper, easy = Floor(paper_target(d).profile()), Floor(Sawtooth(d=d).profile())
    found = paper.least_cost(0.25), paper.least_cost(0.1), easy.least_cost(0.1)
    assert found == pytest.approx((quarter, tenth, one_cycle), rel=0.01)
    assert paper.error(found[0]) == pytest.approx(0.25)


def test_the_floor_runs_from_all_of_the_variance_to_nothing():
    floor = Floor(Profile(3, lambda t: 5 + t**2, np.array([-1.0, 1.0]), 1))
    errors = [floor.error(cost) for cost in (0, 0.1, 1, 10, 1e6)]
    assert errors == sorted(errors, reverse=True)
    assert (errors[0], errors[-1]) == (pytest.approx(1), 0)
    assert floor.least_cost(1.5) == 0


def test_the_floor_is_nearly_met_by_the_best_units_for_one_harmonic():
    """So it could not be much higher, and a factor lost in its favour would show."""
    angles = np.linspace(0, 2 * math.pi, 64, endpoint=False)
    directions = np.tile([np.cos(angles), np.sin(angles)], (2, 1)) / math.sqrt(2)
    x = two_spheres(30_000, torch.Generator().manual_seed(0), 2).double()
    floor = Floor(Profile(2, lambda t: t, np.array([-1.0, 1.0]), 1))
    for cost in (1, 2, 4):
        # Units along (u, u) less units along (u, −u): the even harmonics cancel.
        both = np.hstack([directions, directions * [[1], [1], [-1], [-1]]])
        network = shallow(both, np.zeros(128), np.repeat([cost, -cost], 64) / 128)
        found = (network(x)[:, 0] - inner_product(x)).square().mean().item() / floor.variance
        assert floor.error(cost) - 0.01 <= found <= floor.error(cost) + 0.05


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_no_random_or_trained_network_lies_under_the_floor(seed):
    random = np.random.default_rng(seed)
    d, name = int(random.integers(2, 5)), ("sawtooth", "sinusoid")[seed % 2]
    parameters, lam = {"cycles": int(random.integers(1, 3))}, 10 ** random.uniform(-4, -2)
    floor = Floor(task_profile(TaskRef(name=name, parameters=parameters), d))
    sample = draw(choose(name, TASKS, "task").sample, 22_000, seed, {**parameters, "d": d})
    train, test = sample[:2000], sample[2000:]
    start = random_network([2 * d, 128, 1], seed)
    descent = Descent(widths=(128,), steps=1500)
    (trained,) = descent.descend([start], [Problem(train, lam, seed)], Compute())
    convex = (
        Convex(max_rounds=2).solve(None, [Problem(train[:100], lam, seed)], Compute())[0].network
    )
    for network in (start, trained, convex):
        assert error(network, test) >= floor.error(balanced_cost(network)) - 0.01
    assert floor.error(balanced_cost(trained)) > 0.01  # the floor had something to say


def test_the_expansion_at_d_40_stays_the_same_under_a_finer_rule():
    profile = paper_target(40).profile()
    coarse, variance = expand(profile)
    more_breaks = np.union1d(profile.breaks, profile.breaks[1:-1] + 1e-4)
    fine, _ = expand(replace(profile, breaks=more_breaks))
    assert fine == pytest.approx(coarse, abs=1e-11)
    assert 0.99 * variance < coarse @ coarse <= variance
