"""Depth 2's least error against quadrature, real networks and values computed elsewhere."""

import math

import numpy as np
import pytest
import torch
from scipy.optimize import nnls
from scipy.stats import ortho_group

import depthsep
from trainables.data.tasks.built_in.sawtooth import Sawtooth, paper_target
from trainables.data.tasks.sampling import draw
from trainables.models.cost import balanced_cost
from trainables.theory import least_error
from trainables.theory.constructions import shallow
from trainables.theory.floor import Floor
from trainables.theory.least_error import Program
from trainables.theory.units import Harmonics, Series, Unit


@pytest.mark.slow
@pytest.mark.parametrize(
    ("d", "cost", "expected"),
    [(4, 110, 0.565), (8, 3750, 0.376), (16, 5.7e4, 0.418)],
)
def test_both_sides_meet_a_separately_written_solver(d, cost, expected):
    (row,) = depthsep.depth2_error("sawtooth", d, cost).itertuples()
    assert Floor(Sawtooth(d=d).profile()).error(cost) < row.lower <= row.upper < row.lower + 0.01
    assert row.lower == pytest.approx(expected, abs=0.005)


def test_polishing_moves_a_unit_to_a_better_place():
    series, wanted = Series(Harmonics(4, 13), 100), Unit(0.8, 0.3, 0.4)
    target = series.coefficients([wanted])[:, 0]
    polished = least_error._polished(series, [Unit(0.9, 0.2, 0.5)], target, cost=1)
    before, after = (
        nnls(series.coefficients(units), target)[1] for units in ([Unit(0.9, 0.2, 0.5)], polished)
    )
    assert after < before / 10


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
