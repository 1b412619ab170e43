"""The budget protocol: a falling rate, and early stopping on validation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from trainables.data.arrays import Array, Split
from trainables.data.batches import batches, batches_per_epoch, next_sampled_epoch
from trainables.data.scores import loss, score
from trainables.engines.base import Engine, Member, State
from trainables.engines.choose import make_engine
from trainables.engines.stacked_stopping import ValidatingStack, merit_to_beat
from trainables.loop import Check, Loop, cosine
from trainables.settings import Training
from trainables.specs import GridSpec

CURVE = ("epoch", "train_loss", "val_score")

_STEPS_BETWEEN_CHECKS = 25
"""About how long a stack trains before the host asks how it is doing."""
_RISING_STEPS, _FLAT_STEPS = 100, 1000


def _warmth(training: Training, epoch: float) -> float:
    return min(1.0, epoch / (training.warmup * training.max_epochs)) if training.warmup else 1.0


def cosine_rate(training: Training, epoch: float) -> float:
    rate = cosine(training.lr, epoch - 1, training.max_epochs, floor=0.01)
    return rate * _warmth(training, epoch)


def _epochs_rates(training: Training, steps: int, done: int) -> list[float]:
    """The rates of the epoch that follows `done` others. Under a cosine its steps share one."""
    if training.schedule == "cosine":
        return [cosine_rate(training, done + 1)] * steps
    peak = training.lr * _warmth(training, done + 1)
    return [
        peak * min(1, step / _RISING_STEPS) / math.sqrt(1 + step / _FLAT_STEPS)
        for step in range(done * steps + 1, (done + 1) * steps + 1)
    ]


def _rates(specs: Sequence[GridSpec], steps_an_epoch: int, steps: range) -> list[Sequence[float]]:
    rates: list[Sequence[float]] = []
    for done in range(steps.start // steps_an_epoch, steps.stop // steps_an_epoch):
        by_member = (_epochs_rates(spec.training, steps_an_epoch, done) for spec in specs)
        rates += zip(*by_member, strict=True)
    return rates


@dataclass
class EarlyStopping:
    """Follows one run's validation results and says when to stop."""

    training: Training
    epoch: int = 0
    best_epoch: int = 0
    best: float = -math.inf
    gain_epoch: int = 0
    """The last epoch that counted as progress."""
    to_beat: float = -math.inf
    reached: tuple[int, float] | None = None
    diverged: bool = False
    curve: list[tuple[int, float, float]] = field(default_factory=list)

    @property
    def out_of_patience(self) -> bool:
        waited = self.epoch - self.gain_epoch
        return waited >= max(
            self.training.patience, self.gain_epoch if self.training.min_gain else 0
        )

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
        if merit > self.to_beat:
            self.to_beat, self.gain_epoch = merit_to_beat(self.training, merit), self.epoch
        if not self.curve or self.stopped or self.epoch >= next_sampled_epoch(self.curve[-1][0]):
            self.curve.append((self.epoch, float(train_loss), val_score))
        return self.best_epoch == self.epoch


@dataclass
class _Validation(Check):
    """Validates one network after each epoch, and checkpoints it at its best."""

    stoppings: Sequence[EarlyStopping]
    vals: Sequence[Split]
    interval: int

    def due(self, step: int) -> int:
        return step + self.interval

    def look(self, loop: Loop, losses: Array) -> None:
        (stopping,), (val,) = self.stoppings, self.vals
        (outputs,) = loop.engine.predict([val.x])
        val_score = score(outputs, val) if np.isfinite(outputs).all() else math.nan
        merit = val_score if stopping.training.checkpoint == "score" else -loss(outputs, val)
        if stopping.observe(losses.mean(), val_score, merit, loop.seconds):
            loop.engine.keep(0)
        loop.stopped = stopping.stopped

    def state(self) -> State:
        names = vars(self.stoppings[0]).keys() - {"training"}
        return {"runs": [{name: getattr(each, name) for name in names} for each in self.stoppings]}

    def load(self, state: State) -> None:
        for stopping, saved in zip(self.stoppings, state["runs"], strict=True):
            vars(stopping).update(saved)


class _StackValidation(_Validation):
    """A stack validates and checkpoints on its device. This replays its epochs for the records."""

    def look(self, loop: Loop, losses: Array) -> None:
        assert isinstance(loop.engine, ValidatingStack)
        readings = loop.engine.readings
        epochs = max(each.epoch for each in self.stoppings) + len(readings)
        seconds_an_epoch = loop.seconds / epochs / len(self.stoppings)
        for epoch in readings:
            for stopping, (train_loss, val_score, merit) in zip(self.stoppings, epoch, strict=True):
                if not stopping.stopped:
                    seconds = (stopping.epoch + 1) * seconds_an_epoch
                    stopping.observe(train_loss, val_score, merit, seconds)
        loop.stopped = all(stopping.stopped for stopping in self.stoppings)


def grid_loop(
    specs: Sequence[GridSpec],
    members: Sequence[Member],
    vals: Sequence[Split],
    stoppings: Sequence[EarlyStopping],
) -> Loop:
    """Once it has run, the engine's checkpoint is each network's best epoch."""
    training, compute = specs[0].training, specs[0].compute
    steps = batches_per_epoch(len(members[0].train), training.batch_size)
    if compute.engine == "stacked":
        engine: Engine = ValidatingStack(members, compute.device, vals, training)
        interval = steps * math.ceil(_STEPS_BETWEEN_CHECKS / steps)
        check: Check = _StackValidation(stoppings, vals, interval)
    else:
        engine, check = make_engine(members, compute), _Validation(stoppings, vals, steps)
    streams = [
        batches(len(member.train), training.batch_size, spec.seed)
        for member, spec in zip(members, specs, strict=True)
    ]
    return Loop(engine, partial(_rates, specs, steps), streams, check, steps * training.max_epochs)
