"""The searcher, callback and scheduler that connect Ray Tune to a study's queue of runs."""

import pickle
import time
from collections.abc import Callable
from typing import Any

from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from analysis.store.facts import facts
from analysis.store.files import Json
from study.execution.capacity import Capacity
from study.execution.in_flight import InFlightTrials
from study.execution.run_queue import RunQueue
from study.planning.searches import Job
from trainables.trial import FINISHED

_BOOT_SECONDS = 30


class _NotSaved:
    """Tune pickles its parts for a resume that we never use: the store is the only state."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


def flat_config(job: Job) -> Json:
    """What loggers show of a run. Its worker reads only "spec"."""
    columns = facts(job.spec.model_dump(mode="json")) | job.labels
    shown = {name: value for name, value in columns.items() if value is not None}
    return shown | {"name": job.name, "key": job.key, "spec": job.spec.model_dump_json()}


def batch_config(jobs: list[Job]) -> Json:
    """Tune copies and prints a config several times over, which bytes make cheap."""
    return {"specs": pickle.dumps([job.spec for job in jobs])}


class QueueSearcher(_NotSaved, Searcher):
    """Suggests the queue's ready runs: one to a trial if each is logged, or else in batches."""

    def __init__(
        self, queue: RunQueue, in_flight: InFlightTrials, capacity: Capacity, batched: bool
    ) -> None:
        super().__init__()
        self._queue, self._in_flight, self._capacity = queue, in_flight, capacity
        self._batched = batched

    def suggest(self, trial_id: str) -> Any:
        if self._queue.finished:
            return Searcher.FINISHED
        if len(self._in_flight) >= self._capacity.limit():
            return None
        jobs = self._queue.take(self._capacity.slots()) if self._batched else self._queue.take_one()
        if not jobs:
            return None
        self._in_flight.add(trial_id, jobs)
        config = batch_config(jobs) if self._batched else flat_config(jobs[0])
        return config | {"device": jobs[0].device}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """`ResultCollector` has the results, and the errors too."""

    def save(self, checkpoint_path: str) -> None:
        """There is nothing to save."""


class ResultCollector(_NotSaved, tune.Callback):
    """Passes Tune's events on. It must be the first callback, as it takes runs out of results."""

    def __init__(
        self, in_flight: InFlightTrials, on_step: Callable[[], None], batched: bool
    ) -> None:
        self._in_flight, self._on_step, self._batched = in_flight, on_step, batched
        self._error: Exception | None = None

    def _handle(self, handler: Callable[..., None], *arguments: Any) -> None:
        try:
            handler(*arguments)
        except Exception as error:  # raised from here, Tune would bury it in an error of its own
            self._error = self._error or error

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._in_flight.began(trial)

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        if FINISHED in result:
            self._handle(
                self._in_flight.deliver, trial.trial_id, result.pop(FINISHED), result["node"]
            )
        if self._batched:  # Tune keeps each trial's config for good, and these are large
            for config in (result["config"], trial.config, trial.evaluated_params):
                config.clear()

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._handle(self._in_flight.lost, trial)

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        if self._error:
            raise self._error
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
