"""The searches of one block of a config's `separation` section."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from analysis.errors import InputError
from analysis.store.files import Json
from study.config.schema import Separation
from study.planning.searches import Job, Point, Search, Steps, doublings, minimise, search_samples
from study.planning.tasks import Task
from trainables.data import Dataset
from trainables.quantities import rounded
from trainables.settings import Compute
from trainables.solvers.base import Setting, Solver
from trainables.solvers.catalogue import Descent, solver_named
from trainables.solvers.starts import Random, start_named
from trainables.specs import PathSpec
from trainables.splits import FRESH_ROWS

_SPAN = (0.0, 1.0, 0.4, 0.6)
"""Where the first λs lie in the range, on a log scale. Fewer trials use a prefix."""


def _starts(block: Separation, layers: int) -> list[str]:
    """A depth for which the block names no start of its own begins at random."""
    own = [name for name in block.starts if start_named(name).only_hidden_layers in (None, layers)]
    return own or [Random.name]


def _learners(block: Separation) -> list[tuple[int, str]]:
    return [(layers, start) for layers in block.hidden_layers for start in _starts(block, layers)]


def _trials(block: Separation) -> int:
    return len(block.lambdas) if block.lambdas else block.lambda_trials


def count_runs(block: Separation) -> int:
    search = block.sample_search
    sizes = len(doublings(search)) + search.bisections if search else len(block.samples)
    cells = len(block.tasks) * len(block.dims) * len(block.seeds) * len(_learners(block))
    return cells * sizes * _trials(block)


def _first_lambdas(block: Separation) -> list[float]:
    if block.lambdas:
        return block.lambdas
    (low, high), trials = block.lambda_range, block.lambda_trials
    places = _SPAN[2:3] if trials == 1 else _SPAN[: max(2, trials - 1)]
    return sorted({rounded(low * (high / low) ** place) for place in places})


@dataclass(frozen=True)
class _Cell:
    """One learner on one seed of one task, at any number of samples."""

    block: Separation
    task: Task
    layers: int
    start: str
    seed: int
    wanted_compute: Compute
    keep_weights: bool

    @property
    def solver(self) -> type[Solver]:
        chosen = solver_named(self.block.solver)
        return chosen if chosen.only_hidden_layers in (None, self.layers) else Descent

    @property
    def compute(self) -> Compute:
        return self.wanted_compute if self.solver.uses_engine else Compute()

    def _setting(self, samples: int) -> Setting:
        task = self.task
        return Setting(
            task.ref, task.d or task.inputs, task.inputs, samples, self.layers, self.start
        )

    def _method(self, samples: int) -> Solver:
        options = getattr(self.block, self.solver.config_key)
        try:
            return self.solver.configure(options, self._setting(samples), self.block.max_width)
        except ValueError as error:
            raise InputError(f"separation: {self.task.label}: {error}.") from None

    def _seconds(self, samples: int) -> float:
        return self._method(samples).seconds(self._setting(samples), self.compute)

    def _memory(self, samples: int) -> float:
        data = 16 * (2 * FRESH_ROWS + 2 * samples) * self.task.floats_a_row
        return data + self._method(samples).memory(self._setting(samples))

    def _labels(self) -> Json:
        noise = f" + noise {self.block.noise:g}" if self.block.noise else ""
        return {
            "task": self.task.label + noise,
            "d": self.task.d,
            "hidden_layers": self.layers,
            "seed": self.seed,
            "start": self.start,
            "solver": self.solver.name,
        }

    def _job(self, samples: int, point: Point, number: int, phase: str) -> Job:
        spec = PathSpec(
            task=self.task.ref,
            d=self._setting(samples).d,
            samples=samples,
            noise=self.block.noise,
            hidden_layers=self.layers,
            seed=self.seed,
            start=self.start,
            lam=point["lam"],
            method=self._method(samples),
            compute=self.compute,
            keep_weights=self.keep_weights,
        )
        place = {"table": "path", "samples": samples, "trial": number, "phase": phase}
        return Job(spec, self._labels() | place | point, self._seconds(samples))

    def _clean_error(self, result: Json) -> float:
        """The validation error, less what the known label noise adds to it."""
        loss, error, noise = result["val_loss"], result["val_error"], self.block.noise**2
        return float((loss - noise) / max(loss / error - noise, 1e-30) if noise else error)

    def tune_lambda(self, samples: int) -> Steps[float]:
        """Trace the path, and return its best validation error."""
        tried = yield from minimise(
            {"lam": self.block.lambda_range},
            [{"lam": lam} for lam in _first_lambdas(self.block)],
            _trials(self.block),
            self.seed,
            partial(self._job, samples),
            lambda result: float(result["val_loss"]),
        )
        errors = [self._clean_error(result) for _, result in tried if result["status"] == "ok"]
        return min(errors, default=math.inf)

    def _search(self, sizes: list[int], shown: str, begin: Callable[[], Steps[object]]) -> Search:
        trials = _trials(self.block)
        named = " ".join(f"{key}={value}" for key, value in self._labels().items())
        return Search(
            f"separation {named.removeprefix('task=')} samples={shown}",
            begin,
            trials * len(sizes),
            trials * sum(map(self._seconds, sizes)),
            max(map(self._memory, sizes)),
        )

    def searches(self) -> list[Search]:
        limits = self.block.sample_search
        if limits is None:
            sizes = self.block.samples
            return [self._search([m], str(m), partial(self.tune_lambda, m)) for m in sizes]
        sizes = doublings(limits)
        sizes += [sizes[len(sizes) // 2]] * limits.bisections
        begin = partial(search_samples, limits, self.block.epsilon, self.tune_lambda)
        return [self._search(sizes, f"{limits.min}..{limits.max}", begin)]


def _check(block: Separation, task: Task) -> None:
    place = f"separation.tasks: {task.label}"
    if task.outputs > 1:
        raise InputError(f"{place} has classes, but a separation study needs a numeric target.")
    most = block.sample_search.max if block.sample_search else max(block.samples)
    if isinstance(task.source, Dataset) and most > len(task.source.train):
        raise InputError(f"{place} has {len(task.source.train)} training rows. Lower samples.")


def searches(
    block: Separation, task: Task, compute: Compute, keep_weights: bool = False
) -> Iterator[Search]:
    _check(block, task)
    for layers, start in _learners(block):
        for seed in block.seeds:
            yield from _Cell(block, task, layers, start, seed, compute, keep_weights).searches()
