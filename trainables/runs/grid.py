"""A run of the grid: build the network, train it under the budget protocol, and score it."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from torch import nn

from trainables.data.arrays import Array, Dataset, Split
from trainables.data.batches import batches_per_epoch
from trainables.data.scores import loss, score
from trainables.data.splits import built_in_task, check_varies, load_task
from trainables.data.tasks.sources import Sources
from trainables.engines.base import Engine, Member
from trainables.engines.choose import in_parts
from trainables.loop import Begun, Loop
from trainables.models.base import Shape
from trainables.models.networks import seeded, to_bytes
from trainables.optimizers.catalogue import optimizer_named
from trainables.results import GridResult
from trainables.runs.budget_protocol import CURVE, EarlyStopping, grid_loop
from trainables.runs.stacking import in_groups, shared_rows
from trainables.specs import GridSpec

_FRESH = ("fresh_val_score", "fresh_test_score")


def grid_data(spec: GridSpec, sources: Sources) -> Dataset:
    return load_task(spec.task, sources).grid_rows(spec.training, spec.seed)


def fresh_data(spec: GridSpec) -> tuple[Split, Split]:
    return built_in_task(spec.task).fresh_rows(spec.training, spec.seed, spec.fresh_rows)


@dataclass(frozen=True)
class _Run:
    spec: GridSpec
    data: Dataset

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.data.inputs, self.data.outputs, self.spec.hidden_layers)

    @cached_property
    def width(self) -> int:
        return self.spec.model.width_for(self.spec.budget, self.shape, self.spec.rounding)

    @property
    def steps_an_epoch(self) -> int:
        return batches_per_epoch(len(self.data.train), self.spec.training.batch_size)


def _result(
    run: _Run, stopping: EarlyStopping, network: nn.Module, outputs: Sequence[Array]
) -> GridResult:
    spec, data, shape = run.spec, run.data, run.shape
    params = sum(parameter.numel() for parameter in network.parameters())
    curve = {
        name: [float(f"{point[i]:.6g}") for point in stopping.curve] for i, name in enumerate(CURVE)
    }
    scores = [*map(score, outputs, (data.train, data.val, data.test))]
    unscored = GridResult(
        status="diverged",
        metric=data.metric,
        inputs=shape.inputs,
        outputs=shape.outputs,
        width=run.width,
        params=params,
        epochs=stopping.epoch,
        val_samples=len(data.val),
        curve=curve,
    )
    if stopping.diverged or not math.isfinite(sum(scores)):
        return unscored
    epochs, seconds = stopping.reached or (None, None)
    return replace(
        unscored,
        status="ok",
        train_score=scores[0],
        val_score=scores[1],
        test_score=scores[2],
        val_loss=loss(outputs[1], data.val),
        final_train_loss=curve["train_loss"][-1],
        best_epoch=stopping.best_epoch,
        hit_epoch_cap=not stopping.out_of_patience,
        epochs_to_threshold=epochs,
        flops_to_threshold=None if epochs is None else 6.0 * params * len(data.train) * epochs,
        seconds_to_threshold=seconds,
        weights=to_bytes(network) if spec.keep_weights else None,
    )


def _with_fresh_scores(
    results: list[GridResult], engine: Engine, specs: Sequence[GridSpec]
) -> list[GridResult]:
    samples = shared_rows(specs, fresh_data)
    for column, splits in zip(_FRESH, zip(*samples, strict=True), strict=True):
        scores = map(score, engine.predict([split.x for split in splits]), splits)
        results = [
            replace(result, **{column: value}) if result.status == "ok" else result  # type: ignore[arg-type]
            for result, value in zip(results, scores, strict=True)
        ]
    return results


def _member(run: _Run) -> Member:
    spec, data = run.spec, run.data
    if run.width == 0:
        raise ValueError(f"a budget of {spec.budget} leaves no room for a unit in each layer")
    for split, part in ((data.train, "training"), (data.val, "validation"), (data.test, "test")):
        check_varies(split, part)
    with seeded(spec.seed):
        network = spec.model.build(run.shape, run.width)
    training = spec.training
    optimizer = optimizer_named(
        training.optimizer, momentum=training.momentum, code=training.optimizer_code, lr=training.lr
    )
    scales = spec.model.rate_scales(network, optimizer)
    decay, average = training.weight_decay, training.average
    return Member(network, data.train, optimizer, decay, rate_scales=scales, average=average)


def _results(
    runs: Sequence[_Run], stoppings: Sequence[EarlyStopping], loop: Loop
) -> list[GridResult]:
    loop.run()
    engine = loop.engine
    engine.restore()
    by_split = [
        engine.predict([getattr(run.data, split).x for run in runs])
        for split in ("train", "val", "test")
    ]
    results = [*map(_result, runs, stoppings, engine.networks(), zip(*by_split, strict=True))]
    specs = [run.spec for run in runs]
    return _with_fresh_scores(results, engine, specs) if specs[0].fresh_rows else results


def _begin(runs: Sequence[_Run], members: Sequence[Member]) -> tuple[Loop, list[EarlyStopping]]:
    stoppings = [EarlyStopping(run.spec.training) for run in runs]
    specs, vals = [run.spec for run in runs], [run.data.val for run in runs]
    return grid_loop(specs, members, vals, stoppings), stoppings


def _train_alike(runs: Sequence[_Run]) -> list[GridResult]:
    first, members = runs[0].spec, [*map(_member, runs)]
    results = []
    for part in in_parts(members, first.training.batch_size, first.compute):
        loop, stoppings = _begin(runs[part], members[part])
        with seeded(first.seed, first.compute.device):  # a user's model may have dropout
            results += _results(runs[part], stoppings, loop)
    return results


def _likeness(run: _Run) -> Hashable:
    """A table's splits may differ in their numbers of rows, but must agree on these."""
    return run.shape, run.steps_an_epoch


def run_grid(specs: Sequence[GridSpec], sources: Sources) -> list[GridResult]:
    """Train one spec, or a stack of specs that differ only in seed, split, lr and weight decay."""
    data = shared_rows(specs, partial(grid_data, sources=sources))
    return in_groups([*map(_Run, specs, data)], _likeness, _train_alike)


def begin_grid(spec: GridSpec, sources: Sources) -> Begun[GridResult]:
    run = _Run(spec, grid_data(spec, sources))
    loop, stoppings = _begin([run], [_member(run)])
    return Begun(
        loop, run.steps_an_epoch, run.data.val, lambda: _results([run], stoppings, loop)[0]
    )
