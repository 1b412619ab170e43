"""Looking inside a stored run: its trained network, its rows and its layers."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from numpy.typing import ArrayLike
from safetensors import SafetensorError
from torch import nn

from analysis.store.files import Json, read_record, read_weights, source_path
from analysis.store.loading import Results
from analysis.store.schema import LAYER
from depthsep.fitting.training.spec import FitSpec
from trainables.data.arrays import Dataset
from trainables.data.tasks.custom import TaskChangedError, with_probe
from trainables.data.tasks.sources import Sources, TaskCode, unpack
from trainables.errors import FolderError, InputError, ReproductionError
from trainables.models.base import Shape
from trainables.models.custom import CustomModel
from trainables.models.inspection import summarise_layers
from trainables.models.networks import from_bytes
from trainables.settings import Training
from trainables.solvers.descent import Descent
from trainables.specs import (
    BoostingSpec,
    CertificateSpec,
    GridSpec,
    PathSpec,
    TrainedSpec,
    read_spec,
)
from trainables.trust import check_ours, of_model, of_optimizer, of_task

_TOLERANCE = 1e-4


def _record(results: Results, key: str) -> tuple[Path, Json]:
    rows = pd.concat([frame[["key", "folder"]] for frame in results.run_tables])
    folders = rows["folder"][rows["key"] == key] if isinstance(key, str) else []
    if len(folders) == 0:
        raise InputError(
            f"There is no run with the key {str(key)[:40]!r}. Take one from the column `key` of "
            "results.runs, results.tuning or results.path."
        )
    folder = Path(next(iter(folders)))
    record = read_record(folder, key)
    if record is None:
        raise FolderError(f"{folder} no longer holds the run {key}. Load the results again.")
    return folder, record


def _sources(
    folder: Path, spec: TrainedSpec | CertificateSpec | BoostingSpec, trust: bool
) -> Sources:
    task = spec.task
    if task.digest is None:
        return {}
    path = source_path(folder, task.digest)
    try:
        source = unpack(path.read_bytes())
    except (OSError, SafetensorError, KeyError, TypeError):
        raise FolderError(
            f"{path}, the copy of this run's task, is missing or damaged. Run the study's config "
            "again: that writes it, and trains nothing that is stored. Your own Tuner keeps none."
        ) from None
    if isinstance(source, TaskCode) and not trust:
        check_ours(of_task(task, source), folder, f"the code of the task {task.name!r}")
    if isinstance(source, TaskCode) and source.probe is None:
        source = with_probe(source, task, spec.d if isinstance(spec, PathSpec) else None)
    return {task.digest: source}


def _check_optimizer(folder: Path, spec: TrainedSpec) -> None:
    how = spec.method if isinstance(spec, PathSpec) else spec.training
    if isinstance(how, Descent | Training) and how.optimizer_code is not None:
        code = of_optimizer(how.optimizer, how.optimizer_code)
        check_ours(code, folder, f"the code of the optimiser {how.optimizer!r}")


@contextmanager
def _changes_reported() -> Iterator[None]:
    try:
        yield
    except TaskChangedError as error:
        raise ReproductionError(f"{error}.") from None


def _train_again(spec: TrainedSpec, sources: Sources, stored: Json) -> tuple[bytes, Json]:
    from trainables.execute import execute  # loads the kernels

    (result,) = execute([spec.model_copy(update={"keep_weights": True})], sources)
    if result.weights is None:
        raise ReproductionError(f"Trained again, the run {result.status}: {result.error}")
    score = "relative_error" if isinstance(spec, PathSpec) else "test_score"
    again = getattr(result, score)
    if not math.isclose(again, stored[score], rel_tol=_TOLERANCE, abs_tol=_TOLERANCE):
        raise ReproductionError(
            f"Trained again, the run has a {score} of {again:.6g}, but {stored[score]:.6g} is "
            "stored. Another processor, other package versions, a newer release or a task's "
            "changed files can do that. With `keep_weights: true`, a study keeps every λ's network."
        )
    return result.weights, vars(result)


def rebuild(spec: TrainedSpec, result: Json, weights: bytes) -> nn.Module:
    """Build the module that takes a run's weights, unless those alone say what it is."""
    if "inputs" not in result:  # format 1 has only plain networks
        return from_bytes(weights)
    shape = Shape(result["inputs"], result["outputs"], spec.hidden_layers)
    state = safetensors.torch.load(weights)
    if not isinstance(spec, PathSpec):
        return spec.model.rebuild(shape, result["width"], spec.seed, state)
    if spec.model.custom and isinstance(spec.method, Descent):
        return spec.model.custom.rebuild(shape, spec.method.widths[0], spec.seed, state)
    return from_bytes(weights)


