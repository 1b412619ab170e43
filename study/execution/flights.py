"""The runs that are in Tune's hands, and what becomes of them when a trial ends badly."""

import pickle
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import ActorUnavailableError, RayActorError, RayTaskError

from analysis.errors import StudyError
from study.execution.agenda import Agenda
from study.planning.searches import Job
from trainables.results import Result

_OVERDUE_FACTOR, _OVERDUE_SECONDS = 10, 20
_SILENT_SECONDS = 8
"""A worker with a batch answers more often than this, unless a run holds Python's lock."""
_MOST_FALSE_STARTS = 40
_NODE_DIED = re.compile(r"node has died|node was terminated|placement group was removed", re.I)


@dataclass
class _Flight:
    jobs: list[Job]
    """Those that have not finished, in the order in which they run."""
    trial: Any = None
    """Tune's, once a worker has begun."""
    since: float = 0.0
    """When the worker began, or last finished a run."""
    heard: float = 0.0
    """When it last answered."""
    out_of_time: bool = False
    cut_down: bool = False
    """Whether some of the runs that its worker holds have gone to others."""

    def end_worker(self) -> None:
        ray.kill(self.trial.temporary_state.ray_actor)

    @property
    def running(self) -> list[Job]:
        stack = self.jobs[0].spec.stack_key
        return [job for job in self.jobs if job.spec.stack_key == stack] if stack else self.jobs[:1]

    @property
    def seconds_a_run(self) -> float:
        return (time.monotonic() - self.since) / len(self.running)

    @property
    def is_overdue(self) -> bool:
        return self.seconds_a_run > max(_OVERDUE_SECONDS, _OVERDUE_FACTOR * self.jobs[0].seconds)

    @property
    def is_silent(self) -> bool:
        return time.monotonic() - self.heard > _SILENT_SECONDS


def _error_of(trial: Any) -> tuple[BaseException | None, str]:
    """The exception that ended a trial, if Ray raised it, and its full text."""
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


class Flights:
    def __init__(self, agenda: Agenda, time_limit: float | None) -> None:
        self._agenda, self._time_limit = agenda, time_limit
        self._by_trial: dict[str, _Flight] = {}
        self._false_starts = 0

    def __len__(self) -> int:
        return len(self._by_trial)

    def add(self, trial_id: str, jobs: list[Job]) -> None:
        self._by_trial[trial_id] = _Flight(jobs)

    def began(self, trial: Any) -> None:
        flight = self._by_trial[trial.trial_id]
        flight.trial, flight.since, flight.heard = trial, time.monotonic(), time.monotonic()
        self._false_starts = 0

    def deliver(self, trial_id: str, finished: list[tuple[str, Result]], node: str) -> None:
        flight = self._by_trial.get(trial_id)
        if flight is None:  # it was cut down, and its worker is being ended
            return
        flight.heard = time.monotonic()
        if not finished:
            self._free_the_waiting(flight)
            return
        jobs = {job.key: job for job in flight.jobs}
        for key, result in finished:
            if key in jobs:
                self._agenda.complete(jobs.pop(key), result, node)
        flight.jobs, flight.since, flight.out_of_time = list(jobs.values()), flight.heard, False
        if not jobs:
            del self._by_trial[trial_id]
            if flight.cut_down:
                flight.end_worker()

    def _free_the_waiting(self, flight: _Flight) -> None:
        """The runs that wait behind an overdue one go to other workers."""
        if flight.is_overdue:
            running = flight.running
            for job in flight.jobs:
                if job not in running:
                    self._agenda.queue(job)
            flight.cut_down |= running != flight.jobs
            flight.jobs = running

    def _in_the_air(self) -> list[_Flight]:
        return [flight for flight in self._by_trial.values() if flight.trial is not None]

    def overdue(self) -> list[str]:
        """A batch whose worker still answers is about to be cut down to the run that is late."""
        return [
            flight.jobs[0].name + (", or a run batched with it" if len(flight.jobs) > 1 else "")
            for flight in self._in_the_air()
            if flight.is_overdue and (len(flight.jobs) == 1 or flight.is_silent)
        ]

    def _first_is_late(self, flight: _Flight, limit: float) -> bool:
        """A batch's worker hands over results only now and then, so only it can tell for sure."""
        return len(flight.jobs) == 1 or flight.heard - flight.since > limit * len(flight.running)

    def enforce_time_limit(self) -> None:
        """A hanging run cannot be interrupted, so its worker is ended, and `lost` follows."""
        if self._time_limit is None:
            return
        for flight in self._in_the_air():
            certain = self._first_is_late(flight, self._time_limit)
            if flight.seconds_a_run > self._time_limit and (certain or flight.is_silent):
                if not flight.out_of_time:
                    flight.end_worker()
                flight.out_of_time = True

    def _time_out(self, flight: _Flight, limit: float) -> None:
        if len(flight.running) > 1 or not self._first_is_late(flight, limit):
            for job in flight.jobs:  # any of them could be the one
                self._agenda.queue(job, alone=True)
            return
        late, *others = flight.jobs
        error = f"it was still running at the time limit of {limit:g} s"
        self._agenda.complete(late, Result(status="failed", error=error))
        for job in others:
            self._agenda.queue(job)

    def lost(self, trial: Any) -> None:
        """A trial has ended without the results of some of its runs."""
        flight = self._by_trial.pop(trial.trial_id, None)
        if flight is None:
            return
        error, text = _error_of(trial)
        raised = isinstance(error, RayTaskError) or getattr(error, "actor_init_failed", False)
        last_line = text.rpartition("\n")[2].strip()
        if flight.out_of_time and self._time_limit is not None:
            self._time_out(flight, self._time_limit)
        elif _is_nodes_fault(error, text):
            self._requeue(flight)
        elif raised and "running low on memory" not in text:
            for job in flight.jobs:
                self._agenda.complete(job, Result(status="failed", error=last_line, traceback=text))
            self._count_false_start(flight, last_line)
        elif flight.trial is None:  # the worker died while starting, or between two trials
            self._requeue(flight)
            self._count_false_start(flight, _cause_of_death(text))
        else:
            cause = _cause_of_death(text) if isinstance(error, RayActorError | None) else last_line
            self._agenda.worker_died(flight.jobs, cause, text)

    def _count_false_start(self, flight: _Flight, cause: str) -> None:
        if flight.trial is None:
            self._false_starts += 1
        if self._false_starts >= _MOST_FALSE_STARTS:
            raise StudyError(f"{self._false_starts} workers in a row could not start: {cause}.")

    def _requeue(self, flight: _Flight) -> None:
        for job in flight.jobs:
            self._agenda.queue(job)

    def requeue_all(self) -> None:
        while self._by_trial:
            self._requeue(self._by_trial.popitem()[1])
