"""The convex solver, against an independent one, a closed form and descent."""

from itertools import pairwise, product

import cvxpy as cp
import numpy as np
import pytest

from tests.trainables.solvers.problems import loss, spec
from trainables.data.arrays import Split, with_ones
from trainables.data.tasks.built_in.sawtooth import Sawtooth
from trainables.data.tasks.built_in.teacher import Teacher
from trainables.data.tasks.sampling import draw
from trainables.execute import execute
from trainables.models.cost import balanced_cost
from trainables.models.networks import hidden_widths, random_network
from trainables.settings import Compute
from trainables.solvers.base import Problem
from trainables.solvers.convex import Convex
from trainables.solvers.descent import Descent


def solve_convex(train, lam, method, seed):
    return method.solve(None, [Problem(train, lam, seed)], Compute())[0]


def optimum_over_all_patterns(train, lam):
    """The group-lasso form of the problem, with a cone for each activation pattern."""
    x, bias = with_ones(train.x.astype(float)), cp.Variable()
    outputs, cost, cones = bias, cp.square(bias) / 2, []
    patterns = np.array(list(product([0, 1], repeat=len(x)))).T
    for sign in (1, -1):
        units = cp.Variable((x.shape[1], patterns.shape[1]))
        outputs += sign * cp.sum(cp.multiply(patterns, x @ units), axis=1)
        cost += cp.sum(cp.norm(units, axis=0))
        cones.append(cp.multiply(2 * patterns - 1, x @ units) >= 0)
    objective = cp.sum_squares(outputs - train.y) / len(x) + lam * cost
    return cp.Problem(cp.Minimize(objective), cones).solve(cp.CLARABEL, canon_backend="SCIPY")


@pytest.mark.parametrize(("seed", "lam"), [(0, 1e-2), (1, 1e-3), (2, 0.1), (3, 10)])
def test_convex_solver_matches_an_independent_one(seed, lam):
    train = draw(Teacher.sample, 7, seed, {"d": 2})
    solution = solve_convex(train, lam, Convex(gap=1e-3), seed)
    ours = loss(solution.network, train) + lam * balanced_cost(solution.network)
    best = optimum_over_all_patterns(train, lam)
    assert (solution.facts["gap_kind"], solution.facts["stopped_by"]) == ("exact", "gap")
    assert ours * (1 - solution.facts["duality_gap"]) - 1e-6 <= best <= ours + 1e-6
    assert hidden_widths(solution.network)[0] <= 8


@pytest.mark.slow
def test_convex_solver_is_sparse_and_no_worse_than_descent():
    convex, descent = execute(
        [spec(2, 250, 1e-3, m) for m in (Convex(), Descent(widths=(512,), steps=4000))]
    )
    assert convex.duality_gap <= 0.01
    assert convex.gap_kind == "estimate"
    assert convex.width <= 251
    assert convex.objective * (1 - convex.duality_gap) <= descent.objective < 1.1 * convex.objective


@pytest.mark.parametrize("limit", [{"max_width": 5}, {"max_rounds": 1}, {"max_seconds": 1e-9}])
def test_convex_solver_says_which_limit_stopped_it(limit):
    (result,) = execute([spec(2, 100, 1e-4, Convex(**limit))])
    assert result.stopped_by in limit
    assert result.duality_gap > 0.01
    assert result.width <= limit.get("max_width", 101)


def test_duplicating_every_row_leaves_the_objective_unchanged():
    once = draw(Sawtooth.sample, 40, 0, {"d": 2})
    objectives = []
    for train in (once, once[np.tile(np.arange(40), 2)]):
        start, problem = random_network([4, 64, 1], 0), Problem(train, 1e-2, 0)
        (trained,) = Descent(widths=(64,), steps=500).descend([start], [problem], Compute())
        networks = (trained, solve_convex(train, 1e-2, Convex(gap=0.002), 0).network)
        objectives.append([loss(n, train) + 1e-2 * balanced_cost(n) for n in networks])
    assert objectives[0] == pytest.approx(objectives[1], rel=0.005)


def test_a_warm_convex_path_reaches_the_closed_form_cost_of_the_tent_map():
    """In one dimension R_2 is ∫√(1 + x²)|f″|, but for a linear part (Boursier and Flammarion)."""
    x = np.linspace(-1, 1, 257)
    y = (x + 1) / 2
    for _ in range(5):
        y = 1 - np.abs(2 * y - 1)
    closed_form = np.sqrt(1 + x[1:-1] ** 2) @ np.abs(np.diff(y, 2)) / (x[1] - x[0])
    train, method = Split(x[:, None].astype("f"), y.astype("f")), Convex(gap=1e-3)
    network = solve_convex(train, 1e-4, method, 0).network
    for earlier, lam in pairwise([1e-4, 1e-5, 1e-6, 1e-7]):
        network = method.resume(network, earlier, Problem(train, lam, 0), Compute()).network
    assert closed_form == pytest.approx(1130, rel=0.01)
    assert balanced_cost(network) == pytest.approx(closed_form, rel=0.01)
    assert loss(network, train) < 1e-4
