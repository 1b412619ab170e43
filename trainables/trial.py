"""The Ray Tune trainables. Each trains in a thread, so that it can answer Tune meanwhile."""

import json
import pickle
import queue
import threading
import time
from collections.abc import Sequence
from typing import Any

import ray
from ray import tune

from trainables.data.tasks.sources import Sources
from trainables.results import Metrics, Result, failure
from trainables.specs import Spec, read_spec

FINISHED = "finished_runs"
"""Under this name, a step returns the key and result of each run that has ended in it."""

_PATIENCE_SECONDS = 3.0


class _Trial(tune.Trainable):
    follows_epochs = False

    def setup(self, config: dict[str, Any], sources: Sources | None = None) -> None:
        from trainables import execute  # loads the kernels, which only workers need

        self._execute, self._sources = execute, sources or {}
        self._node = ray.get_runtime_context().get_node_id()[:8]
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._events: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._open: int | None = None
        return True

    def _begin(self, specs: Sequence[Spec]) -> int:
        """Start training, and return the number of stacks, each of which ends in one event."""
        stacks = self._execute.stacks(specs)
        threading.Thread(target=self._train, args=(stacks,), daemon=True).start()
        return len(stacks)

    def _train(self, stacks: list[list[Spec]]) -> None:
        on_metrics = self._events.put if self.follows_epochs else None
        for stack in stacks:
            try:
                results = self._execute.run_stack(stack, self._sources, on_metrics)
            except BaseException as error:  # or else the step would wait for ever
                results = [failure(error)] * len(stack)
            keys = [spec.key for spec in stack]
            self._events.put(list(zip(keys, results, strict=True)))


class BatchTrial(_Trial):
    """Several short runs, or one long one. The config has their pickled list under "specs"."""

    def step(self) -> dict[str, Any]:
        """Wait for the whole batch. If that is slow, hand over what is done, and go on."""
        if self._open is None:
            self._open = self._begin(pickle.loads(self.config["specs"]))
        finished: list[tuple[str, Result]] = []
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._open:
            nothing_to_tell = self._open == 1 and not finished
            timeout = None if nothing_to_tell else max(0, deadline - time.monotonic())
            try:
                finished += self._events.get(timeout=timeout)
            except queue.Empty:
                break
            self._open -= 1
        return {FINISHED: finished, "node": self._node, "done": self._open == 0}


class RunTrial(_Trial):
    """One run that reports as it trains. The config is flat, with the run's JSON under "spec"."""

    follows_epochs = True

    def step(self) -> dict[str, Any]:
        if self._open is None:
            self._latest: Metrics = {}
            self._open = self._begin([read_spec(json.loads(self.config["spec"]))])
        event = self._events.get()
        if isinstance(event, dict):
            self._latest = event
            return dict(event)
        ((_, result),) = event
        closing = {FINISHED: event, "node": self._node, "done": True}
        return {**self._latest, **result.metrics(), **closing}
