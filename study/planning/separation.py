"""The searches of one block of a config's `separation` section."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from analysis.store.files import Json
from study.config.schema import Separation
from study.planning.lambdas import Path, first_lambdas, runs_a_path
from study.planning.samples import longest_search, possible_sizes, search_samples
from study.planning.searches import Job, Sample, Search, Steps, single_run
from study.planning.separation_checks import check_block, departure
from study.planning.task import Task, task_label
from trainables.data.splits import FRESH_ROWS
from trainables.errors import InputError
from trainables.models.penalised import PenalisedModel
from trainables.settings import Compute
from trainables.solvers.base import Setting, Solver
from trainables.solvers.catalogue import solver_named
from trainables.solvers.convex import Convex
from trainables.solvers.descent import Descent
from trainables.solvers.starts import Random, start_named
from trainables.specs import CertificateSpec, LeastErrorSpec, PathSpec
from trainables.theory import memorisers
from trainables.theory.least_error import curve_costs, solving_seconds
from trainables.theory.profiles import task_profile
from trainables.words import counted

CONVEX_SAMPLES = 2000
"""Up to here the convex solver takes over when descent cannot fit at depth 2."""
_MEMORISING_COST_A_ROW = 0.4
"""Typical at d = 3 and 4, where certificates can be slow. It only serves their estimate."""
_FITTING_LAMBDA = 1e-4
"""With no λ as small as this, a poor fit may be just what the penalty asks for."""


def _starts(block: Separation, layers: int) -> list[str]:
    """A depth for which the block names no start of its own begins at random."""
    own = [name for name in block.starts if start_named(name).only_hidden_layers in (None, layers)]
    return own or [Random.name]


def _learners(block: Separation) -> list[tuple[int, str]]:
    return [(layers, start) for layers in block.hidden_layers for start in _starts(block, layers)]


def path_label(block: Separation, task: Task) -> str:
    """The task's label, with whatever else keeps its paths apart from those of other blocks."""
    model = block.model
    additions = [
        f"noise {block.noise:g}" if block.noise else "",
        task_label(model.name, model.given) if model.is_custom else "",
        counted(model.linear_layers, "linear layer") if model.linear_layers else "",
        "" if model.penalise_biases else "free biases",
    ]
    return " + ".join([task.label, *filter(None, additions)])


def count_runs(block: Separation) -> int:
    search = block.sample_search
    sizes = len(longest_search(search) if search else block.samples)
    sizes = 1 if block.all_samples else sizes
    samples = len(block.tasks) * len(block.dims) * len(block.seeds) * sizes
    certificates = samples if block.certify else 0
    return samples * len(_learners(block)) * runs_a_path(block) + certificates


@dataclass(frozen=True)
class Context:
    """What a block's runs share, besides the block's own keys."""

    model: PenalisedModel
    compute: Compute
    keep_weights: bool


