"""The searcher, callback and scheduler that connect Ray Tune to a study's queue of runs."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from analysis.store.facts import facts
from analysis.store.files import Json
from study.execution.capacity import Capacity
from study.execution.in_flight import InFlightTrials
from study.execution.run_queue import RunQueue
from trainables.job import Job
from trainables.trials import FINISHED

_BOOT_SECONDS = 30


class _NotSaved:
    """Tune pickles its parts for a resume that we never use: the store is the only state."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


def trial_config(jobs: list[Job]) -> Json:
    """What Tune's logs show: the columns that the runs share. The worker reads only the specs."""
    specs = [job.spec.model_dump(mode="json") for job in jobs]
    first, *others = (facts(spec) | job.labels for spec, job in zip(specs, jobs, strict=True))
    shown = {
        name: value
        for name, value in first.items()
        if value is not None and all(other.get(name) == value for other in others)
    }
    name = jobs[0].name + (f" and {len(others)} more" if others else "")
    kind = type(jobs[0].spec)
    return shown | {
        "name": name,
        "key": jobs[0].key,
        "device": jobs[0].device,
        "spec_class": f"{kind.__module__}:{kind.__name__}",
        "specs": json.dumps(specs),
    }


class QueueSearcher(_NotSaved, Searcher):
    """Asks the study's searches for runs, and tells them the results."""

    def __init__(
        self, queue: RunQueue, in_flight: InFlightTrials, capacity: Capacity, stacks: bool
    ) -> None:
        super().__init__()
        self._queue, self._in_flight, self._capacity = queue, in_flight, capacity
        self._stacks = stacks
        self.error: Exception | None = None

    @contextmanager
    def keeping_errors(self) -> Iterator[None]:
        """Raised from a hook, an error would be buried in one of Tune's own."""
        try:
            yield
        except Exception as error:
            self.error = self.error or error

    def suggest(self, trial_id: str) -> Any:
        if self._queue.finished:
            return Searcher.FINISHED
        if len(self._in_flight) >= self._capacity.limit():
            return None
        jobs = self._queue.take() if self._stacks else self._queue.take(most=1)
        if not jobs:
            return None
        self._in_flight.add(trial_id, jobs)
        return trial_config(jobs)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        if not error:  # only a callback learns the cause of an error
            with self.keeping_errors():
                self._in_flight.complete(trial_id, (result or {}).get("node"))

    def save(self, checkpoint_path: str) -> None:
        """There is nothing to save."""


class TrialWatcher(_NotSaved, tune.Callback):
    """Follows starts and failures. It must be the first callback, as it edits the results."""

    def __init__(
        self, searcher: QueueSearcher, in_flight: InFlightTrials, on_step: Callable[[], None]
    ) -> None:
        self._searcher, self._in_flight, self._on_step = searcher, in_flight, on_step

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._in_flight.began(trial)

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        if FINISHED in result:  # Tune would log the weights, and hold on to them
            self._in_flight.receive(trial.trial_id, result.pop(FINISHED))

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        with self._searcher.keeping_errors():
            self._in_flight.lost(trial)

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        if self._searcher.error:
            raise self._searcher.error
        self._on_step()


class NewestFirst(_NotSaved, FIFOScheduler):
    """Gives a freed worker the newest pending trial.

    Tune's default takes the oldest and throws away the worker that was booting for it, which can
    go on for ever and leave one core busy. A trial pending for long is not booting, and goes first.
    """

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._added: dict[str, float] = {}

    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        self._added[trial.trial_id] = time.monotonic()

    def choose_trial_to_run(self, tune_controller: Any) -> Any:
        live = tune_controller.get_live_trials()
        pending = [trial for trial in live if trial.status == "PENDING"]
        pending.sort(key=lambda trial: self._added[trial.trial_id])
        if not pending:
            return None
        overdue = time.monotonic() - self._added[pending[0].trial_id] > _BOOT_SECONDS
        return pending[0 if overdue else -1]
