"""A run of the grid: build the network, train it under the budget protocol, and score it."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

from torch import nn

from trainables.data.arrays import Array, Dataset, Split
from trainables.data.batches import batches_per_epoch
from trainables.data.scores import loss, score
from trainables.data.splits import built_in_task, check_varies, load_task
from trainables.data.tasks.sources import Sources
from trainables.engines.base import Engine, Member
from trainables.engines.choose import in_parts
from trainables.models.base import Shape
from trainables.models.networks import seeded, to_bytes
from trainables.optimizers.catalogue import optimizer_named
from trainables.results import GridResult, OnMetrics
from trainables.runs.budget_protocol import CURVE, EarlyStopping, grid_loop
from trainables.runs.stacking import in_groups, shared_rows
from trainables.specs import GridSpec

_FRESH = ("fresh_val_score", "fresh_test_score")


def grid_data(spec: GridSpec, sources: Sources) -> Dataset:
    return load_task(spec.task, sources).grid_rows(spec.training, spec.seed)


def fresh_data(spec: GridSpec) -> tuple[Split, Split]:
    return built_in_task(spec.task).fresh_rows(spec.training, spec.seed, spec.fresh_rows)


def _result(
    spec: GridSpec,
    data: Dataset,
    stopping: EarlyStopping,
    network: nn.Module,
    outputs: Sequence[Array],
    shape: Shape,
    width: int,
) -> GridResult:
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
        width=width,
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


def _member(spec: GridSpec, data: Dataset, shape: Shape, width: int) -> Member:
    for split, part in ((data.train, "training"), (data.val, "validation"), (data.test, "test")):
        check_varies(split, part)
    with seeded(spec.seed):
        network = spec.model.build(shape, width)
    training = spec.training
    optimizer = optimizer_named(training.optimizer, momentum=training.momentum)
    scales = spec.model.rate_scales(network, optimizer)
    return Member(network, data.train, optimizer, training.weight_decay, rate_scales=scales)


def _train_part(
    specs: Sequence[GridSpec],
    data: Sequence[Dataset],
    members: Sequence[Member],
    shape: Shape,
    width: int,
    on_metrics: OnMetrics | None,
) -> list[GridResult]:
    first = specs[0]
    stoppings = [EarlyStopping(spec.training, on_metrics) for spec in specs]
    loop = grid_loop(specs, members, [each.val for each in data], stoppings)
    with seeded(first.seed, first.compute.device):  # a user's model may have dropout
        loop.run()
    engine = loop.engine
    engine.restore()
    by_split = [
        engine.predict([getattr(each, split).x for each in data])
        for split in ("train", "val", "test")
    ]
    # Only the count of parameters is needed of a network whose weights are not kept.
    keeps_weights = any(spec.keep_weights for spec in specs)
    networks = engine.networks() if keeps_weights else [member.network for member in members]
    runs = zip(specs, data, stoppings, networks, zip(*by_split, strict=True), strict=True)
    results = [_result(*run, shape, width) for run in runs]
    return _with_fresh_scores(results, engine, specs) if first.fresh_rows else results


def _train_alike(
    runs: Sequence[tuple[GridSpec, Dataset]], on_metrics: OnMetrics | None
) -> list[GridResult]:
    specs, data = zip(*runs, strict=True)
    first = specs[0]
    shape = Shape(data[0].inputs, data[0].outputs, first.hidden_layers)
    width = first.model.width_for(first.budget, shape, first.rounding)
    if width == 0:
        raise ValueError(f"a budget of {first.budget} leaves no room for a unit in each layer")
    members = [_member(*run, shape, width) for run in runs]
    results = []
    for part in in_parts(members, first.training.batch_size, first.compute):
        results += _train_part(specs[part], data[part], members[part], shape, width, on_metrics)
    return results


def _likeness(run: tuple[GridSpec, Dataset]) -> Hashable:
    """A table's splits may differ in their numbers of rows, but must agree on these."""
    spec, data = run
    return data.inputs, data.outputs, batches_per_epoch(len(data.train), spec.training.batch_size)


def run_grid(
    specs: Sequence[GridSpec], sources: Sources, on_metrics: OnMetrics | None = None
) -> list[GridResult]:
    """Train one spec, or a stack of specs that differ only in seed, split, lr and weight decay."""
    data = shared_rows(specs, partial(grid_data, sources=sources))
    runs = list(zip(specs, data, strict=True))
    return in_groups(runs, _likeness, partial(_train_alike, on_metrics=on_metrics))
