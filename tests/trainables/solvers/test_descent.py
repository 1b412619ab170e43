"""Descent: where it ends, and the routes that it takes."""

import numpy as np
import pytest
import torch

from tests.trainables.solvers.problems import spec
from trainables.data.tasks.built_in.teacher import Teacher
from trainables.data.tasks.sampling import draw
from trainables.execute import execute
from trainables.models.cost import raw_cost
from trainables.models.networks import random_network
from trainables.settings import Compute, TaskRef
from trainables.solvers.base import Problem, Setting
from trainables.solvers.convex import Convex
from trainables.solvers.descent import Descent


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


@pytest.mark.slow
def test_a_warm_start_reaches_the_objective_of_a_cold_one():
    method, route = Descent(widths=(256,), steps=4000), (1e-4, 3e-4, 1e-3, 3e-3)
    for solver, lambdas in ((method, route), (Convex(), (3e-2, 1e-2, 3e-3))):
        cold, warm = execute([spec(2, 200, 3e-3, solver, route=r) for r in ((), lambdas)])
        assert warm.objective == pytest.approx(cold.objective, rel=0.05)


@pytest.mark.parametrize("count", [1, 2, 5, 12])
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


def test_pruned_descent_ends_narrower_and_as_good():
    whole, pruned = execute(
        [spec(2, 300, 1e-3, Descent(widths=(256,), steps=3000, prune=p)) for p in (False, True)]
    )
    assert pruned.width < whole.width
    assert pruned.objective == pytest.approx(whole.objective, rel=0.02)
