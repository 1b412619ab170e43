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
from study.planning.searches import Job
from trainables.errors import StudyError
from trainables.results import Result

_OVERDUE_FACTOR, _OVERDUE_SECONDS = 10, 20
_SILENT_SECONDS = 8
"""A worker with a batch answers more often than this, unless a run holds Python's lock."""
_MOST_FAILED_STARTS = 40
_NODE_DIED = re.compile(r"node has died|node was terminated|placement group was removed", re.I)


@dataclass
class _Batch:
    """The runs of one Tune trial."""

    jobs: list[Job]
    """The runs that have not finished, in the order in which they train."""
    trial: Any = None
    """Tune's own object for the trial, once a worker has begun it."""
    last_progress: float = 0.0
    """The time at which the worker began, or last finished a run."""
    last_answer: float = 0.0
    out_of_time: bool = False
    was_shortened: bool = False
    """Whether some of the runs that its worker holds have gone to others."""

    @property
    def running(self) -> list[Job]:
        stack = self.jobs[0].spec.stack_key
        return [job for job in self.jobs if job.spec.stack_key == stack] if stack else self.jobs[:1]

    @property
    def seconds_a_run(self) -> float:
        return (time.monotonic() - self.last_progress) / len(self.running)

    @property
    def is_overdue(self) -> bool:
        return self.seconds_a_run > max(_OVERDUE_SECONDS, _OVERDUE_FACTOR * self.jobs[0].seconds)

    @property
    def is_silent(self) -> bool:
        return time.monotonic() - self.last_answer > _SILENT_SECONDS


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
        self._by_trial: dict[str, _Batch] = {}
        self._failed_starts = 0

    def __len__(self) -> int:
        return len(self._by_trial)

    def add(self, trial_id: str, jobs: list[Job]) -> None:
        self._by_trial[trial_id] = _Batch(jobs)

    def began(self, trial: Any) -> None:
        batch = self._by_trial[trial.trial_id]
        batch.trial, batch.last_progress, batch.last_answer = (
            trial,
            time.monotonic(),
            time.monotonic(),
        )
        self._failed_starts = 0

    def deliver(self, trial_id: str, finished: list[tuple[str, Result]], node: str) -> None:
        batch = self._by_trial.get(trial_id)
        if batch is None:  # it was shortened, and its worker is being ended
            return
        batch.last_answer = time.monotonic()
        if not finished:
            self._requeue_waiting_runs(batch)
            return
        jobs = {job.key: job for job in batch.jobs}
        for key, result in finished:
            if key in jobs:
                self._queue.complete(jobs.pop(key), result, node)
        batch.jobs, batch.last_progress, batch.out_of_time = (
            list(jobs.values()),
            batch.last_answer,
            False,
        )
        if not jobs:
            del self._by_trial[trial_id]
            if batch.was_shortened:
                end_worker(batch.trial)

    def _requeue_waiting_runs(self, batch: _Batch) -> None:
        """The runs that wait behind an overdue one go to other workers."""
        if batch.is_overdue:
            running = batch.running
            for job in batch.jobs:
                if job not in running:
                    self._queue.add(job)
            batch.was_shortened |= running != batch.jobs
            batch.jobs = running

    def _started(self) -> list[_Batch]:
        return [batch for batch in self._by_trial.values() if batch.trial is not None]

    def overdue(self) -> list[str]:
        """A batch whose worker still answers is about to be shortened to the run that is late."""
        return [
            batch.jobs[0].name + (", or a run batched with it" if len(batch.jobs) > 1 else "")
            for batch in self._started()
            if batch.is_overdue and (len(batch.jobs) == 1 or batch.is_silent)
        ]

    def _first_is_late(self, batch: _Batch, limit: float) -> bool:
        """A batch's worker hands over results only now and then, so only it can tell for sure."""
        return len(batch.jobs) == 1 or batch.last_answer - batch.last_progress > limit * len(
            batch.running
        )

    def enforce_time_limit(self) -> None:
        """A hanging run cannot be interrupted, so its worker is ended, and `lost` follows."""
        if self._time_limit is None:
            return
        for batch in self._started():
            certain = self._first_is_late(batch, self._time_limit)
            if batch.seconds_a_run > self._time_limit and (certain or batch.is_silent):
                if not batch.out_of_time:
                    end_worker(batch.trial)
                batch.out_of_time = True

    def _time_out(self, batch: _Batch, limit: float) -> None:
        if len(batch.running) > 1 or not self._first_is_late(batch, limit):
            for job in batch.jobs:  # any of them could be the one
                self._queue.add(job, alone=True)
            return
        late, *others = batch.jobs
        error = f"it was still running at the time limit of {limit:g} s"
        self._queue.complete(late, Result(status="failed", error=error))
        for job in others:
            self._queue.add(job)

    def lost(self, trial: Any) -> None:
        """A trial has ended without the results of some of its runs."""
        batch = self._by_trial.pop(trial.trial_id, None)
        if batch is None:
            return
        error, text = _error_of(trial)
        raised = isinstance(error, RayTaskError) or getattr(error, "actor_init_failed", False)
        last_line = text.rpartition("\n")[2].strip()
        if batch.out_of_time and self._time_limit is not None:
            self._time_out(batch, self._time_limit)
        elif _is_nodes_fault(error, text):
            self._requeue(batch)
        elif raised and "running low on memory" not in text:
            for job in batch.jobs:
                self._queue.complete(job, Result(status="failed", error=last_line, traceback=text))
            self._count_failed_start(batch, last_line)
        elif batch.trial is None:  # the worker died while starting, or between two trials
            self._requeue(batch)
            self._count_failed_start(batch, _cause_of_death(text))
        else:
            cause = _cause_of_death(text) if isinstance(error, RayActorError | None) else last_line
            self._queue.worker_died(batch.jobs, cause, text)

    def _count_failed_start(self, batch: _Batch, cause: str) -> None:
        if batch.trial is None:
            self._failed_starts += 1
        if self._failed_starts >= _MOST_FAILED_STARTS:
            raise StudyError(f"{self._failed_starts} workers in a row could not start: {cause}.")

    def _requeue(self, batch: _Batch) -> None:
        for job in batch.jobs:
            self._queue.add(job)

    def requeue_all(self) -> None:
        while self._by_trial:
            self._requeue(self._by_trial.popitem()[1])