@dataclass(frozen=True)
class _Cell:
    """One learner on one seed of one task, at any number of samples."""

    block: Separation
    task: Task
    layers: int
    start: str
    seed: int
    context: Context

    @property
    def solver(self) -> type[Solver]:
        chosen = solver_named(self.block.solver or Descent.name)
        return chosen if chosen.only_hidden_layers in (None, self.layers) else Descent

    @property
    def _sample_labels(self) -> Json:
        return {"task": path_label(self.block, self.task), "d": self.task.d, "seed": self.seed}

    def _labels(self, solver: type[Solver]) -> Json:
        learner = {"hidden_layers": self.layers, "start": self.start, "solver": solver.name}
        return self._sample_labels | learner

    def _split(self, samples: int) -> Task:
        return self.task.for_sample(self.seed, samples)

    def _sample(self, samples: int) -> Json:
        """The fields of a spec that decide its rows."""
        split = self._split(samples)
        return {
            "task": split.ref,
            "d": self.task.d,
            "samples": split.most_samples if self.block.all_samples else samples,
            "noise": self.block.noise,
            "seed": self.seed,
        }

    def _path(self, samples: int, solver: type[Solver]) -> Path:
        task, block, context = self.task, self.block, self.context
        place = task.ref, task.d or task.inputs, task.inputs, samples, self.layers, self.start
        setting = Setting(*place, task.outputs, context.model)
        try:
            method = solver.configure(getattr(block, solver.config_key), setting, block.max_width)
        except ValueError as error:
            raise InputError(f"separation: {task.label}: {error}.") from None
        if solver is Descent and self.start == Random.name:
            method = method.model_copy(update={"restarts": block.restarts})
        template = PathSpec(
            **self._sample(samples),
            hidden_layers=self.layers,
            start=self.start,
            lam=0,
            method=method,
            model=context.model,
            compute=method.compute(context.model.compute(context.compute)),
            keep_weights=context.keep_weights,
        )
        labels = self._labels(solver) | {"table": "path", "samples": samples}
        labels |= self._split(samples).facts
        return Path(block, setting, template, labels)

    def _certificates(self, samples: int) -> list[Job]:
        """Learners share their samples, so the first asks for all, unless each picks its sizes."""
        is_first = (self.layers, self.start) == _learners(self.block)[0]
        if not self.block.certify or not (is_first or self.block.sample_search):
            return []
        labels = self._sample_labels | {"table": "certificates", "samples": samples}
        labels |= self.task.facts
        spec = CertificateSpec(**self._sample(samples))
        seconds = 1 + memorisers.interpolant_seconds(samples, self.task.inputs)
        if profile := task_profile(spec.task, spec.d):
            seconds += solving_seconds(profile, _MEMORISING_COST_A_ROW * samples)
        return [Job(spec, labels, seconds)]

    def _may_turn_convex(self, samples: int) -> bool:
        """A block that names its solver, or says how descent is to run, has made its choice."""
        block, given = self.block, getattr(self.block, Descent.config_key)
        has_chosen = any(
            (block.solver, given.width, given.widths, given.steps, given.lr, given.optimizer)
        )
        can_solve = (
            self.layers == 1 and samples <= CONVEX_SAMPLES and not departure(block, self.task)
        )
        return can_solve and not has_chosen and first_lambdas(block)[0] <= _FITTING_LAMBDA

    def _clean_error(self, result: Json) -> float:
        """The validation error, less what the known label noise adds to it."""
        loss, error, noise = result["val_loss"], result["val_error"], self.block.noise**2
        return float((loss - noise) / max(loss / error - noise, 1e-30) if noise else error)

    def _cannot_fit(self, results: list[Json]) -> bool:
        """Label noise is not there to be fitted, so it is allowed for."""
        allowed = self.block.noise**2
        return bool(results) and all(
            result["train_loss"] - allowed >= self.block.epsilon * result["train_variance"]
            for result in results
        )

    def best_error(self, samples: int) -> Steps[float]:
        """Do all the runs at this size, and return the best validation error."""
        tried = yield from self._path(samples, self.solver).run()
        finished = [result for _, result in tried if result["status"] == "ok"]
        if self._may_turn_convex(samples) and self._cannot_fit(finished):
            tried = yield from self._path(samples, Convex).trace()
            finished += [result for _, result in tried if result["status"] == "ok"]
        if certificates := self._certificates(samples):
            yield certificates
        return min(map(self._clean_error, finished), default=math.inf)

    def _memory(self, path: Path) -> float:
        samples = path.setting.samples
        data = 16 * (2 * FRESH_ROWS + 2 * samples) * self.task.floats_a_row
        kernel = memorisers.interpolant_bytes(samples) if self.block.certify else 0
        return data + max(path.template.method.memory(path.setting), kernel)

    def _search(self, sizes: list[int], shown: str, begin: Callable[[], Steps[object]]) -> Search:
        paths = [self._path(samples, self.solver) for samples in sizes]
        certificates = [job for samples in sizes for job in self._certificates(samples)]
        convex = sum(map(self._may_turn_convex, sizes)) * len(first_lambdas(self.block))
        named = " ".join(f"{key}={value}" for key, value in self._labels(self.solver).items())
        possible = possible_sizes(self.block) if self.block.sample_search else sizes
        return Search(
            f"separation {named.removeprefix('task=')} samples={shown}",
            begin,
            runs=len(paths) * runs_a_path(self.block) + convex + len(certificates),
            seconds=sum(path.seconds for path in paths) + sum(job.seconds for job in certificates),
            memory=max(map(self._memory, paths)),
            samples=[Sample(samples=size, **self._sample_labels) for size in possible],
        )

    def searches(self) -> list[Search]:
        limits = self.block.sample_search
        if limits is None:
            sizes = [self.task.most_samples or 0] if self.block.all_samples else self.block.samples
            return [self._search([m], str(m), partial(self.best_error, m)) for m in sizes]
        begin = partial(search_samples, limits, self.block.epsilon, self.best_error)
        return [self._search(longest_search(limits), f"{limits.min}..{limits.max}", begin)]


def _least_error_searches(block: Separation, task: Task) -> Iterator[Search]:
    """Points on the curve of depth 2's least error against its cost."""
    profile = task_profile(task.ref, task.d or task.inputs)
    for cost in curve_costs(profile) if profile else []:
        spec = LeastErrorSpec(task=task.ref, d=task.d or task.inputs, cost=cost)
        labels = {
            "table": "least_errors",
            "task": path_label(block, task),
            "d": spec.d,
            "cost": cost,
        }
        yield single_run(f"least error of {task.label}", Job(spec, labels, seconds=1), memory=1e8)


def searches(block: Separation, task: Task, context: Context) -> Iterator[Search]:
    check_block(block, task)
    for layers, start in _learners(block):
        for seed in block.seeds:
            yield from _Cell(block, task, layers, start, seed, context).searches()
    if block.certify:
        yield from _least_error_searches(block, task)
