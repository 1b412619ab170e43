"""One λ: start a network, minimise its loss plus its penalty, and measure the result."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from torch import nn

from trainables.data.arrays import Dataset, Split
from trainables.data.scores import loss, score
from trainables.data.splits import check_varies, load_task, noisy_path_rows
from trainables.data.tasks.sources import Sources
from trainables.models.networks import seeded, to_bytes
from trainables.results import OnMetrics, PathResult
from trainables.runs.path_measures import measure, outputs_of
from trainables.runs.stacking import in_groups, sample_of, shared_rows
from trainables.solvers.base import OnEpoch, Problem, Route, Setting, Solution, WarmStart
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


@dataclass(frozen=True)
class _Run:
    spec: PathSpec
    data: Dataset
    oracle: Split

    @cached_property
    def setting(self) -> Setting:
        spec, data = self.spec, self.data
        place = spec.task, spec.d, data.inputs, spec.samples, spec.hidden_layers, spec.start
        outputs = max(data.outputs, replace(data, test=self.oracle).outputs)
        return Setting(*place, outputs=outputs, model=spec.model)

    @property
    def route(self) -> Route:
        return self.spec.route or (self.spec.lam,)

    def point(self, length: int) -> Hashable:
        """Name the network that the first λs of its route lead to. Runs may have it in common."""
        return sample_of(self.spec), self.route[:length]

    def problem(self, length: int) -> Problem:
        spec, lam = self.spec, self.route[length - 1]
        return Problem(self.data.train, lam, spec.seed, spec.model, self.setting.outputs)


def _solve(
    runs: Sequence[_Run], length: int, solved: dict[Hashable, Solution], on_epoch: OnEpoch | None
) -> list[Solution]:
    """Solve the λ that ends the first `length` of each run's route, side by side."""
    first = runs[0].spec
    with seeded(first.seed, first.compute.device):  # a user's model may have dropout
        if length == 1:
            problems = [run.problem(1) for run in runs]
            return first.method.solve(runs[0].setting, problems, first.compute, on_epoch)
        starts = [
            WarmStart(
                solved[run.point(length - 1)].network, run.route[length - 2], run.problem(length)
            )
            for run in runs
        ]
        return first.method.resume_all(starts, first.compute, on_epoch)


def _follow_routes(runs: Sequence[_Run], on_epoch: OnEpoch | None) -> list[Solution]:
    """Go along all routes in step, solving each point once. `on_epoch` sees only the last λ."""
    solved: dict[Hashable, Solution] = {}
    longest = max(len(run.route) for run in runs)
    for length in range(1, longest + 1):
        due = [*{run.point(length): run for run in runs if len(run.route) >= length}.values()]
        for stack in [due] if runs[0].spec.is_stacked else [[run] for run in due]:
            solutions = _solve(stack, length, solved, on_epoch if length == longest else None)
            solved.update(zip([run.point(length) for run in stack], solutions, strict=True))
    return [solved[run.point(len(run.route))] for run in runs]


def _with_floors(specs: Sequence[PathSpec], results: list[PathResult]) -> list[PathResult]:
    """Give the points of a traced depth-2 path the floor under their error."""
    first = specs[0]
    if first.hidden_layers != 1 or not first.model.is_papers or not any(s.route for s in specs):
        return results
    profile = task_profile(first.task, first.d)
    if profile is None:
        return results
    floor = Floor(profile)
    return [
        replace(result, error_floor=floor.error(result.cost))
        if spec.route and result.cost is not None
        else result
        for spec, result in zip(specs, results, strict=True)
    ]


def _likeness(run: _Run) -> Hashable:
    """A table's splits may differ in these, and then cannot train side by side."""
    return run.setting.inputs, run.setting.outputs, len(run.data.train)


def run_path(
    specs: Sequence[PathSpec], sources: Sources, on_metrics: OnMetrics | None = None
) -> list[PathResult]:
    """Train one spec, or a stack of specs that differ only in seed, split, λ and route."""
    samples = shared_rows(specs, partial(path_data, sources=sources))
    runs = [_Run(spec, *sample) for spec, sample in zip(specs, samples, strict=True)]
    for run in runs:
        check_varies(run.data.test, "test")
    on_epoch = partial(_report, on_metrics, specs[0], runs[0].data) if on_metrics else None
    solutions = in_groups(runs, _likeness, partial(_follow_routes, on_epoch=on_epoch))
    results = [
        _result(run.spec, solution, run.data, run.oracle)
        for run, solution in zip(runs, solutions, strict=True)
    ]
    return _with_floors(specs, results)
