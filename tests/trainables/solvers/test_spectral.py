import numpy as np
import pytest
import torch
from scipy.stats import ortho_group

from trainables.data.arrays import Split
from trainables.data.tasks.built_in.sawtooth import Sawtooth
from trainables.data.tasks.built_in.sinusoid import Sinusoid
from trainables.data.tasks.sampling import draw
from trainables.models.cost import balanced_cost
from trainables.models.networks import hidden_widths
from trainables.solvers.quadratic_forms import Forms
from trainables.solvers.spectral import cheap_spectral_start, spectral_start
from trainables.theory import from_norms


def error(network, split):
    outputs = network.float()(torch.tensor(split.x)).detach().numpy()[:, 0]
    return np.mean((outputs - split.y) ** 2) / split.y.var()


def test_forms_multiply_like_the_whitened_matrix_that_they_never_build():
    x = draw(Sawtooth.sample, 3000, 0, {"d": 3}).x
    forms, weights = Forms(x), np.random.default_rng(0).standard_normal(len(x))
    z = np.column_stack([forms.values(v) for v in np.eye(21 - 2)])  # each sphere fixes one form
    assert z.T @ z / len(x) == pytest.approx(np.eye(19), abs=1e-5)
    assert z.mean(axis=0) == pytest.approx(0, abs=1e-6)
    assert forms.correlate(weights) == pytest.approx(weights @ z, abs=1e-2)
    assert forms.covariances([weights])[0] == pytest.approx(z.T * weights @ z, abs=1e-2)


@pytest.mark.parametrize(("d", "rows"), [(3, 1000), (8, 10_000)])
def test_it_learns_the_papers_target_under_a_rotation_and_a_change_of_units(d, rows):
    sample = draw(Sawtooth.sample, rows + 2000, 100, {"d": d, "cycles": "paper"})
    x = (sample.x @ ortho_group.rvs(2 * d, random_state=0)).astype("f")
    changed = Split(x, 3 - 5 * sample.y)
    assert error(spectral_start(changed[:rows], 32), changed[rows:]) < 0.03


def test_it_learns_another_function_of_another_form_within_a_width():
    x = np.random.default_rng(0).standard_normal((4000, 5)).astype("f")
    sample = Split(x, np.tanh(x[:, 0] * x[:, 1] + 0.5 * x[:, 2] ** 2))
    network = spectral_start(sample[:2000], 32, max_width=12)
    assert hidden_widths(network)[1] <= 12
    assert error(network, sample[2000:]) < 0.02


@pytest.mark.parametrize("rows", [2, 50])
def test_a_constant_target_or_too_few_rows_still_give_a_network(rows):
    sample = draw(Sinusoid.sample, rows, 0, {"d": 3})
    for y in (sample.y, np.ones(rows, "f")):
        network = spectral_start(Split(sample.x, y), 4)
        assert network(torch.tensor(sample.x).double()).isfinite().all()


def test_it_needs_real_labels_but_no_knowledge_of_the_cycles():
    sample = draw(Sawtooth.sample, 4000, 0, {"d": 3, "cycles": 7})
    train, test = sample[:2000], sample[2000:]
    shuffled = Split(train.x, np.random.default_rng(0).permutation(train.y))
    assert error(spectral_start(train, 32), test) < 0.05
    assert error(spectral_start(shuffled, 32), test) > 0.95


def test_as_a_difference_of_norms_it_is_about_as_cheap_as_the_construction():
    train, test = (draw(Sawtooth.sample, 2250, s, {"d": 3, "cycles": "paper"}) for s in (0, 1))
    network = cheap_spectral_start(train, 116)
    assert balanced_cost(network) < 1.3 * from_norms.approximant_cost(3, 1)
    assert error(network, test) < 0.04
