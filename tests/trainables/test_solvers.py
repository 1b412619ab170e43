from itertools import pairwise, product

import cvxpy as cp
import numpy as np
import pytest
import torch
from scipy.stats import ortho_group

from trainables.data.arrays import Split, with_ones
from trainables.data.tasks.built_in.sawtooth import Sawtooth
from trainables.data.tasks.built_in.teacher import Teacher
from trainables.data.tasks.sampling import draw
from trainables.engines.choose import predict
from trainables.execute import execute
from trainables.models.cost import balanced_cost, raw_cost, without_idle_units
from trainables.models.networks import hidden_widths, random_network
from trainables.settings import Compute, TaskRef
from trainables.solvers.base import Problem, Setting
from trainables.solvers.convex import Convex
from trainables.solvers.descent import Descent
from trainables.solvers.spectral import spectral_start
from trainables.specs import PathSpec


def spec(d, samples, lam, method, layers=1, cycles=1, **more):
    task = TaskRef(name="sawtooth", parameters={"cycles": cycles})
    return PathSpec(
        task=task,
        d=d,
        samples=samples,
        hidden_layers=layers,
        seed=0,
        lam=lam,
        method=method,
        **more,
    )


def solve_convex(train, lam, method, seed):
    return method.solve(None, [Problem(train, lam, seed)], Compute())[0]


def loss(network, split):
    return float(
        np.mean((network.float()(torch.tensor(split.x)).detach().numpy()[:, 0] - split.y) ** 2)
    )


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


def test_descent_ends_at_a_stationary_point_of_the_stated_objective():
    train, lam = draw(Teacher.sample, 100, 0, {"d": 2}), 0.02
    method = Descent(widths=(16, 16), steps=3000)
    (network,) = method.descend(
        [random_network([4, 16, 16, 1], 0)], [Problem(train, lam, 0)], Compute()
    )
    # Along φ → (1 + t)φ, the slopes of the loss and of the penalty must cancel.
    error = network(torch.tensor(train.x))[:, 0] - torch.tensor(train.y)
    error.square().mean().backward()
    slope = sum((p * p.grad).sum().item() for p in network.parameters())
    assert -slope == pytest.approx(2 * lam * raw_cost(network), rel=0.02)


def test_duplicating_every_row_leaves_the_objective_unchanged():
    once = draw(Sawtooth.sample, 40, 0, {"d": 2})
    objectives = []
    for train in (once, once[np.tile(np.arange(40), 2)]):
        start, problem = random_network([4, 64, 1], 0), Problem(train, 1e-2, 0)
        (trained,) = Descent(widths=(64,), steps=500).descend([start], [problem], Compute())
        networks = (trained, solve_convex(train, 1e-2, Convex(gap=0.002), 0).network)
        objectives.append([loss(n, train) + 1e-2 * balanced_cost(n) for n in networks])
    assert objectives[0] == pytest.approx(objectives[1], rel=0.005)


def test_stacked_lambdas_match_single_runs():
    def errors(engine):
        method, compute = Descent(widths=(16, 8), steps=60, batch_size=64), Compute(engine=engine)
        results = execute([spec(2, 200, lam, method, 2, compute=compute) for lam in (1e-4, 1e-2)])
        return [value for r in results for value in (r.relative_error, r.cost)]

    assert errors("stacked") == pytest.approx(errors("tuned"), rel=1e-3)


@pytest.mark.slow
def test_depth_3_learns_the_sawtooth_where_depth_2_only_fits():
    shallow, deep = execute(
        [
            spec(4, 4000, 1e-6, Descent(widths=(2000,), steps=8000, lr=7e-3)),
            spec(4, 4000, 1e-4, Descent(widths=(128, 32), steps=5000), layers=2),
        ]
    )
    assert shallow.train_error < 0.05 < 0.5 < shallow.relative_error
    assert deep.relative_error < 0.05


@pytest.mark.parametrize("start", ["spectral", "construction"])
def test_starts_reach_the_papers_target(start):
    method = Descent(widths=(384, 96), steps=200, lr=1e-4)
    (result,) = execute([spec(3, 4000, 1e-6, method, 2, "paper", start=start)])
    assert result.relative_error < 0.05


def test_spectral_start_needs_real_labels_but_no_knowledge_of_axes_or_cycles():
    sample = draw(Sawtooth.sample, 10_000, 0, {"d": 3, "cycles": 7})
    rotated = Split((sample.x @ ortho_group.rvs(6, random_state=0)).astype("f"), sample.y)
    train, test = rotated[:5000], rotated[5000:]
    shuffled = Split(train.x, np.random.default_rng(0).permutation(train.y))
    assert loss(spectral_start(train, 32), test) < 0.05 * test.y.var()
    assert loss(spectral_start(shuffled, 32), test) > 0.95 * test.y.var()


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


@pytest.mark.slow
def test_a_warm_start_reaches_the_objective_of_a_cold_one():
    method, route = Descent(widths=(256,), steps=4000), (1e-4, 3e-4, 1e-3, 3e-3)
    for solver, lambdas in ((method, route), (Convex(), (3e-2, 1e-2, 3e-3))):
        cold, warm = execute([spec(2, 200, 3e-3, solver, route=r) for r in ((), lambdas)])
        assert warm.objective == pytest.approx(cold.objective, rel=0.05)


@pytest.mark.parametrize("count", [1, 2, 3, 5, 12, 64])
@pytest.mark.parametrize("layers", [1, 2])
def test_every_lambda_has_one_route_through_its_neighbours(count, layers):
    lambdas = list(np.geomspace(1e-6, 0.1, count))
    setting = Setting(TaskRef(name="sawtooth"), 2, 4, 100, layers, "random")
    for method in (Descent(widths=(8,) * layers, steps=1), Convex()):
        routes = method.routes(setting, lambdas)
        assert sorted(route[-1] for route in routes) == lambdas
        for route in routes:
            assert len(route) == 1 or route[:-1] in routes
            assert set(np.abs(np.diff([lambdas.index(lam) for lam in route]))) <= {1}


def test_dropping_idle_units_keeps_the_function():
    sample, network = (
        draw(Sawtooth.sample, 300, 0, {"d": 2}),
        random_network([4, 6, 90, 1], 0),
    )
    with torch.no_grad():
        network[2].weight[:, :2] = 0
        network[4].weight[:, 20:] *= 1e-9
    narrow = without_idle_units(network)
    assert hidden_widths(narrow) == [4, 20]
    for each in (network, narrow):
        found = np.square(predict(each, sample.x, Compute())[:, 0] - sample.y).mean()
        assert found == pytest.approx(loss(network, sample), rel=1e-5)


def test_pruned_descent_ends_narrower_and_as_good():
    whole, pruned = execute(
        [spec(2, 300, 1e-3, Descent(widths=(256,), steps=3000, prune=p)) for p in (False, True)]
    )
    assert pruned.width < whole.width
    assert pruned.objective == pytest.approx(whole.objective, rel=0.02)
