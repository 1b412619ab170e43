"""A run of `fit`. Its schedule is fixed, so validation rows only score it and may be absent."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from depthsep.fitting.training.spec import FitSpec
from depthsep.fitting.training.student_rows import student_rows
from trainables.data.arrays import Array, Fold, Split
from trainables.data.batches import batches, batches_per_epoch
from trainables.data.scores import loss, score
from trainables.data.tasks.sources import Sources
from trainables.engines.base import Engine, Member
from trainables.engines.choose import make_engine
from trainables.loop import Check, Loop
from trainables.models.base import Shape
from trainables.models.networks import seeded, to_bytes
from trainables.optimizers.catalogue import optimizer_named
from trainables.results import BudgetResult
from trainables.runs.budget_protocol import CURVE, cosine_rate
from trainables.settings import Training

_SAMPLE_ROWS = 2000


def _rates(training: Training, steps_an_epoch: int, steps: range) -> list[list[float]]:
    """The steps of one epoch, each with a rate of its own."""
    done = steps.start // steps_an_epoch
    return [[cosine_rate(training, done + (n + 1) / steps_an_epoch)] for n in range(len(steps))]


def _score(engine: Engine, split: Split) -> float | None:
    if len(split) == 0:
        return None
    value = score(engine.predict([split.x])[0], split)
    return value if math.isfinite(value) else None


class _Curve(Check):
    """Records each epoch's loss and validation score."""

    remembered = ("points", "train_loss")

    def __init__(self, val: Split, steps_an_epoch: int) -> None:
        self._val, self._steps_an_epoch = val, steps_an_epoch
        self.points, self.train_loss = {name: list[float]() for name in CURVE}, math.nan

    def due(self, step: int) -> int:
        return step + self._steps_an_epoch

    def look(self, loop: Loop, losses: Array) -> None:
        self.train_loss, val_score = float(losses.mean()), _score(loop.engine, self._val)
        if val_score is None or not math.isfinite(self.train_loss):
            return
        values = loop.step // self._steps_an_epoch, self.train_loss, val_score
        point = dict(zip(CURVE, values, strict=True))
        for name, value in point.items():
            self.points[name].append(float(f"{value:.6g}"))


def _fault(outputs: Array) -> str | None:
    if not np.isfinite(outputs).all():
        return "its outputs are not finite"
    if np.ptp(outputs, axis=0).max() < 1e-6:
        return "it is dead: every row gets the same output"
    return None


def run_fit(specs: Sequence[FitSpec], sources: Sources) -> list[BudgetResult]:
    """Scores are those of the last epoch, and None for a part of the fold that has no rows."""
    (spec,) = specs
    fold = sources[str(spec.task.digest)]
    assert isinstance(fold, Fold)
    return [_run(spec, fold)]


def _run(spec: FitSpec, fold: Fold) -> BudgetResult:
    rows = student_rows(fold, str(spec.task.digest), spec.distillation, spec.seed)
    shape, training = Shape(fold.inputs, fold.outputs, spec.hidden_layers), spec.training
    width = spec.model.width_for(spec.budget, shape, spec.rounding)
    with seeded(spec.seed):
        network = spec.model.build(shape, width)
    optimizer = optimizer_named(training.optimizer, momentum=training.momentum, beta2=0.99)
    engine = make_engine([Member(network, rows, optimizer, training.weight_decay)], spec.compute)
    steps = batches_per_epoch(len(rows), training.batch_size)
    stream = batches(len(rows), training.batch_size, spec.seed)
    curve = _Curve(fold.val[:_SAMPLE_ROWS], steps)
    schedule = partial(_rates, training, steps)
    Loop(engine, schedule, [stream], curve, steps * training.max_epochs).run()
    unscored = BudgetResult(
        status="diverged",
        error=_fault(engine.predict([fold.train.x])[0]),
        metric=fold.metric,
        inputs=shape.inputs,
        outputs=shape.outputs,
        width=width,
        params=spec.model.parameters(shape, width),
        epochs=training.max_epochs,
        val_samples=len(fold.val),
        curve=curve.points,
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
        final_train_loss=curve.train_loss,
        weights=to_bytes(engine.networks()[0]) if spec.keep_weights else None,
    )
