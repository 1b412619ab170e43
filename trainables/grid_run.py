"""Training under the budget protocol: AdamW, cosine decay, early stopping on validation."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from torch import nn

from trainables.batches import batches, batches_per_epoch, next_sampled_epoch, take
from trainables.data import Array, Dataset, Split
from trainables.engines.base import Engine, Member
from trainables.engines.choose import make_engine
from trainables.models.base import Shape
from trainables.models.networks import seeded, to_bytes
from trainables.results import GridResult, OnMetrics
from trainables.settings import Training
from trainables.specs import GridSpec
from trainables.splits import check_varies, fresh_data, grid_data
from trainables.tasks.sources import Sources

CURVE = ("epoch", "train_loss", "val_score")
_FRESH = ("fresh_val_score", "fresh_test_score")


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


def cosine_rate(training: Training, epoch: float) -> float:
    wave = (1 + math.cos(math.pi * (epoch - 1) / training.max_epochs)) / 2
    warm = min(1.0, epoch / (training.warmup * training.max_epochs)) if training.warmup else 1.0
    return training.lr * (0.01 + 0.99 * wave) * warm


@dataclass
class _Watch:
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
        if not self.curve or self.stopped or self.epoch >= next_sampled_epoch(self.curve[-1][0]):
            self._sample((self.epoch, float(train_loss), val_score))
        return self.best_epoch == self.epoch

    def _sample(self, point: tuple[int, float, float]) -> None:
        self.curve.append(point)
        if self.on_metrics:
            self.on_metrics(dict(zip(CURVE, point, strict=True)))


def _train(
    engine: Engine,
    specs: Sequence[GridSpec],
    data: Sequence[Dataset],
    on_metrics: OnMetrics | None,
) -> list[_Watch]:
    watches = [_Watch(spec.training, on_metrics) for spec in specs]
    rows, batch_size = len(data[0].train), specs[0].training.batch_size
    streams = [batches(rows, batch_size, spec.seed) for spec in specs]
    steps, epoch, began = batches_per_epoch(rows, batch_size), 0, time.perf_counter()
    while not all(watch.stopped for watch in watches):
        epoch += 1
        rates = [cosine_rate(spec.training, epoch) for spec in specs]
        losses = engine.steps([rates] * steps, take(streams, steps)).mean(axis=0)
        outputs = engine.predict([each.val.x for each in data])
        seconds = (time.perf_counter() - began) / len(specs)
        for i, watch in enumerate(watches):
            if not watch.stopped and watch.observe(losses[i], outputs[i], data[i].val, seconds):
                engine.keep(i)
    engine.restore()
    return watches


def _result(
    spec: GridSpec,
    data: Dataset,
    watch: _Watch,
    network: nn.Module,
    outputs: Sequence[Array],
    shape: Shape,
    width: int,
) -> GridResult:
    params = sum(parameter.numel() for parameter in network.parameters())
    curve = {
        name: [float(f"{point[i]:.6g}") for point in watch.curve] for i, name in enumerate(CURVE)
    }
    scores = [*map(score, outputs, (data.train, data.val, data.test))]
    unscored = GridResult(
        status="diverged",
        metric=data.metric,
        inputs=shape.inputs,
        outputs=shape.outputs,
        width=width,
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
        flops_to_threshold=None if epochs is None else 6.0 * params * len(data.train) * epochs,
        seconds_to_threshold=seconds,
        weights=to_bytes(network) if spec.keep_weights else None,
    )


def _with_fresh_scores(
    results: list[GridResult], engine: Engine, specs: Sequence[GridSpec]
) -> list[GridResult]:
    samples = [fresh_data(spec) for spec in specs]
    for column, splits in zip(_FRESH, zip(*samples, strict=True), strict=True):
        scores = map(score, engine.predict([split.x for split in splits]), splits)
        results = [
            replace(result, **{column: value}) if result.status == "ok" else result  # type: ignore[arg-type]
            for result, value in zip(results, scores, strict=True)
        ]
    return results


def _member(spec: GridSpec, data: Dataset, shape: Shape, width: int) -> Member:
    for split, part in ((data.train, "training"), (data.val, "validation"), (data.test, "test")):
        check_varies(split, part)
    with seeded(spec.seed):
        network = spec.model.build(shape, width)
    training = spec.training
    return Member(
        network,
        data.train,
        weight_decay=training.weight_decay,
        sgd_momentum=training.momentum if training.optimizer == "sgd" else None,
        rate_scales=spec.model.rate_scales(network, training.optimizer),
    )


def run_grid(
    specs: Sequence[GridSpec], sources: Sources, on_metrics: OnMetrics | None = None
) -> list[GridResult]:
    """Train one spec, or a stack of specs that differ only in seed, lr and weight decay."""
    data = [grid_data(spec, sources) for spec in specs]
    first = specs[0]
    shape = Shape(data[0].inputs, max(each.outputs for each in data), first.hidden_layers)
    width = first.model.width_for(first.budget, shape, first.rounding)
    if width == 0:
        raise ValueError(f"a budget of {first.budget} leaves no room for a unit in each layer")
    members = [_member(spec, each, shape, width) for spec, each in zip(specs, data, strict=True)]
    engine = make_engine(members, first.compute)
    with seeded(first.seed):  # a user's model may have dropout
        watches = _train(engine, specs, data, on_metrics)
    by_split = [
        engine.predict([getattr(each, split).x for each in data])
        for split in ("train", "val", "test")
    ]
    runs = zip(specs, data, watches, engine.networks(), zip(*by_split, strict=True), strict=True)
    results = [_result(*run, shape, width) for run in runs]
    return _with_fresh_scores(results, engine, specs) if first.fresh_rows else results
