"""The state of a study: feeds results to the searches and holds the runs that they ask for."""

import heapq
from collections import Counter
from dataclasses import dataclass, field

from analysis.store.files import Json
from study.execution.store import Store
from study.planning.searches import Job, Search
from trainables.results import Result
from trainables.specs import stack_key

_BATCH_SECONDS = 2.0
"""A trial costs the driver tens of milliseconds, so shorter runs share one."""
_MAX_BATCH = 128
_MAX_STACK = 16


@dataclass
class Progress:
    """How far one search has come."""

    search: Search
    asked: list[str] = field(default_factory=list)
    answers: dict[str, Json] = field(default_factory=dict)
    runs: int = 0
    seconds: float = 0.0
    stored: int = 0


class Agenda:
    def __init__(self, searches: list[Search], store: Store) -> None:
        self._store = store
        self._waiting: dict[str, list[Progress]] = {}
        self._ready: list[tuple[float, str, str, Job]] = []
        self._new_entries: list[Json] = []
        self._failures: dict[str, Json] = {}
        self.total_runs = sum(search.runs for search in searches)
        self.done_runs = 0
        self.seconds_left = sum(search.seconds for search in searches)
        self.seconds_trained = 0.0
        self.trained: Counter[str] = Counter()
        self.progress = [Progress(search) for search in searches]
        for progress in self.progress:
            self._advance(progress, None)

    @property
    def finished(self) -> bool:
        return not self._waiting

    @property
    def open_runs(self) -> int:
        return len(self._waiting)

    @property
    def errors(self) -> Counter[str]:
        return Counter(result["error"] for result in self._failures.values())

    def new_index_entries(self) -> list[Json]:
        entries, self._new_entries = self._new_entries, []
        return entries

    def _advance(self, progress: Progress, results: list[Json] | None) -> None:
        """Run a search on for as long as the store has its answers."""
        steps = progress.search.steps
        while True:
            try:
                jobs = next(steps) if results is None else steps.send(results)
            except StopIteration:
                self.total_runs -= progress.search.runs - progress.runs
                self.seconds_left -= progress.search.seconds - progress.seconds
                progress.asked, progress.answers = [], {}
                return
            progress.asked, progress.answers = [job.spec.key for job in jobs], {}
            for key, job in zip(progress.asked, jobs, strict=True):
                self._ask(progress, key, job)
            if len(progress.answers) < len(jobs):
                return
            results = [progress.answers[key] for key in progress.asked]

    def _ask(self, progress: Progress, key: str, job: Job) -> None:
        self._new_entries.append({"key": key, **job.labels})
        progress.runs += 1
        progress.seconds += job.seconds
        if key in self._waiting:
            self._waiting[key].append(progress)
        elif result := self._failures.get(key) or self._store.get(key):
            progress.answers[key] = result
            progress.stored += 1
            self.done_runs += 1
            self.seconds_left -= job.seconds
        else:
            self._waiting[key] = [progress]
            heapq.heappush(self._ready, (-job.seconds, stack_key(job.spec), key, job))

    def take(self, slots: int) -> list[Job]:
        """The longest ready run, with as many more as one trial should carry."""
        if not self._ready:
            return []
        share = min(_MAX_BATCH, len(self._ready) // (2 * slots))  # leave work for every worker
        _, stack, _, job = heapq.heappop(self._ready)
        batch, seconds = [job], job.seconds
        while self._ready:
            _, next_stack, _, job = self._ready[0]
            stacks = next_stack == stack and len(batch) < _MAX_STACK
            if not stacks and (len(batch) >= share or seconds + job.seconds > _BATCH_SECONDS):
                break
            batch.append(heapq.heappop(self._ready)[3])
            seconds += job.seconds
        return batch

    def complete(self, job: Job, result: Result, node: str | None = None) -> None:
        key, fields = job.spec.key, self._store.put(job.spec, result, node)
        self.trained[result.status] += 1
        self.seconds_trained += job.seconds
        if result.status == "failed":
            self._failures[key] = fields
        for progress in self._waiting.pop(key):
            self.done_runs += 1
            self.seconds_left -= job.seconds
            progress.answers[key] = fields
            if len(progress.answers) == len(progress.asked):
                self._advance(progress, [progress.answers[asked] for asked in progress.asked])
        if entries := self.new_index_entries():
            self._store.extend_index(entries)
