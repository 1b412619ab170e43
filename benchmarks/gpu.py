"""A GPU's scores against the CPU's, and a stack of 64 seeds beside the plain loop on that GPU.

With `--tiny` and no GPU, the CPU stands in for it.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks import baseline
from benchmarks.common import size
from trainables.engines.choose import able_to_run
from trainables.execute import execute
from trainables.models.custom import CustomModel
from trainables.models.mlp import Mlp
from trainables.models.penalised import PenalisedModel
from trainables.results import GridResult, PathResult
from trainables.settings import Compute, TaskRef, Training
from trainables.solvers.base import routes_along
from trainables.solvers.descent import Descent
from trainables.specs import GridSpec, PathSpec, TrainedSpec

GOAL = 20
TOLERANCE = 0.01
"""For a case's median gap in test score. Single runs drift further, as rounding errors grow."""

OWN_MODEL = """
from torch import nn

def elu(inputs, outputs, hidden_layers, width):
    return nn.Sequential(nn.Linear(inputs, width), nn.ELU(), nn.Linear(width, outputs))
"""


def grid_runs(
    seeds: int, training: Training, task: str = "smooth_regression", **changes: Any
) -> list[GridSpec]:
    first = GridSpec(
        task=TaskRef(name=task), hidden_layers=2, budget=size(5000, 100), seed=0, training=training
    )
    return [first.model_copy(update=changes | {"seed": seed}) for seed in range(seeds)]


def path_runs(seeds: int, model: PenalisedModel) -> list[PathSpec]:
    return [
        PathSpec(
            task=TaskRef(name="sawtooth", parameters={"cycles": 1}),
            d=2,
            samples=size(1000, 50),
            hidden_layers=2,
            seed=seed,
            lam=route[-1],
            route=route,
            method=Descent(widths=size((64, 32), (4, 4)), steps=size(1000, 3)),
            model=model,
        )
        for seed in range(seeds)
        for route in routes_along([1e-4, 1e-3, 1e-2])
    ]


def cases() -> dict[str, Sequence[TrainedSpec]]:
    seeds, epochs = size(8, 2), size(100, 3)
    training = partial(Training, max_epochs=epochs, patience=epochs)
    modern = Mlp(activation="gelu", residual=True, norm="layer")
    own = CustomModel(function="own.py:elu", code=OWN_MODEL, arguments={})
    return {
        "regression": grid_runs(seeds, training()),
        "classes, minibatches": grid_runs(seeds, training(batch_size=300), "sparse_parity"),
        "GELU, residual, layer norm": grid_runs(seeds, training(), model=modern),
        "muP, SGD": grid_runs(seeds, training(optimizer="sgd"), model=Mlp(init="mup")),
        "Muon": grid_runs(seeds, training(optimizer="muon")),
        "SOAP": grid_runs(seeds, training(optimizer="soap")),
        "a user's module": grid_runs(seeds, training(), model=own),
        "a traced path": path_runs(seeds, PenalisedModel()),
        "a linear layer, free biases": path_runs(
            seeds, PenalisedModel(linear_layers=1, penalise_biases=False)
        ),
    }


def on_cpu(spec: TrainedSpec) -> Compute:
    if isinstance(spec, PathSpec):
        return spec.model.compute(Compute())
    return able_to_run(spec.training.optimizer, spec.model.compute(Compute()))


def on_device(device: str, spec: TrainedSpec) -> Compute:
    engine = "stacked" if isinstance(spec, PathSpec) else spec.model.gpu_engine()
    return Compute.model_validate({"engine": engine, "device": device})


def scores(specs: Sequence[TrainedSpec], compute: Callable[[TrainedSpec], Compute]) -> list[float]:
    found = []
    for result in execute([spec.model_copy(update={"compute": compute(spec)}) for spec in specs]):
        if not isinstance(result, GridResult | PathResult) or result.test_score is None:
            raise SystemExit(f"A run ended as {result.status}.\n{result.traceback or ''}")
        found.append(result.test_score)
    return found


def agrees(name: str, found: Sequence[float], expected: Sequence[float]) -> bool:
    gaps = np.abs(np.subtract(found, expected))
    median = float(np.median(gaps))
    print(f"{name:30} test scores differ by a median of {median:.5f}, at most {max(gaps):.5f}")
    return median <= TOLERANCE


def race(device: str, layers: int) -> bool:
    """Both sides end by reading their scores, so the clock includes all of the GPU's work."""
    epochs = size(800, 3)
    training = Training(max_epochs=epochs, patience=epochs)
    specs = grid_runs(size(64, 2), training, hidden_layers=layers)
    began = time.perf_counter()
    stacked = scores(specs, partial(on_device, device))
    middle = time.perf_counter()
    plain = [baseline.train(spec, device) for spec in specs]
    ours, theirs = middle - began, time.perf_counter() - middle
    print(
        f"{len(specs)} seeds, hidden_layers={layers}: {ours:.1f} s stacked, {theirs:.1f} s in the "
        f"plain loop, {theirs / ours:.1f}× faster (the goal is {GOAL}×)"
    )
    return agrees("  against the plain loop", stacked, plain)


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else size(None, "cpu")
    if device is None:
        raise SystemExit("torch finds no CUDA GPU here. With --tiny, this runs on the CPU instead.")
    print(torch.cuda.get_device_name() if device == "cuda" else "No GPU, so the CPU stands in.")
    agreed = [
        agrees(name, scores(specs, partial(on_device, device)), scores(specs, on_cpu))
        for name, specs in cases().items()
    ]
    baseline.train(grid_runs(1, Training(max_epochs=3))[0], device)  # loads its kernels, untimed
    agreed += [race(device, layers) for layers in size([1, 4], [1])]
    if not all(agreed):
        raise SystemExit(f"Some scores differ by a median of more than {TOLERANCE}.")


if __name__ == "__main__":
    main()
