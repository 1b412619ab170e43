"""Searches: generators that ask for runs and are sent their results.

A search sees results in the order in which it asked for them, so its course depends neither on
which worker finishes first nor on which results come from the store.
"""

import math
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from analysis.store.files import Json
from study.config.schema import SampleSearch
from trainables.specs import Spec


@dataclass(frozen=True)
class Job:
    spec: Spec
    labels: Json
    """The run's place in the result tables."""
    seconds: float
    """A rough guess, for scheduling and for the time left."""


T = TypeVar("T")
Steps = Generator[list[Job], list[Json], T]
Point = dict[str, float]


@dataclass(frozen=True)
class Search:
    description: str
    steps: Steps[object]
    runs: int
    """The most runs that it may ask for."""
    seconds: float
    memory: float
    """Bytes for its largest run."""


def just(jobs: list[Job]) -> Steps[list[Json]]:
    return (yield jobs)


def rounded(value: float) -> float:
    """Three digits, so that a key survives last-bit differences between machines."""
    return float(f"{value:.3g}")


def minimise(
    space: Mapping[str, Sequence[float]],
    first: list[Point],
    trials: int,
    seed: int,
    job: Callable[[Point, int, str], Job],
    loss: Callable[[Json], float],
) -> Steps[list[tuple[Point, Json]]]:
    """Try the `first` points together, then let Optuna's TPE choose the rest one at a time."""
    results = yield [job(point, number, "span") for number, point in enumerate(first)]
    tried = list(zip(first, results, strict=True))
    if len(tried) >= trials:
        return tried

    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    ranges: dict[str, optuna.distributions.BaseDistribution] = {
        name: optuna.distributions.FloatDistribution(low, high, log=True)
        for name, (low, high) in space.items()
    }
    # By default TPE would draw its first ten trials at random.
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=1, seed=seed))

    def value(result: Json) -> float:
        return loss(result) if result["status"] == "ok" else math.inf

    for point, result in tried:
        inside = {name: min(max(point[name], low), high) for name, (low, high) in space.items()}
        past = optuna.trial.create_trial(params=inside, distributions=ranges, value=value(result))
        study.add_trial(past)
    for _ in range(10 * trials):  # a point that rounds to an earlier one does not count as a trial
        trial = study.ask(ranges)
        point = {name: rounded(trial.params[name]) for name in space}
        known = [result for earlier, result in tried if earlier == point]
        (result,) = known or (yield [job(point, len(tried), "guided")])
        study.tell(trial, value(result))
        if not known:
            tried.append((point, result))
        if len(tried) == trials:
            break
    return tried


def doublings(limits: SampleSearch) -> list[int]:
    count = math.ceil(math.log2(limits.max / limits.min))
    return [limits.min * 2**power for power in range(count)] + [limits.max]


def search_samples(
    limits: SampleSearch, epsilon: float, error_at: Callable[[int], Steps[float]]
) -> Steps[None]:
    """Double the samples until the validation error is under ε, then bisect where it crosses."""
    failing, passing = None, None
    for samples in doublings(limits):
        error = yield from error_at(samples)
        if passing is None and error <= epsilon:
            passing = samples
        elif passing is None:
            failing = samples
        if error <= 0.8 * epsilon:  # after a narrower pass the test sample might still disagree
            break
    for _ in range(limits.bisections):
        if failing is None or passing is None or passing - failing < 2:
            return
        middle = round(math.sqrt(failing * passing))
        if (yield from error_at(middle)) <= epsilon:
            passing = middle
        else:
            failing = middle
