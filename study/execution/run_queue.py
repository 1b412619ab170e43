"""A study's queue: it holds the runs that searches ask for, and feeds them the results."""

import heapq
from collections import Counter
from dataclasses import asdict, dataclass, field, replace

from analysis.store.files import Json
from analysis.store.writing import Store
from study.execution.chosen_weights import ChosenWeights
from study.planning.plan import Plan
from study.planning.searches import Search, Steps
from trainables.job import Job
from trainables.results import Result
from trainables.specs import PathSpec
from trainables.words import counted

MOST_DEATHS = 4
"""A run fails when this many workers have died with no other run in their hands."""

_MAX_STACK = 1024
"""A worker trains a stack in parts if its memory asks for that."""


@dataclass
class SearchState:
    """How far one search has come."""

    search: Search
    steps: Steps[object]
    unasked_seconds: float
    """The part of its estimate for which it has not yet asked. It may ask for more than that."""
    most_runs: int
    """The most that it may ask for in all, or what it did ask for once it has ended."""
    labels: Json = field(default_factory=dict)
    """Those of its first run."""
    asked: list[Job] = field(default_factory=list)
    answers: dict[str, Json] = field(default_factory=dict)
    runs: int = 0
    stored: int = 0

    @property
    def seconds_left(self) -> float:
        waiting = (job.seconds for job in self.asked if job.key not in self.answers)
        return self.unasked_seconds + sum(waiting)


@dataclass(frozen=True, order=True)
class _Ready:
    """A run that is ready. The longest sorts first, and one that may kill workers last."""

    deaths: int
    minus_seconds: float
    stack: str
    key: str
    job: Job = field(compare=False)


class RunQueue:
    """The runs that a study's searches have asked for. Making a queue only reads the store."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._store = store
        self._demands_weights = bool(plan.keep_weights)
        self._drops_weights = plan.keep_weights is False
        self.weights = ChosenWeights(plan, store)
        self._waiting: dict[str, list[SearchState]] = {}
        self._ready: list[_Ready] = []
        self._deaths: Counter[str] = Counter()
        self._new_entries: list[Json] = []
        self.failures: dict[str, Json] = {}
        self.keys: set[str] = set()
        self.total_runs = sum(search.runs for search in plan.searches)
        self.asked_runs = self.done_runs = 0
        self.extra_runs = 0
        """Those to train for which their search's estimate had no time left."""
        self.seconds_left = sum(search.seconds for search in plan.searches)
        self.seconds_trained = 0.0
        self.trained = 0
        self.searches = [SearchState(s, s.begin(), s.seconds, s.runs) for s in plan.searches]
        for state in self.searches:
            self._advance(state, None)

    @property
    def finished(self) -> bool:
        return not self._waiting

    def new_index_entries(self) -> list[Json]:
        entries, self._new_entries = self._new_entries, []
        return entries

    def _expect(self, state: SearchState, runs: int) -> None:
        self.total_runs += runs - state.most_runs
        state.most_runs = runs

    def _advance(self, state: SearchState, results: list[Json] | None) -> None:
        """Run a search on for as long as the store has its answers."""
        while True:
            try:
                jobs = next(state.steps) if results is None else state.steps.send(results)
            except StopIteration:
                self._expect(state, state.runs)
                self.seconds_left -= state.unasked_seconds
                state.asked, state.answers, state.unasked_seconds = [], {}, 0
                self.weights.search_ended(state.search)
                return
            state.asked, state.answers = jobs, {}
            self._expect(state, max(state.most_runs, state.runs + len(jobs)))
            for job in jobs:
                self._ask(state, job)
            if len(state.answers) < len(jobs):
                return
            results = [state.answers[job.key] for job in jobs]

    def _ask(self, state: SearchState, job: Job) -> None:
        self._new_entries.append({"key": job.key, **job.labels})
        self.keys.add(job.key)
        state.labels = state.labels or job.labels
        state.runs += 1
        self.asked_runs += 1
        expected = min(job.seconds, state.unasked_seconds)
        state.unasked_seconds -= expected
        self.seconds_left += job.seconds - expected
        if job.key in self._waiting:
            self._waiting[job.key].append(state)
            return
        with_weights = self._demands_weights and job.spec.keep_weights
        result = self.failures.get(job.key) or self._store.get(job.key, with_weights)
        if result is None:
            self._waiting[job.key] = [state]
            self.extra_runs += expected < job.seconds / 2
            if self._drops_weights:
                job = replace(job, spec=job.spec.model_copy(update={"keep_weights": False}))
            self.add([job])
            return
        self.weights.add(job, result)
        state.answers[job.key] = result
        state.stored += 1
        self.done_runs += 1
        self.seconds_left -= job.seconds

    def add(self, jobs: list[Job], alone: bool = False) -> None:
        """Make runs ready, for the first time or after their trial was lost."""
        for job in jobs:
            deaths = self._deaths[job.key]
            stack = None if alone or deaths else job.spec.stack_key
            ready = _Ready(deaths, -job.seconds, stack or job.key, job.key, job)
            heapq.heappush(self._ready, ready)

    def take(self, most: int = _MAX_STACK) -> list[Job]:
        """The longest ready run, with the rest of its stack."""
        taken: list[_Ready] = []
        while self._ready and len(taken) < most:
            if taken and self._ready[0].stack != taken[0].stack:
                break
            taken.append(heapq.heappop(self._ready))
        return [ready.job for ready in taken]

    def blame(self, jobs: list[Job], failure: Result) -> None:
        """Only a run that was alone fails. Those of a stack are tried again, one by one."""
        if len(jobs) == 1:
            self.complete(jobs[0], failure)
        else:
            self.add(jobs, alone=True)

    def worker_died(self, jobs: list[Job], cause: str, details: str) -> None:
        if len(jobs) == 1:
            self._deaths[jobs[0].key] += 1
        if self._deaths[jobs[0].key] < MOST_DEATHS:
            self.add(jobs, alone=True)
        else:
            error = f"its worker died {counted(MOST_DEATHS, 'time')}: {cause}"
            self.blame(jobs, Result(status="failed", error=error, traceback=details))

    def complete(self, job: Job, result: Result, node: str | None = None) -> None:
        fields: Json = asdict(result) | {"node": node}
        weights = fields.pop("weights")
        undecided = isinstance(job.spec, PathSpec) and not self._demands_weights
        self._store.put(job.key, job.spec.model_dump(mode="json"), fields, weights, undecided)
        self.weights.add(job, fields)
        self.trained += 1
        self.seconds_trained += job.seconds
        if result.status == "failed":
            self.failures[job.key] = fields
        for state in self._waiting.pop(job.key):
            self.done_runs += 1
            self.seconds_left -= job.seconds
            state.answers[job.key] = fields
            if len(state.answers) == len(state.asked):
                self._advance(state, [state.answers[each.key] for each in state.asked])
        if entries := self.new_index_entries():
            self._store.extend_index(entries)
        self.weights.decide_if_worthwhile()
