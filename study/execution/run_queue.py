"""A study's queue: it holds the runs that searches ask for, and feeds them the results."""

import heapq
from collections import Counter
from dataclasses import asdict, dataclass, field

from analysis.store.files import Json
from analysis.store.writing import Store
from study.execution.chosen_weights import ChosenWeights
from study.planning.plan import Plan
from study.planning.searches import Job, Search, Steps
from trainables.results import Result
from trainables.specs import PathSpec
from trainables.words import counted

MOST_DEATHS = 4
"""A run fails when this many workers have died with no other run in their hands."""

_BATCH_SECONDS = 2.0
"""A trial costs the driver tens of milliseconds, so shorter runs share one."""
_MAX_BATCH = 128
_MAX_STACK = 1024
"""A worker trains a stack in parts if its memory asks for that."""


@dataclass
class SearchState:
    """How far one search has come."""

    search: Search
    steps: Steps[object]
    unasked_seconds: float
    """The part of its estimate for which it has not yet asked. It may ask for more than that."""
    asked: list[str] = field(default_factory=list)
    answers: dict[str, Json] = field(default_factory=dict)
    runs: int = 0
    stored: int = 0


@dataclass(frozen=True, order=True)
class _Ready:
    """A run that is ready. The longest sorts first, and one that may kill workers last."""

    deaths: int
    minus_seconds: float
    stack: str
    key: str
    job: Job = field(compare=False)
    alone: bool = field(compare=False)


class RunQueue:
    """The runs that a study's searches have asked for. Making a queue only reads the store."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._store = store
        self._demands_weights = bool(plan.keep_weights)
        self.weights = ChosenWeights(plan, store)
        self._waiting: dict[str, list[SearchState]] = {}
        self._ready: list[_Ready] = []
        self._deaths: Counter[str] = Counter()
        self._new_entries: list[Json] = []
        self.failures: dict[str, Json] = {}
        self.keys: set[str] = set()
        self.total_runs = sum(search.runs for search in plan.searches)
        self.done_runs = 0
        self.seconds_left = sum(search.seconds for search in plan.searches)
        self.seconds_trained = 0.0
        self.trained = 0
        self.searches = [SearchState(each, each.begin(), each.seconds) for each in plan.searches]
        for state in self.searches:
            self._advance(state, None)

    @property
    def finished(self) -> bool:
        return not self._waiting

    def new_index_entries(self) -> list[Json]:
        entries, self._new_entries = self._new_entries, []
        return entries

    def _advance(self, state: SearchState, results: list[Json] | None) -> None:
        """Run a search on for as long as the store has its answers."""
        while True:
            try:
                jobs = next(state.steps) if results is None else state.steps.send(results)
            except StopIteration:
                self.total_runs -= state.search.runs - state.runs
                self.seconds_left -= state.unasked_seconds
                state.asked, state.answers = [], {}
                self.weights.search_ended(state.search)
                return
            state.asked, state.answers = [job.key for job in jobs], {}
            for job in jobs:
                self._ask(state, job)
            if len(state.answers) < len(jobs):
                return
            results = [state.answers[key] for key in state.asked]

    def _ask(self, state: SearchState, job: Job) -> None:
        self._new_entries.append({"key": job.key, **job.labels})
        self.keys.add(job.key)
        state.runs += 1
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
            self.add(job)
            return
        self.weights.add(job, result)
        state.answers[job.key] = result
        state.stored += 1
        self.done_runs += 1
        self.seconds_left -= job.seconds

    def add(self, job: Job, alone: bool = False) -> None:
        """Make a run ready, for the first time or after its trial was lost."""
        deaths, stack = self._deaths[job.key], job.spec.stack_key or job.key
        ready = _Ready(deaths, -job.seconds, stack, job.key, job, alone or deaths > 0)
        heapq.heappush(self._ready, ready)

    def take_one(self) -> list[Job]:
        return [heapq.heappop(self._ready).job] if self._ready else []

    def take(self, slots: int) -> list[Job]:
        """The longest ready run, with as many more as one trial should carry."""
        if not self._ready or self._ready[0].alone:
            return self.take_one()
        share = min(_MAX_BATCH, len(self._ready) // (2 * slots))  # leave work for every worker
        last = heapq.heappop(self._ready)
        batch, seconds, stacked = [last.job], last.job.seconds, 1
        while self._ready and not self._ready[0].alone:
            following = self._ready[0]
            # A stack that is begun is taken whole: a split path would solve its first λs twice.
            same_stack = following.stack == last.stack
            fits = len(batch) < share and seconds + following.job.seconds <= _BATCH_SECONDS
            if following.job.device != last.job.device:
                break
            if not (fits or (same_stack and stacked < _MAX_STACK)):
                break
            last = heapq.heappop(self._ready)
            batch.append(last.job)
            seconds += last.job.seconds
            stacked = stacked + 1 if same_stack else 1
        return batch

    def worker_died(self, jobs: list[Job], cause: str, details: str) -> None:
        """One of these runs may have killed its worker. Only a run that was alone is blamed."""
        if len(jobs) != 1:
            for job in jobs:
                self.add(job, alone=True)
            return
        (job,) = jobs
        self._deaths[job.key] += 1
        if self._deaths[job.key] < MOST_DEATHS:
            self.add(job)
        else:
            error = f"its worker died {counted(MOST_DEATHS, 'time')}: {cause}"
            self.complete(job, Result(status="failed", error=error, traceback=details))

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
                self._advance(state, [state.answers[key] for key in state.asked])
        if entries := self.new_index_entries():
            self._store.extend_index(entries)
        self.weights.decide_if_worthwhile()
