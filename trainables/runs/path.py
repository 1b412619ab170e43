"""One λ: start a network, minimise the norm paper's objective, and measure the result."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from torch import nn

from trainables.data.arrays import Dataset, Split
from trainables.data.splits import check_varies, load_task, noisy_path_rows
from trainables.data.tasks.sources import Sources
from trainables.engines.base import Member
from trainables.engines.choose import make_engine
from trainables.models.cost import balanced_cost
from trainables.models.networks import hidden_widths, to_bytes
from trainables.results import OnMetrics, PathResult
from trainables.settings import Compute
from trainables.solvers.base import OnEpoch, Problem, Route, Setting, Solution, routes_along
from trainables.specs import CertificateSpec, PathSpec
from trainables.theory import bounds
from trainables.theory.floor import Floor
from trainables.theory.profiles import task_profile

_ON_THE_CPU = Compute()


def path_data(spec: PathSpec | CertificateSpec, sources: Sources) -> tuple[Dataset, Split]:
    task = load_task(spec.task, sources)
    return noisy_path_rows(task, spec.d, spec.samples, spec.seed, spec.noise)


def _losses(
    network: nn.Module, splits: Sequence[Split], compute: Compute = _ON_THE_CPU
) -> list[float]:
    """Scored where it was trained, if that was in a stack."""
    engine = make_engine(
        [Member(network, splits[0][:1])], compute if compute.engine == "stacked" else _ON_THE_CPU
    )
    residuals = (engine.predict([split.x])[0][:, 0] - split.y for split in splits)
    return [float(np.square(residual, dtype=np.float64).mean()) for residual in residuals]


def _variance(split: Split) -> float:
    return max(float(split.y.var(dtype=np.float64)), 1e-30)


def measure(
    network: nn.Module, lam: float, data: Dataset, oracle: Split, compute: Compute = _ON_THE_CPU
) -> PathResult:
    train, val, test, fresh = _losses(network, (data.train, data.val, data.test, oracle), compute)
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
        train_error=train / _variance(data.train),
        val_error=val / _variance(data.val),
        relative_error=test / _variance(data.test),
        train_variance=_variance(data.train),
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


def _result(spec: PathSpec, solution: Solution, data: Dataset, oracle: Split) -> PathResult:
    result = replace(
        measure(solution.network, spec.lam, data, oracle, spec.compute), **solution.facts
    )
    if spec.keep_weights and result.status == "ok":
        return replace(result, weights=to_bytes(solution.network))
    return result


def _report(on_metrics: OnMetrics, data: Dataset, epoch: int, network: nn.Module) -> None:
    train, val = _losses(network, (data.train, data.val))
    on_metrics({"epoch": epoch, "train_loss": train, "val_score": 1 - val / _variance(data.val)})


def _setting(spec: PathSpec, data: Dataset) -> Setting:
    return Setting(spec.task, spec.d, data.inputs, spec.samples, spec.hidden_layers, spec.start)


def _follow(
    spec: PathSpec, data: Dataset, solved: dict[Route, Solution], on_epoch: OnEpoch | None
) -> Solution:
    """Solve what `solved` lacks of the spec's route. Only the last λ is shown to `on_epoch`."""
    method, compute = spec.method, spec.compute
    for route in routes_along(spec.route):
        if route in solved:
            continue
        problem = Problem(data.train, route[-1], spec.seed)
        shown = on_epoch if route == spec.route else None
        if len(route) == 1:
            (solved[route],) = method.solve(_setting(spec, data), [problem], compute, shown)
        else:
            earlier = solved[route[:-1]].network
            solved[route] = method.resume(earlier, route[-2], problem, compute, shown)
    return solved[spec.route]


def _with_floors(spec: PathSpec, results: list[PathResult]) -> list[PathResult]:
    profile = task_profile(spec.task, spec.d)
    if spec.hidden_layers != 1 or profile is None:
        return results
    floor = Floor(profile)
    return [
        result if result.cost is None else replace(result, error_floor=floor.error(result.cost))
        for result in results
    ]


def _trace(
    specs: Sequence[PathSpec], sources: Sources, on_metrics: OnMetrics | None
) -> list[PathResult]:
    """Points of one traced path, each λ of their routes solved once."""
    data, oracle = path_data(specs[0], sources)
    check_varies(data.test, "test")
    on_epoch = partial(_report, on_metrics, data) if on_metrics else None
    solved: dict[Route, Solution] = {}
    results = [_result(spec, _follow(spec, data, solved, on_epoch), data, oracle) for spec in specs]
    return _with_floors(specs[0], results)


def run_path(
    specs: Sequence[PathSpec], sources: Sources, on_metrics: OnMetrics | None = None
) -> list[PathResult]:
    """Train one spec, or a stack of specs that differ only in seed and λ."""
    if specs[0].route:
        return _trace(specs, sources, on_metrics)
    runs = [(spec, *path_data(spec, sources)) for spec in specs]
    for _, data, _ in runs:
        check_varies(data.test, "test")
    first, first_data, _ = runs[0]
    problems = [Problem(data.train, spec.lam, spec.seed) for spec, data, _ in runs]
    on_epoch = partial(_report, on_metrics, first_data) if on_metrics else None
    solutions = first.method.solve(_setting(first, first_data), problems, first.compute, on_epoch)
    return [
        _result(spec, solution, data, oracle)
        for solution, (spec, data, oracle) in zip(solutions, runs, strict=True)
    ]
