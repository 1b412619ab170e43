"""Searches: generators that ask for runs and are sent their results.

A search sees results in the order in which it asked for them, so its course depends neither on
which worker finishes first nor on which results come from the store.
"""

import math
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from analysis.store.files import Json
from trainables.job import Job
from trainables.quantities import rounded

if TYPE_CHECKING:
    import optuna

T = TypeVar("T")
Steps = Generator[list[Job], list[Json], T]
Point = dict[str, float]
Space = Mapping[str, Sequence[float]]
"""The least and the greatest value of each parameter."""


class Sample(NamedTuple):
    """The labels that all paths on the same training rows share."""

    task: str
    d: int | None
    samples: int
    seed: int


@dataclass(frozen=True)
class Search:
    description: str
    begin: Callable[[], Steps[object]]
    """Calling this starts the search from the top."""
    runs: int
    """The most runs that it may ask for."""
    seconds: float
    memory: float
    """The bytes that its largest run needs."""
    samples: Sequence[Sample] = ()
    """Those on which it may ask for a λ."""


def _ask_for(job: Job) -> Steps[None]:
    yield [job]


def single_run(description: str, job: Job, memory: float) -> Search:
    return Search(description, partial(_ask_for, job), 1, job.seconds, memory)


def together(searches: Sequence[Steps[T]]) -> Steps[list[T]]:
    """Run searches side by side, in rounds, and return what each returns."""
    returned: dict[int, T] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(searches)))
    while True:
        asked: dict[int, list[Job]] = {}
        for number, results in answers.items():
            try:
                asked[number] = searches[number].send(results)
            except StopIteration as stop:
                returned[number] = stop.value
        if not asked:
            return [returned[number] for number in range(len(searches))]
        all_results = yield [job for jobs in asked.values() for job in jobs]
        in_order = iter(all_results)
        answers = {number: [next(in_order) for _ in jobs] for number, jobs in asked.items()}


def val_loss(result: Json) -> float:
    """A run that diverged, collapsed or failed is worse than any other."""
    return float(result["val_loss"]) if result["status"] == "ok" else math.inf


def quiet_study(**settings: Any) -> "optuna.Study":
    """`optuna.create_study`, without its line on standard error."""
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(**settings)
    finally:
        optuna.logging.set_verbosity(verbosity)


def tpe_study(
    space: Space, known: Sequence[tuple[Point, float]], seed: int
) -> tuple["optuna.Study", dict[str, "optuna.distributions.BaseDistribution"]]:
    """A study that has been told these values, and the ranges to ask it for."""
    import optuna

    ranges: dict[str, optuna.distributions.BaseDistribution] = {
        name: optuna.distributions.FloatDistribution(low, high, log=True)
        for name, (low, high) in space.items()
    }
    # By default TPE would draw its first ten trials at random.
    study = quiet_study(sampler=optuna.samplers.TPESampler(n_startup_trials=1, seed=seed))
    for point, value in known:
        past = optuna.trial.create_trial(
            params=clipped(point, space), distributions=ranges, value=value
        )
        study.add_trial(past)
    return study, ranges


def clipped(point: Point, space: Space) -> Point:
    return {name: min(max(point[name], low), high) for name, (low, high) in space.items()}


def proposed_point(trial: "optuna.Trial", space: Space) -> Point:
    return clipped({name: rounded(trial.params[name]) for name in space}, space)
