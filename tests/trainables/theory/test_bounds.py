import numpy as np
import pytest
import torch

from trainables.data.tasks.built_in.sawtooth import Sawtooth
from trainables.data.tasks.inner_product import inner_product
from trainables.runs.theory import theory_result
from trainables.specs import TheorySpec
from trainables.theory import bounds


@pytest.mark.parametrize(
    ("d", "norm", "a_2d", "lower", "degree", "upper"),
    [
        (4, 0.20301, 0.45012, 2.852, 69, 2504),
        (8, 0.21647, 0.46513, 2.076e4, 203, 1.311e4),
        (12, 0.22040, 0.46940, 2.782e8, 377, 3.480e4),
    ],
)
def test_independently_computed_values(d, norm, a_2d, lower, degree, upper):
    result = theory_result(TheorySpec(d=d))
    found = (result.norm_squared, result.a_2d, result.r2_lower, result.degree, result.r3_upper)
    assert found == pytest.approx((norm, a_2d, lower, degree, upper), rel=2e-3)
    error = 12 * d**2.5 * (1 / result.pieces + 1 / result.pieces**2)
    assert 0.99 * norm / 4 < error**2 <= result.norm_squared / 4
    memorising = 16 * 2**0.5 * result.samples_lower ** ((d + 3) / (d - 1)) * 0.5 ** (-2 / (d - 1))
    assert memorising == pytest.approx(result.r2_lower)


@pytest.mark.parametrize("d", [2, 3, 5])
def test_distances_match_a_polynomial_fit_to_samples(d):
    x, y = Sawtooth(d=d, cycles="paper").draw(100_000, torch.Generator().manual_seed(0))
    t, degree = inner_product(x).double().numpy(), 24
    residual = np.polynomial.Chebyshev.fit(t, y.numpy(), degree)(t) - y.numpy()
    assert bounds.polynomial_distances(d)[degree + 1] == pytest.approx(residual.std(), rel=0.01)


def test_small_formulas():
    assert np.exp(bounds.log_harmonics(3, np.arange(1, 4))) == pytest.approx([3, 5, 7])
    assert bounds.rademacher_bound(10 / 3, 96) == pytest.approx(4 * 6**0.5 * 8 / 96**0.5)


def test_the_least_epsilon_has_bounds_though_its_network_would_fit_no_memory():
    result = theory_result(TheorySpec(d=8, epsilon=1e-12))
    assert result.pieces > 1e9
    assert 0.999 < result.r3_upper / bounds.approximant_cost(8, 1000) < 1