def network(results: Results, key: str, *, trust: bool = False) -> nn.Module:
    """The trained network of one run.

    By default a study keeps the weights of its scored runs and chosen λs, and those are loaded. Any
    other run is trained again in this process, and its score checked against the stored one.

    Args:
        results: What `run` or `load` returned.
        key: A value of the column `key` in `results.runs`, `results.tuning` or `results.path`.
        trust: Run code that the folder holds, even if this process did not put it there: a custom
            model's, or a custom task's or optimiser's if the run must be trained again.

    Returns:
        A float32 module on the CPU, from (rows, inputs) to (rows, outputs): one output for a
        regression, or a logit for each class. It maps the `x` of `data` to its `y`, so a table's
        inputs are encoded, and the target of a table or a custom task is standardised.

    Raises:
        InputError: No run has this key, or the run diverged, failed or trained no network.
        FolderError: A file that it needs is missing or damaged, or holds code that needs `trust`.
        ReproductionError: Training again did not give the stored score, or the task has changed.

    Example:
        >>> import torch
        >>> results = depthsep.load("results/default")
        >>> network = depthsep.network(results, results.runs["key"][0])
        >>> logits = network(torch.ones(1, 20))
    """
    folder, record = _record(results, key)
    spec, result = read_spec(record["spec"], FitSpec), record["result"]
    if not isinstance(spec, TrainedSpec):
        raise InputError(f"The run {key} computed bounds or a baseline, and trained no network.")
    if result["status"] != "ok":
        raise InputError(f"The run {key} {result['status']}, so it has no network.")
    model = spec.model.custom if isinstance(spec, PathSpec) else spec.model
    if isinstance(model, CustomModel) and not trust:
        check_ours(of_model(model), folder, f"the code of the model {model.function!r}")
    weights = read_weights(folder, record)
    if weights is None:
        if not trust:
            _check_optimizer(folder, spec)
        with _changes_reported():
            weights, result = _train_again(spec, _sources(folder, spec, trust), result)
    return rebuild(spec, result, weights).eval()


def data(results: Results, key: str, *, trust: bool = False) -> Dataset:
    """The rows of one run, exactly as it saw them.

    Args:
        results: What `run` or `load` returned.
        key: A value of the column `key` in `results.runs`, `results.tuning`, `results.path`,
            `results.certificates` or `results.baselines`.
        trust: Run the folder's copy of a custom task, even if this process did not put it there.

    Returns:
        An object with `train`, `val` and `test`, each with the NumPy arrays `x` and `y`. A table's
        rows are encoded and scaled, classes are numbered from 0, and any label noise is added. A
        run of `fit` also learned from rows that its teachers made up, which are not among these.
        For a custom task with a numeric target it also has `target_mean` and `target_scale`: the
        task's own target is `y * target_scale + target_mean`.

    Raises:
        InputError: No run has this key, or the run had no rows.
        FolderError: A file that it needs is missing or damaged, or holds code that needs `trust`.
        ReproductionError: A custom task no longer gives the rows that it gave.

    Example:
        >>> results = depthsep.load("results/default")
        >>> rows = depthsep.data(results, results.path["key"][0])
        >>> inputs = rows.train.x.shape[1]
    """
    from trainables.runs.grid import grid_data  # these load the engines
    from trainables.runs.path import path_data

    folder, record = _record(results, key)
    spec = read_spec(record["spec"], FitSpec)
    if not isinstance(spec, TrainedSpec | CertificateSpec | BoostingSpec):
        raise InputError(f"The run {key} computed bounds, and had no rows.")
    with _changes_reported():
        sources = _sources(folder, spec, trust)
        if isinstance(spec, PathSpec | CertificateSpec):
            return path_data(spec, sources)[0]
        if isinstance(spec, GridSpec):
            return grid_data(spec, sources)
    (table,) = sources.values()
    assert isinstance(table, Dataset)
    return table


def layer_summary(network: nn.Module, x: ArrayLike | torch.Tensor) -> pd.DataFrame:
    """The norm, stable rank and live units of each linear layer of any module.

    A unit's effect is the range of its values over `x`, times the norm of the weights that leave
    it. It is live if that is at least 1e-6, and a thousandth of the largest in its layer. Where no
    layer of that size follows, as for the outputs, the range alone counts.

    Args:
        network: A module, such as one from `network`. It is not changed.
        x: Rows of inputs, such as `data(results, key).train.x`.

    Returns:
        A row for each `nn.Linear` in the order of use, with its number `layer` from 1, its `inputs`
        and `units`, the Frobenius `norm` of its weights without the biases, their `stable_rank`
        (that norm squared, over the largest singular value squared), and its `live_units`.

    Raises:
        InputError: The module has no weights, or `x` does not fit it.

    Example:
        >>> results = depthsep.load("results/default")
        >>> key = results.runs["key"][0]
        >>> x = depthsep.data(results, key).train.x
        >>> layers = depthsep.layer_summary(depthsep.network(results, key), x)
    """
    weights = next(network.parameters(), None) if isinstance(network, nn.Module) else None
    if weights is None:
        raise InputError("network: it must be an nn.Module that has weights.")
    try:
        rows = (x if isinstance(x, torch.Tensor) else torch.tensor(np.asarray(x))).to(weights)
        if rows.ndim < 2 or not len(rows) or not rows.isfinite().all():
            raise ValueError("it must have one row or more, of finite numbers")
        layers = summarise_layers(network, rows)
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"x does not fit the network: {error}") from None
    return pd.DataFrame(layers, columns=list(LAYER))
