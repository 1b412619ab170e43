"""Which rows a certificate memorises, how hard it tries, and which floor it takes."""

import numpy as np
import pytest

from trainables.data.arrays import Split
from trainables.data.tasks.built_in.sawtooth import Sawtooth
from trainables.data.tasks.sampling import draw
from trainables.runs import certificates
from trainables.runs.certificates import certify, run_certificates
from trainables.runs.path import path_data
from trainables.settings import TaskRef
from trainables.specs import CertificateSpec
from trainables.theory.floor import Floor
from trainables.theory.kernel import fits
from trainables.theory.least_error import Program
from trainables.theory.memorisers import Caps


def sample(d, rows, cycles=1):
    split = draw(Sawtooth.sample, rows, 0, {"d": d, "cycles": cycles})
    return split, Sawtooth(d=d, cycles=cycles).profile()


@pytest.fixture
def steps(monkeypatch):
    """The number of rows in each step of a solve."""
    taken = []

    def counted(x, y, prices):
        for fit in fits(x, y, prices):
            taken.append(len(y))
            yield fit

    monkeypatch.setattr(certificates, "fits", counted)
    return taken


def test_a_repeated_row_certifies_nothing():
    rows, profile = sample(3, 20)
    rows.x[1] = rows.x[0]
    rows.y[:2] = 0, 1
    result = certify(rows, profile, seed=0)
    assert (result.interpolant_cost, result.error_floor) == (None, 0)


@pytest.mark.slow
def test_validation_rows_are_memorised_and_free_biases_get_the_simple_floor():
    task = TaskRef(name="sawtooth", parameters={"cycles": 2})
    spec = CertificateSpec(task=task, d=4, samples=100, seed=0, noise=0.1)
    exact, free = run_certificates([spec, spec.model_copy(update={"penalise_biases": False})], {})
    data = path_data(spec, {})[0]
    x, y = np.vstack([data.val.x, data.train.x]), np.append(data.val.y, data.train.y)
    cost = next(fits(x, y, Caps(x).prices)).cost
    assert exact.memorised_rows == len(y) > 100
    assert exact.interpolant_cost == free.interpolant_cost == pytest.approx(cost, rel=1e-4)

    profile = Sawtooth(d=4, cycles=2).profile()
    assert free.error_floor == pytest.approx(Floor(profile).error(cost), abs=1e-4)
    assert free.error_floor + 0.05 < exact.error_floor < Program(profile).solve(cost).upper


@pytest.mark.slow
def test_the_solve_stops_within_a_hundredth_of_the_converged_floor(steps):
    rows, profile = sample(4, 8500, "paper")
    result = certify(rows, profile, seed=0, penalise_biases=False)
    solve = enumerate(fits(rows.x, rows.y, Caps(rows.x).prices), 1)
    needed, fit = next((step, fit) for step, fit in solve if fit.cost < 1.02 * fit.least)
    assert 0 < Floor(profile).error(fit.cost) - result.error_floor < 0.01
    assert len(steps) < needed


@pytest.mark.slow
def test_a_hopeless_sample_is_given_up_after_a_look_at_a_few_of_its_rows(steps):
    rows, profile = sample(3, 33_000)
    noisy = Split(rows.x, rows.y + np.random.default_rng(0).standard_normal(len(rows)))
    result = certify(noisy, profile, seed=0)
    assert 0 < max(steps) < len(rows) / 4
    assert (result.interpolant, result.error_floor) == ("caps", 0)
    assert result.interpolant_cost == Caps(rows.x).cost(noisy.y)


@pytest.mark.slow
def test_a_tangent_is_under_a_real_networks_error_at_every_cost_and_near_it_at_its_own():
    program = Program(Sawtooth(d=3, cycles=4).profile())
    tangent = program.tangent(500)
    gaps = [program.solve(cost).upper - program.floor(cost, [tangent]) for cost in (200, 500, 900)]
    assert min(gaps) > 0
    assert gaps[1] < 0.05
