"""Depth 2's least error against quadrature, real networks and values computed elsewhere."""

import math

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import eval_gegenbauer, gamma, jv, roots_jacobi
from scipy.stats import ortho_group

import depthsep
from trainables.data.tasks.built_in.sawtooth import Sawtooth, paper_target
from trainables.data.tasks.sampling import draw
from trainables.models.cost import balanced_cost
from trainables.theory import least_error
from trainables.theory.constructions import shallow
from trainables.theory.floor import Floor, log_kappa
from trainables.theory.least_error import Program
from trainables.theory.units import Harmonics, Series, Unit, UnitSearch, transforms


@pytest.mark.parametrize("d", [2, 3, 16, 64])
def test_the_recurrences_give_scipys_bessel_functions(d):
    degrees, x = np.arange(1, 150, 2), np.geomspace(1e-3, 3000, 300)
    expected = gamma(d / 2) * (2 / x) ** (d / 2 - 1) * jv(degrees[:, None] + d / 2 - 1, x)
    error = np.abs(transforms(d, degrees, x) - expected).max(axis=1)
    assert (error < 1e-10 * np.abs(expected).max(axis=1)).all()
    assert (np.abs(expected).max(axis=1) <= Harmonics(d, 149).peaks).all()


@pytest.mark.parametrize("d", [3, 4, 9])
@pytest.mark.parametrize("unit", [Unit(1, 0, 0), Unit(0.6, 0.3, 0.4), Unit(0.2, 0.9, 2.5)])
def test_a_units_coefficients_match_direct_quadrature(d, unit):
    s, weights = roots_jacobi(700, (d - 3) / 2, (d - 3) / 2)
    weights /= weights.sum()
    values = np.maximum(s[:, None] + unit.ratio * s + unit.bias, 0)
    values /= math.hypot(1, unit.ratio, unit.bias)
    expected = []
    for n in (1, 3, 5, 7):
        at = eval_gegenbauer(n, d / 2 - 1, np.append(s, [math.cos(unit.angle), 1]))
        q = at / math.sqrt(weights @ at[:-2] ** 2)
        expected.append((weights * q[:-2]) @ values @ (weights * q[:-2]) * q[-2] / q[-1] ** 2)
    harmonics = Harmonics(d, 7)
    assert Series(harmonics, 2000).coefficients([unit])[:, 0] == pytest.approx(expected, abs=5e-7)
    few = Series(harmonics, harmonics.least_terms).coefficients([unit])[:, 0]
    assert (np.abs(few - expected) <= harmonics.left_out(harmonics.least_terms) + 1e-8).all()


@pytest.mark.parametrize("d", [2, 4, 16])
def test_the_search_meets_the_closed_form_for_one_harmonic(d):
    kappa = math.exp(log_kappa(d, np.array(5)))
    bound = UnitSearch(Harmonics(d, 7), np.array([0, 0, 1.0, 0]), kappa / 1000).bound()
    assert kappa <= bound <= 1.005 * kappa


@pytest.mark.parametrize("seed", range(6))
def test_no_unit_between_the_grids_points_exceeds_the_bound(seed):
    rng = np.random.default_rng(seed)
    harmonics = Harmonics(int(rng.integers(2, 12)), 13)
    r = rng.normal(size=7) / np.exp(log_kappa(harmonics.d, harmonics.degrees))
    search, series = UnitSearch(harmonics, r, slack=0.1), Series(harmonics, 300)
    bound = search.bound()  # from grids so coarse that their own best falls short

    def mismatch(point):
        return -abs(r @ series.coefficients([Unit(*point)])[:, 0])

    starts = [list(vars(unit).values()) for _, unit in sorted(search.found)[-3:]]
    limits = [(0, 1), (0, 2), (0, math.pi)]
    best = -min(minimize(mismatch, start, bounds=limits).fun for start in starts)
    assert best <= bound <= best + 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("d", "cost", "expected"),
    [(4, 110, 0.565), (4, 441, 0.278), (8, 3750, 0.376), (16, 5.7e4, 0.418)],
)
def test_both_sides_meet_a_separately_written_solver(d, cost, expected):
    (row,) = depthsep.depth2_error("sawtooth", d, cost).itertuples()
    assert Floor(Sawtooth(d=d).profile()).error(cost) < row.lower <= row.upper < row.lower + 0.01
    assert row.lower == pytest.approx(expected, abs=0.005)


def test_polishing_finds_the_same_optimum(monkeypatch):
    monkeypatch.setattr(least_error, "_POLISHED_FROM", 0)
    found = Program(Sawtooth(d=4).profile()).solve(110)
    assert 0.56 < found.lower <= found.upper < 0.566


def rotated(mixture, d, count):
    """Each unit in many rotations, and with the signs that make it odd in each half."""
    weights, biases, outer = [], [], []
    for seed, (unit, cost) in enumerate(mixture.items()):
        frames = ortho_group.rvs(d, size=count, random_state=seed)
        u = frames[:, 0]
        v = math.cos(unit.angle) * u + math.sin(unit.angle) * frames[:, 1]
        for first, second in [(1, 1), (1, -1), (-1, 1), (-1, -1)]:
            weights.append(np.hstack([first * u, second * unit.ratio * v]))
            biases += [unit.bias] * count
            share = cost / (4 * count * math.hypot(1, unit.ratio, unit.bias))
            outer += [first * second * share] * count
    return shallow(np.vstack(weights).T, np.array(biases), np.array(outer))


@pytest.mark.slow
@pytest.mark.parametrize(("d", "cost"), [(2, 15), (4, 40)])
def test_a_real_network_sampled_from_the_units_has_that_error(d, cost):
    found = Program(Sawtooth(d=d).profile()).solve(cost)
    network = rotated(found.mixture, d, 1000).float()
    rows = draw(Sawtooth.sample, 20_000, 0, {"d": d, "cycles": 1})
    with torch.no_grad():
        outputs = torch.cat([network(part) for part in torch.tensor(rows.x).split(200)])[:, 0]
    assert balanced_cost(network) == pytest.approx(cost, rel=1e-5)
    assert np.mean((outputs.numpy() - rows.y) ** 2) / rows.y.var() == pytest.approx(
        found.upper, abs=0.02
    )


def test_the_ends_and_the_fallback():
    free = depthsep.depth2_error({"name": "sinusoid", "cycles": 1}, np.int64(3), np.zeros(1))
    assert free.iloc[0].tolist() == pytest.approx([0, 1, 1])
    fast = depthsep.depth2_error({"name": "sawtooth", "cycles": "paper"}, 6, [1e6])
    assert fast.iloc[0].tolist() == [1e6, Floor(paper_target(6).profile()).error(1e6), 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("ball", 4, 10), "not sawtooth or sinusoid"),
        (("sawtooth", 1, 10), "d"),
        (("sawtooth", 4, [-1]), "costs"),
        (({"name": "sawtooth", "cycle": 2}, 4, 10), "cycles"),
    ],
)
def test_a_question_that_has_no_answer_is_refused(arguments, message):
    with pytest.raises(depthsep.InputError, match=message):
        depthsep.depth2_error(*arguments)


@pytest.mark.slow
def test_a_huge_cost_and_the_largest_d_get_an_answer():
    assert depthsep.depth2_error("sawtooth", 2, 1e100)["upper"].item() < 0.01
    (row,) = depthsep.depth2_error("sawtooth", 64, 1e5).itertuples()
    assert row.lower <= row.upper < row.lower + 0.01
