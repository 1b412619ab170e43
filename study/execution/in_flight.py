"""The trials that Tune is running or starting, and what becomes of their runs if they fail."""

import pickle
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ray.exceptions import ActorUnavailableError, RayActorError, RayTaskError

from study.execution.ray_adapter import end_worker
from study.execution.run_queue import RunQueue
from trainables.errors import StudyError
from trainables.job import Job
from trainables.results import Result

_OVERDUE_FACTOR, _OVERDUE_SECONDS = 10, 20
_MOST_FAILED_STARTS = 40
_NODE_DIED = re.compile(r"node has died|node was terminated|placement group was removed", re.I)


@dataclass
class _Flight:
    jobs: list[Job]
    """One run, or one stack."""
    trial: Any = None
    """Tune's own object for the trial, once a worker has begun it."""
    began: float = 0.0
    out_of_time: bool = False
    results: list[Result] | None = None

    @property
    def seconds_a_run(self) -> float:
        return (time.monotonic() - self.began) / len(self.jobs) if self.trial else 0.0


def _error_of(trial: Any) -> tuple[BaseException | None, str]:
    """The exception that ended a trial, if Ray raised it, and its full text."""
    # Tune's own `get_error` reads a copy that it has not written yet.
    text = Path(trial.error_file).read_text(errors="replace") if trial.error_file else ""
    text = re.sub(r"\x1b\[\d+m|^Failure # .*\n", "", text, flags=re.MULTILINE).strip()
    pickled = trial.pickled_error_file
    return (pickle.loads(Path(pickled).read_bytes()) if pickled else None), text


def _cause_of_death(text: str) -> str:
    if "running low on memory" in text:
        return "Ray stopped it, as its node ran out of memory"
    exited = re.search(r"Worker exits with an exit code (\d+)", text)
    if exited:
        return f"it exited with status {exited[1]}"
    return (
        "it exited, crashed or was killed without a word (os._exit, a segfault, or lack of memory)"
    )


def _is_nodes_fault(error: BaseException | None, text: str) -> bool:
    lost = isinstance(error, ActorUnavailableError) or getattr(error, "preempted", False)
    return lost or _NODE_DIED.search(text) is not None


class InFlightTrials:
    def __init__(self, queue: RunQueue, time_limit: float | None) -> None:
        self._queue, self._time_limit = queue, time_limit
        self._by_trial: dict[str, _Flight] = {}
        self._failed_starts = 0

    def __len__(self) -> int:
        return len(self._by_trial)

    def add(self, trial_id: str, jobs: list[Job]) -> None:
        self._by_trial[trial_id] = _Flight(jobs)

    def began(self, trial: Any) -> None:
        flight = self._by_trial[trial.trial_id]
        flight.trial, flight.began, self._failed_starts = trial, time.monotonic(), 0

    def receive(self, trial_id: str, results: list[Result]) -> None:
        self._by_trial[trial_id].results = results

    def complete(self, trial_id: str, node: str | None) -> None:
        flight = self._by_trial.pop(trial_id)
        if flight.results is None:  # Tune was stopped
            self._queue.add(flight.jobs)
            return
        for job, result in zip(flight.jobs, flight.results, strict=True):
            self._queue.complete(job, result, node)

    def overdue(self) -> list[str]:
        return [
            flight.jobs[0].name + (", or a run stacked with it" if len(flight.jobs) > 1 else "")
            for flight in self._by_trial.values()
            if flight.seconds_a_run
            > max(_OVERDUE_SECONDS, _OVERDUE_FACTOR * flight.jobs[0].seconds)
        ]

    def enforce_time_limit(self) -> None:
        """A hanging run cannot be interrupted, so its worker is ended, and `lost` follows."""
        for flight in self._by_trial.values():
            is_late = self._time_limit and flight.seconds_a_run > self._time_limit
            if is_late and not flight.out_of_time:
                flight.out_of_time = True
                end_worker(flight.trial)

    def lost(self, trial: Any) -> None:
        """A trial has ended without results."""
        flight = self._by_trial.pop(trial.trial_id, None)
        if flight is None:
            return
        jobs, (error, text) = flight.jobs, _error_of(trial)
        raised = isinstance(error, RayTaskError) or getattr(error, "actor_init_failed", False)
        last_line = text.rpartition("\n")[2].strip()
        if flight.out_of_time:
            late = f"it was still running at the time limit of {self._time_limit:g} s"
            self._queue.blame(jobs, Result(status="failed", error=late))
        elif _is_nodes_fault(error, text):
            self._queue.add(jobs)
        elif raised and "running low on memory" not in text:
            self._queue.blame(jobs, Result(status="failed", error=last_line, traceback=text))
            self._count_failed_start(flight, last_line)
        elif flight.trial is None:  # the worker died while starting, or between two trials
            self._queue.add(jobs)
            self._count_failed_start(flight, _cause_of_death(text))
        else:
            cause = _cause_of_death(text) if isinstance(error, RayActorError | None) else last_line
            self._queue.worker_died(jobs, cause, text)

    def _count_failed_start(self, flight: _Flight, cause: str) -> None:
        if flight.trial is None:
            self._failed_starts += 1
        if self._failed_starts >= _MOST_FAILED_STARTS:
            raise StudyError(f"{self._failed_starts} workers in a row could not start: {cause}.")

    def requeue_all(self) -> None:
        while self._by_trial:
            self._queue.add(self._by_trial.popitem()[1].jobs)
