"""One run that its caller trains a few epochs at a time, and may save and continue."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pkgutil import resolve_name

import torch

from trainables.collapse import judged
from trainables.data.scores import loss, score
from trainables.data.tasks.sources import Sources
from trainables.execute import surroundings
from trainables.loop import Begun
from trainables.models.networks import seeded
from trainables.results import Metrics, Result
from trainables.settings import Json
from trainables.specs import GridSpec, PathSpec

_WORST = {"train_loss": math.inf, "val_loss": math.inf, "val_score": -math.inf}
"""What a run that has diverged reports. A scheduler could not rank NaN."""


def _rankable(values: dict[str, float | None]) -> Metrics:
    found = {name: values.get(name) for name in _WORST}
    return {
        name: _WORST[name] if value is None or math.isnan(value) else float(value)
        for name, value in found.items()
    }


class SteppedRun:
    """It gives the result that `execute` gives, wherever it is paused."""

    def __init__(
        self, spec: GridSpec | PathSpec, sources: Sources, most_steps: int | None = None
    ) -> None:
        """A step is one epoch, or as many as it takes to end within `most_steps`."""
        self.spec, self.epoch = spec, 0
        self.result: Result | None = None
        self._most_steps, self._started, self._seconds = most_steps, time.time(), 0.0
        self._generators: list[torch.Tensor] = []
        with self._working():
            self._begun: Begun[Result] = resolve_name(spec.beginner)(spec, sources)

    @contextmanager
    def _working(self) -> Iterator[None]:
        """A user's model may have dropout, and the caller may draw numbers between two steps."""
        owners = [torch, torch.cuda] if self.spec.compute.on_gpu else [torch]
        began = time.perf_counter()
        with surroundings(self.spec), seeded(self.spec.seed, self.spec.compute.device):
            for owner, state in zip(owners, self._generators, strict=False):
                owner.set_rng_state(state)
            yield
            self._generators = [owner.get_rng_state() for owner in owners]
        self._seconds += time.perf_counter() - began

    def _train_on(self) -> Metrics:
        loop, an_epoch = self._begun.loop, self._begun.steps_an_epoch
        if loop is None:
            return {}
        epochs = math.ceil(loop.steps / an_epoch / self._most_steps) if self._most_steps else 1
        loop.run(until=loop.step + epochs * an_epoch)
        self.epoch, val = math.ceil(loop.step / an_epoch), self._begun.val
        (outputs,) = loop.engine.predict([val.x])
        if not torch.from_numpy(outputs).isfinite().all():
            return {}
        train_loss = sum(loop.losses[-an_epoch:]) / len(loop.losses[-an_epoch:])
        return {
            "train_loss": train_loss,
            "val_loss": loss(outputs, val),
            "val_score": score(outputs, val),
        }

    def step(self) -> Metrics:
        """Train on, and say how the network is doing. The last step also sets `result`."""
        loop = self._begun.loop
        with self._working():
            metrics = self._train_on()
            result = self._begun.finish() if loop is None or loop.finished else None
        if result:
            self.result = replace(result, started=self._started, seconds=self._seconds)
            if loop is None or result.status != "ok":
                metrics = vars(result)
        return {"epoch": self.epoch, **_rankable({**metrics})}

    def final_metrics(self) -> Json:
        """The result's status and numbers. Its scores are those of the network that is kept."""
        assert self.result
        columns = judged(vars(self.result))
        numbers = {
            name: columns[name] for name in self.result.metrics() if columns[name] is not None
        }
        scores = _rankable({"train_loss": columns.get("final_train_loss"), **columns})
        return numbers | scores | {"status": columns["status"]}

    def save(self) -> bytes:
        with self._working():
            return self._begun.loop.save() if self._begun.loop else b""

    def load(self, saved: bytes) -> None:
        """Go on from a run of the same network. Its rate and its penalty may have differed."""
        if loop := self._begun.loop:
            with self._working():
                loop.load(saved)
            self._seconds += loop.seconds
