"""The searches of one block of a config's `separation` section."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from analysis.errors import InputError
from analysis.store.files import Json
from study.config.schema import Separation
from study.planning.estimates import path_memory, path_seconds
from study.planning.searches import (
    Job,
    Point,
    Search,
    Steps,
    doublings,
    minimise,
    rounded,
    search_samples,
)
from study.planning.tasks import Task
from trainables.data import Dataset
from trainables.specs import Compute, Convex, Descent, PathSpec, Start

_SPAN = (0.0, 1.0, 0.4, 0.6)
"""Where the first λs lie in the range, on a log scale. Fewer trials use a prefix."""


def _learners(block: Separation) -> list[tuple[int, Start]]:
    """Only depth 3 has a choice of starts."""
    random: list[Start] = ["random"]
    return [
        (layers, start)
        for layers in block.hidden_layers
        for start in (block.starts if layers == 2 else random)
    ]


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
    d: int
    layers: int
    start: Start
    seed: int
    compute: Compute

    @property
    def convex(self) -> bool:
        return self.layers == 1 and self.block.solver == "convex"

    def _default_descent(self, samples: int) -> tuple[int, int, float]:
        """Width, steps and rate. Depth 2 grows with the samples, so that it can fit them."""
        if self.start != "random":  # these are accurate already, and a large step would ruin them
            pieces = max(32, 4 * self.task.inputs) * (1 if self.start == "spectral" else 2)
            return self._units_a_piece() * pieces, 1500, 1e-4
        if self.layers > 1:
            return 128, 4000 + samples // 4, 1e-2
        width = min(max(512, samples // 2), 8192)
        return width, 4000 + samples, rounded(1e-2 * min(1, math.sqrt(1024 / width)))

    def _units_a_piece(self) -> int:
        return self.task.inputs * (2 if self.start == "spectral" else 1)

    def _method(self, samples: int) -> Descent | Convex:
        block, given = self.block, self.block.training
        if self.convex:
            return Convex(**block.convex.model_dump(), max_width=block.max_width)
        width, steps, lr = self._default_descent(samples)
        width = min(given.width or width, block.max_width or 10**15)
        if self.start != "random" and width < self._units_a_piece():
            raise InputError(
                f"separation.starts: {self.start} needs a width of {self._units_a_piece()} or more "
                f"at d = {self.d}. Raise max_width or training.width."
            )
        deeper = [max(width // 4, min(width, 32))] * (self.layers - 1)
        return Descent(
            widths=(width, *deeper),
            steps=given.steps or steps,
            lr=given.lr or lr,
            batch_size=given.batch_size,
        )

    def spec(self, samples: int, lam: float) -> PathSpec:
        return PathSpec(
            task=self.task.ref,
            d=self.d,
            samples=samples,
            noise=self.block.noise,
            hidden_layers=self.layers,
            seed=self.seed,
            start=self.start,
            lam=lam,
            method=self._method(samples),
            compute=Compute() if self.convex else self.compute,
        )

    def labels(self) -> dict[str, object]:
        noise = f" + noise {self.block.noise:g}" if self.block.noise else ""
        return {
            "task": self.task.label + noise,
            "d": self.d,
            "hidden_layers": self.layers,
            "seed": self.seed,
            "start": self.start,
            "solver": "convex" if self.convex else "descent",
        }

    def _clean_error(self, result: Json) -> float:
        """The validation error, less what the known label noise adds to it."""
        loss, error, noise = result["val_loss"], result["val_error"], self.block.noise**2
        return float((loss - noise) / max(loss / error - noise, 1e-30) if noise else error)

    def tune_lambda(self, samples: int) -> Steps[float]:
        """Trace the path, and return its best validation error."""

        def job(point: Point, number: int, phase: str) -> Job:
            spec = self.spec(samples, point["lam"])
            place = {"table": "path", "samples": samples, "trial": number, "phase": phase}
            return Job(spec, self.labels() | place | point, path_seconds(spec, self.task.inputs))

        tried = yield from minimise(
            {"lam": self.block.lambda_range},
            [{"lam": lam} for lam in _first_lambdas(self.block)],
            _trials(self.block),
            self.seed,
            job,
            lambda result: float(result["val_loss"]),
        )
        errors = [self._clean_error(result) for _, result in tried if result["status"] == "ok"]
        return min(errors, default=math.inf)

    def _search(self, sizes: list[int], shown: str, steps: Steps[object]) -> Search:
        specs, trials = [self.spec(samples, 1) for samples in sizes], _trials(self.block)
        named = " ".join(f"{key}={value}" for key, value in self.labels().items())
        return Search(
            f"separation {named.removeprefix('task=')} samples={shown}",
            steps,
            trials * len(sizes),
            trials * sum(path_seconds(spec, self.task.inputs) for spec in specs),
            max(path_memory(spec, self.task.inputs) for spec in specs),
        )

    def searches(self) -> list[Search]:
        limits = self.block.sample_search
        if limits is None:
            return [self._search([m], str(m), self.tune_lambda(m)) for m in self.block.samples]
        sizes = doublings(limits)
        sizes += [sizes[len(sizes) // 2]] * limits.bisections
        steps = search_samples(limits, self.block.epsilon, self.tune_lambda)
        return [self._search(sizes, f"{limits.min}..{limits.max}", steps)]


def _check(block: Separation, task: Task) -> None:
    place = f"separation.tasks: {task.label}"
    if task.outputs > 1:
        raise InputError(f"{place} has classes, but a separation study needs a numeric target.")
    if "construction" in block.starts and task.ref.name != "sawtooth":
        raise InputError(f"{place} has no known construction. Use that start on sawtooth alone.")
    most = block.sample_search.max if block.sample_search else max(block.samples)
    if isinstance(task.source, Dataset) and most > len(task.source.train):
        raise InputError(f"{place} has {len(task.source.train)} training rows. Lower samples.")


def separation_searches(
    block: Separation, task: Task, d: int, compute: Compute
) -> Iterator[Search]:
    _check(block, task)
    for layers, start in _learners(block):
        for seed in block.seeds:
            yield from _Cell(block, task, d, layers, start, seed, compute).searches()
