"""The budget protocol's loop: cosine decay, and early stopping on validation."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from trainables.data.arrays import Dataset, Rows, Split
from trainables.data.batches import batches, batches_per_epoch, next_sampled_epoch, take
from trainables.data.scores import loss, score
from trainables.engines.base import Engine
from trainables.engines.stacked import StackedEngine
from trainables.engines.stacked_stopping import StackedEarlyStopping
from trainables.results import OnMetrics
from trainables.settings import Training
from trainables.specs import GridSpec

CURVE = ("epoch", "train_loss", "val_score")

_STEPS_BETWEEN_CHECKS = 25
"""About how long a stack trains before the host asks how it is doing."""


def cosine_rate(training: Training, epoch: float) -> float:
    wave = (1 + math.cos(math.pi * (epoch - 1) / training.max_epochs)) / 2
    warm = min(1.0, epoch / (training.warmup * training.max_epochs)) if training.warmup else 1.0
    return training.lr * (0.01 + 0.99 * wave) * warm


@dataclass
class EarlyStopping:
    """Follows one run's validation results and says when to stop."""

    training: Training
    on_metrics: OnMetrics | None
    epoch: int = 0
    best_epoch: int = 0
    best: float = -math.inf
    reached: tuple[int, float] | None = None
    diverged: bool = False
    curve: list[tuple[int, float, float]] = field(default_factory=list)

    @property
    def out_of_patience(self) -> bool:
        return self.epoch - self.best_epoch >= self.training.patience

    @property
    def stopped(self) -> bool:
        return self.diverged or self.out_of_patience or self.epoch == self.training.max_epochs

    def observe(self, train_loss: float, val_score: float, merit: float, seconds: float) -> bool:
        """Take in one epoch, and say whether it is the best so far."""
        self.epoch += 1
        if not math.isfinite(train_loss + val_score + merit):
            self.diverged = True
            return False
        if self.reached is None and val_score >= self.training.threshold:
            self.reached = self.epoch, seconds
        if merit > self.best:
            self.best, self.best_epoch = merit, self.epoch
        if not self.curve or self.stopped or self.epoch >= next_sampled_epoch(self.curve[-1][0]):
            self._sample((self.epoch, float(train_loss), val_score))
        return self.best_epoch == self.epoch

    def _sample(self, point: tuple[int, float, float]) -> None:
        self.curve.append(point)
        if self.on_metrics:
            self.on_metrics(dict(zip(CURVE, point, strict=True)))


def _train_one(
    engine: Engine, stopping: EarlyStopping, val: Split, stream: Iterator[Rows], steps: int
) -> None:
    training, began = stopping.training, time.perf_counter()
    while not stopping.stopped:
        rate = cosine_rate(training, stopping.epoch + 1)
        train_loss = engine.steps([[rate]] * steps, take([stream], steps)).mean()
        (outputs,) = engine.predict([val.x])
        val_score = score(outputs, val) if np.isfinite(outputs).all() else math.nan
        merit = val_score if training.checkpoint == "score" else -loss(outputs, val)
        if stopping.observe(train_loss, val_score, merit, time.perf_counter() - began):
            engine.keep(0)


def _train_stack(
    engine: StackedEngine,
    stoppings: list[EarlyStopping],
    vals: list[Split],
    streams: list[Iterator[Rows]],
    steps: int,
) -> None:
    """Train a stack. Early stopping runs on the device, and the CPU replays it for the records."""
    training, done, began = stoppings[0].training, 0, time.perf_counter()
    on_device = StackedEarlyStopping(engine, vals, training)
    while not all(stopping.stopped for stopping in stoppings):
        count = min(math.ceil(_STEPS_BETWEEN_CHECKS / steps), training.max_epochs - done)
        by_epoch = [
            [cosine_rate(stopping.training, epoch) for stopping in stoppings]
            for epoch in range(done + 1, done + 1 + count)
        ]
        rates = [each for each in by_epoch for _ in range(steps)]
        planned = engine.upload_steps(rates, take(streams, len(rates)))
        readings = [
            on_device.end_epoch(engine.take_steps(planned[first : first + steps]).mean(dim=0))
            for first in range(0, len(planned), steps)
        ]
        on_host = torch.stack(readings).tolist()
        seconds_an_epoch = (time.perf_counter() - began) / (done + count) / len(stoppings)
        for epoch in on_host:
            done += 1
            for stopping, (train_loss, val_score, merit) in zip(stoppings, epoch, strict=True):
                if not stopping.stopped:
                    stopping.observe(train_loss, val_score, merit, done * seconds_an_epoch)


def train(
    engine: Engine, specs: Sequence[GridSpec], data: Sequence[Dataset], on_metrics: OnMetrics | None
) -> list[EarlyStopping]:
    """Afterwards the engine holds each network as it was at its best epoch."""
    stoppings = [EarlyStopping(spec.training, on_metrics) for spec in specs]
    vals = [each.val for each in data]
    sizes, batch_size = [len(each.train) for each in data], specs[0].training.batch_size
    streams = [batches(n, batch_size, spec.seed) for n, spec in zip(sizes, specs, strict=True)]
    steps = batches_per_epoch(sizes[0], batch_size)
    if isinstance(engine, StackedEngine):
        _train_stack(engine, stoppings, vals, streams, steps)
    else:
        _train_one(engine, stoppings[0], vals[0], streams[0], steps)
    engine.restore()
    return stoppings
