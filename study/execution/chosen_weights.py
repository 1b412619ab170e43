"""Dropping the weights of the λs that no rule chooses.

A rule compares all the runs on one sample, so their weights wait on disk, *undecided*, until the
last search on that sample has ended. A study that is resumed replays its searches, and so decides
what a killed one left.
"""

from collections import Counter, defaultdict

from analysis.store.files import Json
from analysis.store.writing import Store
from study.planning.plan import Plan
from study.planning.searches import Sample, Search
from trainables.job import Job

_READ_BY_RULES = ("cost", "train_loss", "train_error", "val_loss", "oracle_loss", "relative_error")
_BYTES_A_DECISION = 20e6
"""The rules take about as long for one sample as for a hundred, so samples wait for company."""
_LEAST_FILE_BYTES = 4096


class ChosenWeights:
    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store = plan, store
        self._open_searches = Counter(each for search in plan.searches for each in search.samples)
        self._open_runs: dict[Sample, list[Json]] = defaultdict(list)
        self._due_runs: list[Json] = []
        self._due_bytes = 0

    def add(self, job: Job, result: Json) -> None:
        """Take note of a run, whether it was stored or has just been trained."""
        if job.labels["table"] == "path":
            sample = Sample(*(job.labels[name] for name in Sample._fields))
            measures = {name: result.get(name) for name in _READ_BY_RULES}
            run = job.labels | measures | {"key": job.key, "status": result["status"]}
            self._open_runs[sample].append(run)

    def search_ended(self, search: Search) -> None:
        for sample in search.samples:
            self._open_searches[sample] -= 1
            if not self._open_searches[sample]:
                self._close(self._open_runs.pop(sample, []))

    def _close(self, runs: list[Json]) -> None:
        if any(run["status"] == "failed" for run in runs):
            return  # the next call trains those again, which may change the choice
        if sizes := [size for run in runs if (size := self._store.undecided_bytes(run["key"]))]:
            self._due_runs += runs
            self._due_bytes += sum(max(size, _LEAST_FILE_BYTES) for size in sizes)

    def decide_if_worthwhile(self) -> None:
        if self._due_bytes >= _BYTES_A_DECISION:
            self.decide()

    def decide(self) -> None:
        """Keep or drop the weights of each sample whose searches have all ended."""
        if not self._due_runs:
            return
        keys = {run["key"] for run in self._due_runs}
        kept = keys if self._plan.keep_weights else self._chosen_keys()
        for key in keys:
            self._store.decide_weights(key, keep=key in kept)
        self._due_runs, self._due_bytes = [], 0

    def _chosen_keys(self) -> set[str]:
        import pandas as pd  # slow to import, and training need not wait for it

        from analysis.tables.picks import chosen_keys

        path = pd.DataFrame(self._due_runs).sort_values("key", ignore_index=True)
        block = self._plan.config["separation"][0]  # all blocks have the same ε and α
        return chosen_keys(path, block["epsilon"], block["alpha"])
