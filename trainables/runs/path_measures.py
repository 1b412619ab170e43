"""What is recorded of one network on a regularization path."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from trainables.data.arrays import Array, Dataset, Split
from trainables.data.scores import constants_error, loss, relative_error, score
from trainables.engines.choose import predict
from trainables.models.inspection import drawing_grid, leading_sizes, summarise_layers
from trainables.results import PathResult
from trainables.settings import Compute
from trainables.specs import PathSpec
from trainables.theory import bounds

_DRAWN_ROWS = 300


def outputs_of(network: nn.Module, x: Array, spec: PathSpec) -> Array:
    """Score a network where it was trained, if that was in a stack."""
    compute = spec.compute if spec.compute.engine == "stacked" else Compute()
    return predict(network, x, spec.model.compute(compute))


def _scored(network: nn.Module, spec: PathSpec, data: Dataset, oracle: Split) -> PathResult:
    splits = data.train, data.val, data.test, oracle
    train, val, test, fresh = ((outputs_of(network, each.x, spec), each) for each in splits)
    losses, cost = [loss(*pair) for pair in (train, val, test, fresh)], spec.model.cost(network)
    unscored = PathResult(
        status="diverged",
        val_samples=len(data.val),
        inputs=data.inputs,
        outputs=train[0].shape[1],
        metric=data.metric,
    )
    if not math.isfinite(sum(losses) + cost):
        return unscored
    # The oracle has half of a table's test rows. The score takes all, as the grid's does.
    whole_test = _joined(test, fresh) if spec.task.name == "table" else test
    return replace(
        unscored,
        status="ok",
        train_loss=losses[0],
        val_loss=losses[1],
        test_loss=losses[2],
        oracle_loss=losses[3],
        train_error=relative_error(*train),
        val_error=relative_error(*val),
        relative_error=relative_error(*test),
        train_score=score(*train),
        val_score=score(*val),
        test_score=score(*whole_test),
        train_variance=None if data.train.has_classes else constants_error(data.train),
        cost=cost,
        objective=losses[0] + spec.lam * cost,
    )


def _joined(first: tuple[Array, Split], second: tuple[Array, Split]) -> tuple[Array, Split]:
    rows = Split(np.vstack([first[1].x, second[1].x]), np.hstack([first[1].y, second[1].y]))
    return np.vstack([first[0], second[0]]), rows


def _layer_facts(network: nn.Module, spec: PathSpec, train: Split) -> dict[str, Any]:
    """Describe every layer, and the first ReLU layer with any linear layers multiplied in."""
    layers, linear = summarise_layers(network, torch.tensor(train.x)), spec.model.linear_layers
    if not layers:  # a user's module need not have an nn.Linear
        return {}
    first = layers[linear] | (leading_sizes(network, linear + 1) if linear else {})
    return {
        "width": max((layer["units"] for layer in layers[linear:-1]), default=None),
        "weight_norm": first["norm"],
        "stable_rank": first["stable_rank"],
        "live_units": first["live_units"],
        "layers": layers,
    }


def _points(x: Array, y: Array) -> list[list[float]]:
    return [[float(f"{value:.6g}") for value in row] for row in np.column_stack([x, y])]


def _function(network: nn.Module, spec: PathSpec, train: Split) -> dict[str, Any] | None:
    grid = drawing_grid(train.x)
    if grid is None:
        return None
    outputs, shown = outputs_of(network, grid, spec), train[:_DRAWN_ROWS]
    values = outputs.argmax(axis=1) if train.has_classes else np.nan_to_num(outputs[:, 0])
    drawn = {"learned": _points(grid, values)}
    # Records and reports get passed on, so a table's rows stay in sources/ alone.
    return drawn if spec.task.name == "table" else drawn | {"training": _points(shown.x, shown.y)}


def _rademacher(spec: PathSpec, cost: float, data: Dataset, oracle: Split) -> dict[str, Any]:
    """The norm paper's bounds, which hold for its own depth-3 regression on two spheres."""
    is_papers = spec.model.is_papers and spec.hidden_layers == 2 and not oracle.has_classes
    if not (is_papers and np.allclose(np.square(oracle.x).sum(axis=1), 2, atol=1e-3)):
        return {}
    return {
        "rademacher": bounds.rademacher_bound(cost, len(data.train)),
        "gap_bound": bounds.gap_bound(cost, len(data.train), float(np.abs(oracle.y).max())),
    }


def measure(network: nn.Module, spec: PathSpec, data: Dataset, oracle: Split) -> PathResult:
    result = _scored(network, spec, data, oracle)
    if result.cost is None:
        return result
    return replace(
        result,
        function=_function(network, spec, data.train),
        **_layer_facts(network, spec, data.train),
        **_rademacher(spec, result.cost, data, oracle),
    )
