"""Running an agenda as one Ray Tune experiment."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from study.execution.agenda import Agenda
from study.execution.capacity import Capacity
from study.planning.searches import Job
from trainables.results import Result
from trainables.tasks.sampling import Sources
from trainables.trial import Trial

_RETRIES = 3
_BOOT_SECONDS = 30


class _Live:
    """Tune pickles searchers and callbacks for checkpoints that we never read: leave them empty."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class AgendaSearcher(_Live, Searcher):
    def __init__(self, agenda: Agenda, capacity: Capacity) -> None:
        super().__init__()
        self._agenda, self._capacity = agenda, capacity
        self.in_flight: dict[str, list[Job]] = {}
        self.disk_error: OSError | None = None

    def suggest(self, trial_id: str) -> Any:
        if self._agenda.finished:
            return Searcher.FINISHED
        if len(self.in_flight) >= self._capacity.limit():
            return None
        if not (jobs := self._agenda.take(self._capacity.slots())):
            return None
        self.in_flight[trial_id] = jobs
        return {"specs": [job.spec for job in jobs]}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        if trial_id in self.in_flight:  # it never reported
            why = f"its worker died {_RETRIES + 1} times (out of memory?)"
            lost = [Result(status="failed", error=why)] * len(self.in_flight[trial_id])
            self.deliver(trial_id, lost, None)

    def deliver(self, trial_id: str, results: list[Result], node: str | None) -> None:
        try:
            for job, result in zip(self.in_flight.pop(trial_id), results, strict=True):
                self._agenda.complete(job, result, node)
        except OSError as error:  # raised from here, Tune would bury it in an error of its own
            self.disk_error = error

    def save(self, checkpoint_path: str) -> None:
        """The store is the only state."""


class _Courier(_Live, tune.Callback):
    def __init__(self, searcher: AgendaSearcher, on_step: Callable[[], None]) -> None:
        self._searcher, self._on_step = searcher, on_step

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        # Tune keeps each trial's config and last result for good, so take the bulk out of them.
        self._searcher.deliver(trial.trial_id, result.pop("results"), result["node"])
        for config in (result["config"], trial.config, trial.evaluated_params):
            config.clear()

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        if self._searcher.disk_error:
            raise self._searcher.disk_error
        self._on_step()


class _NewestFirst(FIFOScheduler):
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
        pending = [
            trial for trial in tune_controller.get_live_trials() if trial.status == "PENDING"
        ]
        pending.sort(key=lambda trial: self._added[trial.trial_id])
        if not pending:
            return None
        overdue = time.monotonic() - self._added[pending[0].trial_id] > _BOOT_SECONDS
        return pending[0 if overdue else -1]


def run_on_tune(
    agenda: Agenda, sources: Sources, capacity: Capacity, scratch: Path, on_step: Callable[[], None]
) -> None:
    for name in ("ray", "ray.tune", "ray.train", "ray.air"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    searcher = AgendaSearcher(agenda, capacity)
    trainable = tune.with_parameters(Trial, sources=sources)
    tune.Tuner(
        tune.with_resources(trainable, tune.PlacementGroupFactory([capacity.needs])),
        tune_config=tune.TuneConfig(
            search_alg=searcher,
            scheduler=_NewestFirst(),
            num_samples=-1,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            name="study",
            storage_path=str(scratch / "tune"),
            verbose=0,
            callbacks=[_Courier(searcher, on_step)],
            failure_config=tune.FailureConfig(max_failures=_RETRIES),
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        ),
    ).fit()
