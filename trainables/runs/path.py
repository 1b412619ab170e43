"""One λ: start a network, minimise its loss plus its penalty, and measure the result."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from torch import nn

from trainables.data.arrays import Dataset, Split
from trainables.data.scores import loss, score
from trainables.data.splits import check_varies, load_task, noisy_path_rows
from trainables.data.tasks.sources import Sources
from trainables.models.networks import seeded, to_bytes
from trainables.results import OnMetrics, PathResult
from trainables.runs.path_measures import measure, outputs_of
from trainables.solvers.base import OnEpoch, Problem, Route, Setting, Solution, routes_along
from trainables.specs import CertificateSpec, PathSpec
from trainables.theory.floor import Floor
from trainables.theory.profiles import task_profile


def path_data(spec: PathSpec | CertificateSpec, sources: Sources) -> tuple[Dataset, Split]:
    task = load_task(spec.task, sources)
    return noisy_path_rows(task, spec.d, spec.samples, spec.seed, spec.noise)


def _result(spec: PathSpec, solution: Solution, data: Dataset, oracle: Split) -> PathResult:
    result = replace(measure(solution.network, spec, data, oracle), **solution.facts)
    if spec.keep_weights and result.status == "ok":
        return replace(result, weights=to_bytes(solution.network))
    return result


def _report(
    on_metrics: OnMetrics, spec: PathSpec, data: Dataset, epoch: int, network: nn.Module
) -> None:
    train, val = (outputs_of(network, split.x, spec) for split in (data.train, data.val))
    metrics = {"train_loss": loss(train, data.train), "val_score": score(val, data.val)}
    on_metrics({"epoch": epoch, **metrics})


def _setting(spec: PathSpec, data: Dataset, oracle: Split) -> Setting:
    place = spec.task, spec.d, data.inputs, spec.samples, spec.hidden_layers, spec.start
    outputs = max(data.outputs, replace(data, test=oracle).outputs)
    return Setting(*place, outputs=outputs, model=spec.model)


def _follow(
    spec: PathSpec,
    setting: Setting,
    train: Split,
    solved: dict[Route, Solution],
    on_epoch: OnEpoch | None,
) -> Solution:
    """Solve what `solved` lacks of the spec's route. Only the last λ is shown to `on_epoch`."""
    method, compute = spec.method, spec.compute
    for route in routes_along(spec.route):
        if route in solved:
            continue
        problem = Problem(train, route[-1], spec.seed, spec.model)
        shown = on_epoch if route == spec.route else None
        with seeded(spec.seed):  # a user's model may have dropout
            if len(route) == 1:
                (solved[route],) = method.solve(setting, [problem], compute, shown)
            else:
                earlier = solved[route[:-1]].network
                solved[route] = method.resume(earlier, route[-2], problem, compute, shown)
    return solved[spec.route]


def _with_floors(spec: PathSpec, results: list[PathResult]) -> list[PathResult]:
    profile = task_profile(spec.task, spec.d)
    if spec.hidden_layers != 1 or profile is None or not spec.model.is_papers:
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
    on_epoch = partial(_report, on_metrics, specs[0], data) if on_metrics else None
    solved: dict[Route, Solution] = {}
    setting = _setting(specs[0], data, oracle)
    solutions = [_follow(spec, setting, data.train, solved, on_epoch) for spec in specs]
    results = [_result(*pair, data, oracle) for pair in zip(specs, solutions, strict=True)]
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
    problems = [Problem(data.train, spec.lam, spec.seed, spec.model) for spec, data, _ in runs]
    on_epoch = partial(_report, on_metrics, first, first_data) if on_metrics else None
    setting = max((_setting(*run) for run in runs), key=lambda each: each.outputs)
    with seeded(first.seed):
        solutions = first.method.solve(setting, problems, first.compute, on_epoch)
    return [
        _result(spec, solution, data, oracle)
        for solution, (spec, data, oracle) in zip(solutions, runs, strict=True)
    ]
