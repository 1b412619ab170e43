"""One λ: start a network, minimise the norm paper's objective, and measure the result."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from torch import nn

from trainables.data import Dataset, Split
from trainables.engines.base import Member
from trainables.engines.tuned import TunedEngine
from trainables.models.cost import balanced_cost
from trainables.models.networks import hidden_widths, to_bytes
from trainables.results import OnMetrics, PathResult
from trainables.solvers.base import Problem, Setting, Solution
from trainables.specs import PathSpec
from trainables.splits import check_varies, path_data
from trainables.tasks.sources import Sources
from trainables.theory import bounds


def _losses(network: nn.Module, splits: Sequence[Split]) -> list[float]:
    engine = TunedEngine(Member(network, splits[0]))
    residuals = (engine.predict([split.x])[0][:, 0] - split.y for split in splits)
    return [float(np.square(residual, dtype=np.float64).mean()) for residual in residuals]


def _variance(split: Split) -> float:
    return max(float(split.y.var(dtype=np.float64)), 1e-30)


def measure(network: nn.Module, lam: float, data: Dataset, oracle: Split) -> PathResult:
    train, val, test, fresh = _losses(network, (data.train, data.val, data.test, oracle))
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
    result = replace(measure(solution.network, spec.lam, data, oracle), **solution.facts)
    if spec.keep_weights and result.status == "ok":
        return replace(result, weights=to_bytes(solution.network))
    return result


def _report(on_metrics: OnMetrics, data: Dataset, epoch: int, network: nn.Module) -> None:
    train, val = _losses(network, (data.train, data.val))
    on_metrics({"epoch": epoch, "train_loss": train, "val_score": 1 - val / _variance(data.val)})


def run_path(
    specs: Sequence[PathSpec], sources: Sources, on_metrics: OnMetrics | None = None
) -> list[PathResult]:
    """Train one spec, or a stack of specs that differ only in seed and λ."""
    runs = [(spec, *path_data(spec, sources)) for spec in specs]
    for _, data, _ in runs:
        check_varies(data.test, "test")
    first, first_data, _ = runs[0]
    setting = Setting(
        first.task, first.d, first_data.inputs, first.samples, first.hidden_layers, first.start
    )
    problems = [Problem(data.train, spec.lam, spec.seed) for spec, data, _ in runs]
    on_epoch = partial(_report, on_metrics, first_data) if on_metrics else None
    solutions = first.method.solve(setting, problems, first.compute, on_epoch)
    return [
        _result(spec, solution, data, oracle)
        for solution, (spec, data, oracle) in zip(solutions, runs, strict=True)
    ]
