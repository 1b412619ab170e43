"""A run of `fit`. Its schedule is fixed, so validation rows only score it and may be absent."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from trainables.data.arrays import Array, Fold, Split
from trainables.data.batches import batches, batches_per_epoch, take
from trainables.data.scores import loss, score
from trainables.data.tasks.sources import Sources
from trainables.engines.base import Engine, Member
from trainables.engines.choose import make_engine
from trainables.models.base import Shape
from trainables.models.networks import seeded, to_bytes
from trainables.results import GridResult, OnMetrics
from trainables.runs.training_loop import CURVE, cosine_rate
from trainables.specs import FitSpec

_SAMPLE_ROWS = 2000


def _epochs(engine: Engine, spec: FitSpec, rows: int) -> Iterator[float]:
    """Train, and yield each epoch's loss."""
    training = spec.training
    stream = batches(rows, training.batch_size, spec.seed)
    steps = batches_per_epoch(rows, training.batch_size)
    for epoch in range(training.max_epochs):
        rates = [[cosine_rate(training, epoch + (step + 1) / steps)] for step in range(steps)]
        yield float(engine.steps(rates, take([stream], steps)).mean())


def _score(engine: Engine, split: Split) -> float | None:
    if len(split) == 0:
        return None
    value = score(engine.predict([split.x])[0], split)
    return value if math.isfinite(value) else None


def _fault(outputs: Array) -> str | None:
    if not np.isfinite(outputs).all():
        return "its outputs are not finite"
    if np.ptp(outputs, axis=0).max() < 1e-6:
        return "it is dead: every row gets the same output"
    return None


def _run(spec: FitSpec, fold: Fold, rows: Split, on_metrics: OnMetrics | None) -> GridResult:
    shape, training = Shape(fold.inputs, fold.outputs, spec.hidden_layers), spec.training
    width = spec.model.width_for(spec.budget, shape, spec.rounding)
    with seeded(spec.seed):
        network = spec.model.build(shape, width)
    member = Member(network, rows, beta2=0.99, weight_decay=training.weight_decay)
    engine = make_engine([member], spec.compute)
    curve, train_loss = {name: list[float]() for name in CURVE}, math.nan
    for epoch, train_loss in enumerate(_epochs(engine, spec, len(rows)), 1):
        val_score = _score(engine, fold.val[:_SAMPLE_ROWS])
        if val_score is not None and math.isfinite(train_loss):
            point = dict(zip(CURVE, (epoch, train_loss, val_score), strict=True))
            for name, value in point.items():
                curve[name].append(float(f"{value:.6g}"))
            if on_metrics:
                on_metrics(point)
    unscored = GridResult(
        status="diverged",
        error=_fault(engine.predict([fold.train.x])[0]),
        metric=fold.metric,
        inputs=shape.inputs,
        outputs=shape.outputs,
        width=width,
        params=spec.model.parameters(shape, width),
        epochs=training.max_epochs,
        val_samples=len(fold.val),
        curve=curve,
    )
    if unscored.error:
        return unscored
    return replace(
        unscored,
        status="ok",
        train_score=_score(engine, fold.train),
        val_score=_score(engine, fold.val),
        test_score=_score(engine, fold.test),
        val_loss=loss(engine.predict([fold.val.x])[0], fold.val) if len(fold.val) else None,
        final_train_loss=train_loss,
        best_epoch=training.max_epochs,
        hit_epoch_cap=True,
        weights=to_bytes(engine.networks()[0]) if spec.keep_weights else None,
    )


def run_fit(
    specs: Sequence[FitSpec], sources: Sources, on_metrics: OnMetrics | None = None
) -> list[GridResult]:
    from trainables.distillation.student_rows import student_rows  # scikit-learn is slow to import

    (spec,) = specs
    digest = str(spec.task.digest)
    fold = sources[digest]
    assert isinstance(fold, Fold)
    rows = student_rows(fold, digest, spec.distillation, spec.seed)
    return [_run(spec, fold, rows, on_metrics)]
