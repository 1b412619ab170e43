"""One λ: start a network, minimise the norm paper's objective, and measure the result."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from torch import nn

from trainables.data import Dataset, Split
from trainables.engines.base import Member
from trainables.engines.tuned import TunedEngine
from trainables.models.cost import balance, balanced_cost
from trainables.models.networks import hidden_widths, random_network
from trainables.results import PathResult
from trainables.solvers.convex import solve_convex
from trainables.solvers.descent import Problem, descend
from trainables.solvers.spectral import spectral_start
from trainables.specs import Convex, Descent, PathSpec
from trainables.tasks.built_in import cycle_count
from trainables.tasks.sampling import Sources, path_data
from trainables.theory import bounds
from trainables.theory.constructions import approximant


def _start(spec: PathSpec, method: Descent, data: Dataset) -> nn.Sequential:
    if spec.start == "random":
        return random_network([data.inputs, *method.widths, 1], spec.seed)
    if spec.start == "spectral":
        network = spectral_start(data.train, pieces=method.widths[0] // (2 * data.inputs))
    else:
        cycles = cycle_count(spec.task.parameters["cycles"], spec.d)
        network = approximant(spec.d, cycles, method.widths[0] // data.inputs, centred=True)
    return balance(network).float()


def measure(network: nn.Sequential, lam: float, data: Dataset, oracle: Split) -> PathResult:
    engine = TunedEngine(Member(network, data.train))
    splits = (data.train, data.val, data.test, oracle)
    train, val, test, fresh = (
        float(np.square(engine.predict([split.x])[0][:, 0] - split.y, dtype=np.float64).mean())
        for split in splits
    )
    variances = [max(float(split.y.var(dtype=np.float64)), 1e-30) for split in splits]
    cost = balanced_cost(network)
    if not math.isfinite(train + val + test + fresh + cost):
        return PathResult(status="diverged", val_samples=len(data.val))
    result = PathResult(
        status="ok",
        val_samples=len(data.val),
        train_loss=train,
        val_loss=val,
        test_loss=test,
        oracle_loss=fresh,
        train_error=train / variances[0],
        val_error=val / variances[1],
        relative_error=test / variances[2],
        train_variance=variances[0],
        cost=cost,
        objective=train + lam * cost,
        width=max(hidden_widths(network)),
    )
    on_spheres = np.allclose(np.square(oracle.x).sum(axis=1), 2, atol=1e-3)
    if len(hidden_widths(network)) != 2 or not on_spheres:
        return result
    return replace(
        result,
        rademacher=bounds.rademacher_bound(cost, len(data.train)),
        gap_bound=bounds.gap_bound(cost, len(data.train), float(np.abs(oracle.y).max())),
    )


def _run_convex(spec: PathSpec, method: Convex, data: Dataset, oracle: Split) -> PathResult:
    solution = solve_convex(data.train, spec.lam, method, spec.seed)
    return replace(
        measure(solution.network, spec.lam, data, oracle),
        duality_gap=solution.gap,
        gap_kind=solution.gap_kind,
        stopped_by=solution.stopped_by,
    )


def run_path(specs: Sequence[PathSpec], sources: Sources) -> list[PathResult]:
    """Train one spec, or a stack of random starts that differ only in seed and λ."""
    method = specs[0].method
    runs = [(spec, *path_data(spec, sources)) for spec in specs]
    if isinstance(method, Convex):
        return [_run_convex(spec, method, data, oracle) for spec, data, oracle in runs]
    problems = [
        Problem(_start(spec, method, data), data.train, spec.lam, spec.seed)
        for spec, data, _ in runs
    ]
    networks = descend(problems, method, specs[0].compute)
    return [
        measure(network, spec.lam, data, oracle)
        for network, (spec, data, oracle) in zip(networks, runs, strict=True)
    ]
