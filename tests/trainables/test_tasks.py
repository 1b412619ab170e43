import math
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.helpers import ROOT
from trainables.data.arrays import Dataset
from trainables.data.tasks.built_in import TASKS
from trainables.data.tasks.built_in.ball import Ball
from trainables.data.tasks.built_in.budget_paper import SmoothRegression
from trainables.data.tasks.built_in.sawtooth import Sawtooth, psi
from trainables.data.tasks.built_in.sinusoid import Sinusoid
from trainables.data.tasks.inner_product import InnerProductTask, PiecewiseLinearTask
from trainables.data.tasks.sampling import ContractError, draw
from trainables.data.user_code import UserCode, load_function
from trainables.runs.path import path_data
from trainables.settings import TaskRef
from trainables.solvers.convex import Convex
from trainables.specs import PathSpec
from trainables.theory.constructions import link_network
from trainables.theory.profiles import expand

FILE = Path(ROOT, "examples/my_tasks.py")
EXAMPLE = load_function(UserCode(FILE.read_text(), str(FILE)), "my_tasks.py:make")


@pytest.mark.parametrize("task", [*[task.sample for task in TASKS], EXAMPLE])
def test_contract(task):
    """Add a function of your own to the list above to hold it to the same contract."""
    state = torch.get_rng_state()
    first, again, other = (draw(task, 200, seed, {}) for seed in (0, 0, 1))
    assert torch.equal(state, torch.get_rng_state())
    assert np.array_equal(first.x, again.x)
    assert np.array_equal(first.y, again.y)
    assert not np.array_equal(first.x, other.x)
    assert first.y.var() > 0


@pytest.mark.parametrize(
    "sample",
    [
        None,
        (np.ones(5), np.ones(5)),
        (np.ones((5, 2)), np.ones(4)),
        (np.ones((5, 2)), np.full(5, np.nan)),
        (np.ones((5, 2)), np.full(5, -1)),
    ],
)
def test_breaking_the_contract_is_named(sample):
    with pytest.raises(ContractError):
        draw(lambda rows, generator: sample, 5, 0, {})


@pytest.mark.parametrize("cycles", [1, 2, 9])
def test_psi_is_the_arcsine_formula(cycles):
    t = torch.linspace(-1.5, 1.5, 1001, dtype=torch.float64)
    expected = -2 / math.pi * torch.asin(torch.sin(cycles * math.pi * (t + 1))) * (t.abs() <= 1)
    torch.testing.assert_close(psi(t, cycles), expected, atol=1e-7, rtol=0)


def test_targets_follow_their_definitions():
    smooth = draw(SmoothRegression.sample, 50, 0, {})
    pairs = sum(smooth.x[:, i] * smooth.x[:, j] for i in range(8) for j in range(i))
    np.testing.assert_allclose(smooth.y, np.sin(smooth.x).sum(1) + 0.1 * pairs, atol=1e-5)
    assert draw(Ball.sample, 20_000, 0, {"d": 2}).y.mean() == pytest.approx(0.5, abs=0.015)
    wave = draw(Sinusoid.sample, 50, 0, {"d": 4})
    np.testing.assert_allclose(np.linalg.norm(wave.x.reshape(-1, 4), axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(
        wave.y, np.sin(2 * np.pi * (wave.x[:, :4] * wave.x[:, 4:]).sum(1)), atol=1e-5
    )


@pytest.mark.parametrize("kind", [Sawtooth, Sinusoid])
def test_gaussian_inputs_have_the_spheres_mean_squared_norm_and_no_profile(kind):
    task = kind(d=5, inputs="gaussian")
    x, y = task.draw(50_000, torch.Generator().manual_seed(0))
    squares = x.reshape(-1, 5).square().sum(dim=1)  # χ² with 5 degrees of freedom, over 5
    assert [squares.mean(), squares.var()] == pytest.approx([1, 2 / 5], rel=0.02)
    torch.testing.assert_close(y, kind(d=5).g((x[:, :5] * x[:, 5:]).sum(dim=1)))
    with pytest.raises(ValueError, match="gaussian"):
        task.profile()


def test_sqrt_cycles_are_rounded():
    assert [Sawtooth(d=d, cycles="sqrt").n for d in (2, 3, 6, 7, 64)] == [1, 2, 2, 3, 8]


def test_samples_are_paired_nested_and_apart_and_noise_spares_the_truth():
    def data(samples, layers, noise=0.0):
        task = TaskRef(name="teacher")
        spec = PathSpec(
            task=task,
            d=3,
            samples=samples,
            hidden_layers=layers,
            seed=1,
            lam=1,
            noise=noise,
            method=Convex(),
        )
        return path_data(spec, {})

    (small, oracle), (large, _), (noisy, _) = data(100, 1), data(4000, 2), data(4000, 2, 0.3)
    assert np.array_equal(small.train.y, large.train.y[:100])
    assert np.array_equal(small.test.y, noisy.test.y)
    assert np.std(noisy.train.y - large.train.y) == pytest.approx(0.3, rel=0.05)
    rows = np.vstack([small.train.x, small.val.x, small.test.x, oracle.x])
    assert len(np.unique(rows, axis=0)) == len(rows)


@pytest.mark.parametrize("kind", TASKS)
def test_a_task_knows_its_size_without_drawing(kind):
    sample = draw(kind.sample, 200, 0, {})
    data = Dataset(sample, sample, sample)
    assert (data.inputs, data.outputs) == (kind().input_count(), kind.outputs)


def test_no_two_tasks_share_a_name():
    assert len({kind.name for kind in TASKS}) == len(TASKS)


@pytest.mark.parametrize("kind", [kind for kind in TASKS if issubclass(kind, InnerProductTask)])
@pytest.mark.parametrize("d", [2, 5])
def test_a_certifiable_target_is_what_it_declares(kind, d):
    task, t = kind(d=d), torch.linspace(-1, 1, 2001, dtype=torch.float64)
    breaks, values = task.profile().breaks, task.g(t)
    assert (np.diff(breaks) > 0).all()
    assert np.abs(breaks).max() <= 1
    assert not values[(t < breaks[0]) | (t > breaks[-1])].any()
    if isinstance(task, PiecewiseLinearTask):
        torch.testing.assert_close(link_network(task.construction())(t[:, None])[:, 0], values)


def test_a_target_that_lists_only_its_kinks_is_integrated_to_the_ends():
    class Clamp(InnerProductTask):
        def g(self, t):
            return t.clamp(-0.3, 0.3)

        def frequency(self):
            return 10

        def breaks(self):
            return np.array([0.3, -0.3])

    _, y = Clamp().draw(200_000, torch.Generator().manual_seed(0))
    assert expand(Clamp().profile())[1] == pytest.approx(y.var().item(), rel=0.01)
