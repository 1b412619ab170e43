"""The searches of one block of a config's `separation` section."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

from study.config.schema import Separation
from study.planning.lambdas import Path, first_lambdas, runs_a_path
from study.planning.samples import longest_search, possible_sizes, search_samples
from study.planning.searches import Sample, Search, Steps, single_run
from trainables.config.isolation import Origin
from trainables.config.penalised import Learner
from trainables.config.task import Task
from trainables.config.tasks import certifiable_profile
from trainables.data.splits import FRESH_ROWS, validation_rows
from trainables.errors import InputError, prefixed
from trainables.job import Job
from trainables.models.penalised import PenalisedModel
from trainables.settings import Compute, Json
from trainables.solvers.base import Solver
from trainables.solvers.convex import Convex
from trainables.solvers.descent import Descent
from trainables.solvers.starts import Random, start_named
from trainables.specs import CertificateSpec, LeastErrorSpec
from trainables.theory import memorisers
from trainables.theory.least_error import curve_costs, solving_seconds

CONVEX_SAMPLES = 2000
"""Up to here the convex solver takes over when descent cannot fit at depth 2."""
_MEMORISING_COST_A_ROW = 0.4
"""Typical at d = 3 and 4, where certificates can be slow. It only serves their estimate."""
_NAMING = ("d", "seed", "hidden_layers", "start", "solver")
_FITTING_LAMBDA = 1e-4
"""With no λ as small as this, a poor fit may be just what the penalty asks for."""


def _starts(block: Separation, layers: int) -> list[str]:
    """A depth for which the block names no start of its own begins at random."""
    own = [name for name in block.starts if start_named(name).only_hidden_layers in (None, layers)]
    return own or [Random.name]


def _learners(block: Separation) -> list[tuple[int, str]]:
    return [(layers, start) for layers in block.hidden_layers for start in _starts(block, layers)]


def _memorised_rows(samples: int) -> int:
    """Deeper networks see the validation rows too, so a certificate gives them to depth 2."""
    return samples + validation_rows(samples)


def count_runs(block: Separation) -> int:
    search = block.sample_search
    sizes = len(longest_search(search) if search else block.samples)
    sizes = 1 if block.all_samples else sizes
    samples = len(block.tasks) * len(block.dims) * len(block.noise) * len(block.seeds) * sizes
    certificates = samples if block.certify else 0
    return samples * len(_learners(block)) * runs_a_path(block) + certificates


@dataclass(frozen=True)
class _Cell:
    """The searches of one learner, at any number of samples."""

    block: Separation
    learner: Learner

    @property
    def task(self) -> Task:
        return self.learner.task

    def _path(self, samples: int, solver: type[Solver]) -> Path:
        method = self.learner.method(samples, solver)
        template = self.learner.job(samples, method, lam=0)
        return Path(self.block, self.learner.setting(samples), template)

    def _certificates(self, samples: int) -> list[Job]:
        """Learners share their samples, so the first asks for all, unless each picks its sizes."""
        learner = self.learner
        is_first = (learner.hidden_layers, learner.start) == _learners(self.block)[0]
        if not self.block.certify or not (is_first or self.block.sample_search):
            return []
        rows, penalise_biases = _memorised_rows(samples), learner.model.penalise_biases
        labels = learner.sample_labels(samples) | self.task.facts
        labels |= {"table": "certificates", "memorised_rows": rows}
        spec = CertificateSpec(**learner.sample(samples), penalise_biases=penalise_biases)
        seconds = 1 + memorisers.interpolant_seconds(rows, self.task.inputs)
        if penalise_biases:
            profile = certifiable_profile(self.task)
            seconds += solving_seconds(profile, _MEMORISING_COST_A_ROW * rows)
        return [Job(spec, labels, seconds)]

    def _may_turn_convex(self, samples: int) -> bool:
        """A block that names its solver, or says how descent is to run, has made its choice."""
        block, given = self.block, getattr(self.block, Descent.config_key)
        how = given.width, given.widths, given.steps, given.lr, given.optimizer, given.average
        has_chosen = any((block.solver, *how))
        is_small = self.learner.hidden_layers == 1 and samples <= CONVEX_SAMPLES
        can_solve = is_small and not block.departure(self.task)
        return can_solve and not has_chosen and first_lambdas(block)[0] <= _FITTING_LAMBDA

    def _clean_error(self, result: Json) -> float:
        """The validation error, less what the known label noise adds to it."""
        loss, error, noise = result["val_loss"], result["val_error"], self.learner.noise**2
        return float((loss - noise) / max(loss / error - noise, 1e-30) if noise else error)

    def _learned(self, result: Json) -> bool:
        return result["status"] == "ok" and self._clean_error(result) <= self.block.epsilon

    def _cannot_fit(self, results: list[Json]) -> bool:
        """Label noise is not there to be fitted, so it is allowed for."""
        allowed = self.learner.noise**2
        return bool(results) and all(
            result["train_loss"] - allowed >= self.block.epsilon * result["train_variance"]
            for result in results
        )

    def best_error(self, samples: int) -> Steps[float]:
        """Do all the runs at this size, and return the best validation error."""
        results = yield from self._path(samples, self.learner.solver).run(self._learned)
        finished = [result for result in results if result["status"] == "ok"]
        if self._may_turn_convex(samples) and self._cannot_fit(finished):
            solved = yield from self._path(samples, Convex).trace()
            finished += [result for result in solved.values() if result["status"] == "ok"]
        if certificates := self._certificates(samples):
            yield certificates
        return min(map(self._clean_error, finished), default=math.inf)

    def _memory(self, path: Path) -> float:
        samples = path.setting.samples
        data = 16 * (2 * FRESH_ROWS + 2 * samples) * self.task.floats_a_row
        kernel = memorisers.interpolant_bytes(_memorised_rows(samples)) if self.block.certify else 0
        return data + max(path.spec.method.memory(path.setting), kernel)

    def _search(self, sizes: list[int], shown: str, begin: Callable[[], Steps[object]]) -> Search:
        paths = [self._path(samples, self.learner.solver) for samples in sizes]
        certificates = [job for samples in sizes for job in self._certificates(samples)]
        a_trace = len(first_lambdas(self.block)) + paths[0].most_steps
        convex = sum(map(self._may_turn_convex, sizes)) * a_trace
        labels = paths[0].template.labels
        named = " ".join(f"{key}={labels[key]}" for key in _NAMING)
        possible = possible_sizes(self.block) if self.block.sample_search else sizes
        return Search(
            f"separation {labels['task']} {named} samples={shown}",
            begin,
            runs=sum(path.most_runs for path in paths) + convex + len(certificates),
            seconds=sum(path.seconds for path in paths) + sum(job.seconds for job in certificates),
            memory=max(map(self._memory, paths)),
            samples=[Sample(**self.learner.sample_labels(size)) for size in possible],
        )

    def searches(self) -> list[Search]:
        limits = self.block.sample_search
        if limits is None:
            sizes = [self.task.most_samples or 0] if self.block.all_samples else self.block.samples
            return [self._search([m], str(m), partial(self.best_error, m)) for m in sizes]
        begin = partial(search_samples, limits, self.block.epsilon, self.best_error)
        return [self._search(longest_search(limits), f"{limits.min}..{limits.max}", begin)]


def _least_error_searches(block: Separation, task: Task) -> Iterator[Search]:
    """Points on the curve of depth 2's least error against its cost, with biases penalised."""
    for cost, noise in product(curve_costs(certifiable_profile(task)), block.noise):
        spec = LeastErrorSpec(task=task.ref, d=task.d or task.inputs, cost=cost)
        label = block.label_of(task, noise)
        labels = {"table": "least_errors", "task": label, "d": spec.d, "cost": cost}
        yield single_run(f"least error of {label}", Job(spec, labels, seconds=1), memory=1e8)


def _check_certifiable(block: Separation, task: Task) -> None:
    with prefixed("separation.certify: "):
        certifiable_profile(task)
    if block.max_width is not None:
        raise InputError(
            "separation.certify: a certificate needs unbounded width, where a network can always "
            "memorise. Remove max_width, or give it a block of its own."
        )


def searches(
    block: Separation, task: Task, model: PenalisedModel, compute: Compute, origin: Origin
) -> list[Search]:
    with prefixed("separation: "):
        block.check_objective(task, block.starts, block.certify)
        block.check_samples(task, max(possible_sizes(block), default=0), max(block.noise))
    if block.certify:
        _check_certifiable(block, task)
    learners = [
        Learner(block, task, noise, model, layers, start, seed, compute, origin)
        for noise, (layers, start), seed in product(block.noise, _learners(block), block.seeds)
    ]
    with prefixed("separation: "):
        found = [search for learner in learners for search in _Cell(block, learner).searches()]
    if block.certify and model.penalise_biases:
        found += _least_error_searches(block, task)
    return found
