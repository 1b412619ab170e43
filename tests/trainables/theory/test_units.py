"""A unit's harmonics and the search for the best unit, against quadrature and scipy."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import eval_gegenbauer, gamma, jv, roots_jacobi

from trainables.theory.floor import log_kappa
from trainables.theory.units import Harmonics, Series, Unit, UnitSearch, transforms


@pytest.mark.parametrize("d", [2, 3, 16, 64])
def test_the_recurrences_give_scipys_bessel_functions(d):
    degrees, x = np.arange(1, 150, 2), np.geomspace(1e-3, 3000, 100)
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


@pytest.mark.parametrize("seed", range(3))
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
