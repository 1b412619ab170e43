"""Training under the budget protocol: AdamW, cosine decay, early stopping on validation."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import safetensors.torch
from torch import nn

from trainables.batches import batches, batches_per_epoch
from trainables.data import Array, Dataset, Split
from trainables.engines.base import Engine, Member
from trainables.engines.choose import make_engine
from trainables.models.budgets import width_for
from trainables.models.networks import hidden_widths, random_network
from trainables.results import GridResult
from trainables.specs import GridSpec, Training
from trainables.tasks.sampling import Sources, grid_data

_CURVE_GROWTH = 1.15


def loss(outputs: Array, split: Split) -> float:
    outputs = outputs.astype(np.float64)
    if not split.has_classes:
        return float(np.square(outputs[:, 0] - split.y).mean())
    outputs -= outputs.max(axis=1, keepdims=True)
    truth = outputs[np.arange(len(split)), split.y]
    return float((np.log(np.exp(outputs).sum(axis=1)) - truth).mean())


def score(outputs: Array, split: Split) -> float:
    """Accuracy or R²."""
    if split.has_classes:
        return float((outputs.argmax(axis=1) == split.y).mean())
    return float(1 - loss(outputs, split) / split.y.var(dtype=np.float64))


def cosine_rate(training: Training, epoch: int) -> float:
    wave = (1 + math.cos(math.pi * (epoch - 1) / training.max_epochs)) / 2
    return training.lr * (0.01 + 0.99 * wave)


@dataclass
class _Watch:
    """Follows one run's validation results and says when to stop."""

    training: Training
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

    def observe(self, train_loss: float, outputs: Array, val: Split, seconds: float) -> bool:
        """Take in one epoch, and say whether it is the best so far."""
        self.epoch += 1
        val_score = score(outputs, val)
        merit = val_score if self.training.checkpoint == "score" else -loss(outputs, val)
        if not (math.isfinite(train_loss + val_score + merit) and np.isfinite(outputs).all()):
            self.diverged = True
            return False
        if self.reached is None and val_score >= self.training.threshold:
            self.reached = self.epoch, seconds
        if merit > self.best:
            self.best, self.best_epoch = merit, self.epoch
        if not self.curve or self.stopped or self.epoch >= self._next_sample():
            self.curve.append((self.epoch, train_loss, val_score))
        return self.best_epoch == self.epoch

    def _next_sample(self) -> float:
        return self.curve[-1][0] * _CURVE_GROWTH


def _train(engine: Engine, specs: Sequence[GridSpec], data: Sequence[Dataset]) -> list[_Watch]:
    watches = [_Watch(spec.training) for spec in specs]
    rows, batch_size = len(data[0].train), specs[0].training.batch_size
    streams = [batches(rows, batch_size, spec.seed) for spec in specs]
    steps, epoch, began = batches_per_epoch(rows, batch_size), 0, time.perf_counter()
    while not all(watch.stopped for watch in watches):
        epoch += 1
        rates = [cosine_rate(spec.training, epoch) for spec in specs]
        losses = np.mean([engine.step(rates, [*map(next, streams)]) for _ in range(steps)], axis=0)
        outputs = engine.predict([each.val.x for each in data])
        seconds = (time.perf_counter() - began) / len(specs)
        for i, watch in enumerate(watches):
            if not watch.stopped and watch.observe(losses[i], outputs[i], data[i].val, seconds):
                engine.keep(i)
    engine.restore()
    return watches


def _result(
    spec: GridSpec, data: Dataset, watch: _Watch, network: nn.Sequential, outputs: Sequence[Array]
) -> GridResult:
    params = sum(parameter.numel() for parameter in network.parameters())
    curve = {
        name: [float(f"{point[i]:.6g}") for point in watch.curve]
        for i, name in enumerate(("epoch", "train_loss", "val_score"))
    }
    scores = [*map(score, outputs, (data.train, data.val, data.test))]
    unscored = GridResult(
        status="diverged",
        metric=data.metric,
        width=hidden_widths(network)[0],
        params=params,
        epochs=watch.epoch,
        val_samples=len(data.val),
        curve=curve,
    )
    if watch.diverged or not math.isfinite(sum(scores)):
        return unscored
    epochs, seconds = watch.reached or (None, None)
    return replace(
        unscored,
        status="ok",
        train_score=scores[0],
        val_score=scores[1],
        test_score=scores[2],
        val_loss=loss(outputs[1], data.val),
        final_train_loss=curve["train_loss"][-1],
        best_epoch=watch.best_epoch,
        hit_epoch_cap=not watch.out_of_patience,
        epochs_to_threshold=epochs,
        flops_to_threshold=epochs and 6.0 * params * len(data.train) * epochs,
        seconds_to_threshold=seconds,
        weights=safetensors.torch.save(network.state_dict()) if spec.keep_weights else None,
    )


def run_grid(specs: Sequence[GridSpec], sources: Sources) -> list[GridResult]:
    """Train one spec, or a stack of specs that differ only in seed, lr and weight decay."""
    data = [grid_data(spec, sources) for spec in specs]
    outputs = max(each.outputs for each in data)
    inputs, first = data[0].inputs, specs[0]
    width = width_for(first.budget, inputs, outputs, first.hidden_layers, first.rounding)
    if width == 0:
        raise ValueError(f"a budget of {first.budget} leaves no room for a unit in each layer")
    sizes = [inputs, *[width] * first.hidden_layers, outputs]
    members = [
        Member(
            random_network(sizes, spec.seed, kaiming=True),
            each.train,
            weight_decay=spec.training.weight_decay,
        )
        for spec, each in zip(specs, data, strict=True)
    ]
    engine = make_engine(members, first.compute)
    watches = _train(engine, specs, data)
    by_split = [
        engine.predict([getattr(each, split).x for each in data])
        for split in ("train", "val", "test")
    ]
    return [*map(_result, specs, data, watches, engine.networks(), zip(*by_split, strict=True))]
