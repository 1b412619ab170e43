"""One λ: start a network, minimise its loss plus its penalty, and measure the result."""

import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from trainables.data.arrays import Dataset, Split
from trainables.data.batches import batches_per_epoch
from trainables.data.splits import check_varies, load_task, noisy_path_rows
from trainables.data.tasks.sources import Sources
from trainables.loop import Begun
from trainables.models.networks import seeded, to_bytes
from trainables.results import PathResult
from trainables.runs.path_measures import measure
from trainables.runs.stacking import in_groups, sample_of, shared_rows
from trainables.solvers.base import Problem, Route, Setting, Solution, WarmStart
from trainables.specs import CertificateSpec, PathSpec
from trainables.theory.floor import Floor
from trainables.theory.profiles import task_profile


def path_data(spec: PathSpec | CertificateSpec, sources: Sources) -> tuple[Dataset, Split]:
    task = load_task(spec.task, sources)
    return noisy_path_rows(task, spec.d, spec.samples, spec.seed, spec.noise)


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

    def warm_start(self, length: int, solved: dict[Hashable, Solution]) -> WarmStart:
        earlier = solved[self.point(length - 1)].network
        return WarmStart(earlier, self.route[length - 2], self.problem(length))

    def result(self, solution: Solution) -> PathResult:
        measured = measure(solution.network, self.spec, self.data, self.oracle)
        result = replace(measured, **solution.facts)
        if self.spec.keep_weights and result.status == "ok":
            return replace(result, weights=to_bytes(solution.network))
        return result


def _solve(runs: Sequence[_Run], length: int, solved: dict[Hashable, Solution]) -> list[Solution]:
    """Solve the λ that ends the first `length` of each run's route, side by side."""
    first, started, began = runs[0].spec, time.time(), time.perf_counter()
    with seeded(first.seed, first.compute.device):  # a user's model may have dropout
        if length == 1:
            problems = [run.problem(1) for run in runs]
            solutions = first.method.solve(runs[0].setting, problems, first.compute)
        else:
            starts = [run.warm_start(length, solved) for run in runs]
            solutions = first.method.resume_all(starts, first.compute)
    times = {"started": started, "seconds": (time.perf_counter() - began) / len(runs)}
    return [replace(solution, facts=solution.facts | times) for solution in solutions]


def _solve_routes(runs: Sequence[_Run], most: int) -> dict[Hashable, Solution]:
    """Go along all routes in step for this many λs, solving each point once."""
    solved: dict[Hashable, Solution] = {}
    for length in range(1, most + 1):
        due = [*{run.point(length): run for run in runs if len(run.route) >= length}.values()]
        for stack in [due] if runs[0].spec.is_stacked else [[run] for run in due]:
            solutions = _solve(stack, length, solved)
            solved.update(zip([run.point(length) for run in stack], solutions, strict=True))
    return solved


def _train_alike(runs: Sequence[_Run]) -> list[PathResult]:
    solved = _solve_routes(runs, max(len(run.route) for run in runs))
    return [run.result(solved[run.point(len(run.route))]) for run in runs]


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


def _runs(specs: Sequence[PathSpec], sources: Sources) -> list[_Run]:
    samples = shared_rows(specs, partial(path_data, sources=sources))
    for data, _ in samples:
        check_varies(data.test, "test")
    return [_Run(spec, *sample) for spec, sample in zip(specs, samples, strict=True)]


def run_path(specs: Sequence[PathSpec], sources: Sources) -> list[PathResult]:
    """Train one spec, or a stack of specs that differ only in seed, split, λ and route."""
    return _with_floors(specs, in_groups(_runs(specs, sources), _likeness, _train_alike))


def begin_path(spec: PathSpec, sources: Sources) -> Begun[PathResult]:
    """The λs that lead up to the run's own are solved here."""
    (run,) = _runs([spec], sources)
    length = len(run.route)
    solved = _solve_routes([run], length - 1)
    start = run.warm_start(length, solved) if length > 1 else run.problem(1)
    in_one_go = None, lambda: _solve([run], length, solved)[0]
    loop, solve = spec.method.begin(run.setting, start, spec.compute) or in_one_go
    steps = batches_per_epoch(len(run.data.train), getattr(spec.method, "batch_size", None))
    return Begun(loop, steps, run.data.val, lambda: _with_floors([spec], [run.result(solve())])[0])
