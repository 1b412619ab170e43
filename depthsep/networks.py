"""The trained network of a stored run."""

import math
from pathlib import Path

import pandas as pd
import safetensors.torch
from safetensors import SafetensorError
from torch import nn

from analysis.errors import FolderError, InputError, ReproductionError
from analysis.store.files import Json, read_record, read_weights, source_path
from analysis.store.loading import Results
from trainables.data.tasks.sources import Sources, unpack
from trainables.models.base import Shape
from trainables.models.networks import from_bytes, seeded
from trainables.specs import PathSpec, TrainedSpec, read_spec

_TOLERANCE = 1e-4


def _folder_of(results: Results, key: str) -> Path:
    rows = pd.concat([frame[["key", "folder"]] for frame in results.run_tables])
    folders = rows["folder"][rows["key"] == key] if isinstance(key, str) else []
    if len(folders) == 0:
        raise InputError(
            f"There is no run with the key {str(key)[:40]!r}. Take one from the column `key` of "
            "results.runs, results.tuning or results.path."
        )
    return Path(next(iter(folders)))


def _sources(folder: Path, spec: TrainedSpec) -> Sources:
    if spec.task.digest is None:
        return {}
    path = source_path(folder, spec.task.digest)
    try:
        return {spec.task.digest: unpack(path.read_bytes())}
    except (OSError, SafetensorError, KeyError, TypeError):
        raise FolderError(
            f"{path}, the copy of this run's task, is missing or damaged. Run the study's config "
            "again: that writes it, and trains nothing that is stored."
        ) from None


def _train_again(folder: Path, spec: TrainedSpec, stored: Json) -> tuple[bytes, Json]:
    from trainables.execute import execute  # loads the kernels

    (result,) = execute([spec.model_copy(update={"keep_weights": True})], _sources(folder, spec))
    if result.weights is None:
        raise ReproductionError(f"Trained again, the run {result.status}: {result.error}")
    score = "relative_error" if isinstance(spec, PathSpec) else "test_score"
    again = getattr(result, score)
    if not math.isclose(again, stored[score], rel_tol=_TOLERANCE, abs_tol=_TOLERANCE):
        raise ReproductionError(
            f"Trained again, the run has a {score} of {again:.6g}, but {stored[score]:.6g} is "
            "stored. Another processor, other package versions or a task's changed files can do "
            "that. Run the study with keep_weights to have its very networks."
        )
    return result.weights, vars(result)


def _rebuild(spec: TrainedSpec, result: Json, weights: bytes) -> nn.Module:
    if isinstance(spec, PathSpec) or "inputs" not in result:  # format 1 has only plain networks
        return from_bytes(weights)
    shape = Shape(result["inputs"], result["outputs"], spec.hidden_layers)
    with seeded(spec.seed):
        module = spec.model.build(shape, result["width"])
    module.load_state_dict(safetensors.torch.load(weights))
    return module


def network(results: Results, key: str) -> nn.Module:
    """The trained network of one run.

    If the study kept weights, they are loaded. Otherwise the run is trained again in this process,
    and its score checked against the stored one. For a custom task that runs the copy of its code
    in the folder, so do this only with folders that you trust.

    Args:
        results: What `run` or `load` returned.
        key: A value of the column `key` in `results.runs`, `results.tuning` or `results.path`.

    Returns:
        A float32 module on the CPU, from (rows, inputs) to (rows, outputs): one output for a
        regression, or a logit for each class. For a table it takes the encoded rows.

    Raises:
        InputError: No run has this key, or the run diverged, failed or trained no network.
        FolderError: A file that it needs is missing or damaged.
        ReproductionError: Training again did not give the stored score.

    Example:
        >>> import torch
        >>> results = depthsep.load("results/default")
        >>> network = depthsep.network(results, results.runs["key"][0])
        >>> logits = network(torch.ones(1, 20))
    """
    folder = _folder_of(results, key)
    record = read_record(folder, key)
    if record is None:
        raise FolderError(f"{folder} no longer holds the run {key}. Load the results again.")
    spec, result = read_spec(record["spec"]), record["result"]
    if not isinstance(spec, TrainedSpec):
        raise InputError(f"The run {key} computed bounds or a baseline, and trained no network.")
    if result["status"] != "ok":
        raise InputError(f"The run {key} {result['status']}, so it has no network.")
    weights = read_weights(folder, record)
    if weights is None:
        weights, result = _train_again(folder, spec, result)
    return _rebuild(spec, result, weights).eval()
