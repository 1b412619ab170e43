"""Rough time and memory of a run, from its size."""

from itertools import pairwise

from trainables.specs import Convex, GridSpec, PathSpec
from trainables.tasks.sampling import FRESH_ROWS

_FLOPS = {"tuned": 5e10, "autograd": 1.5e10, "stacked": 1.5e10}
_SECONDS_A_STEP = {"tuned": 1e-4, "autograd": 7e-4, "stacked": 7e-4}
_WORKER_BYTES = 5e8


def grid_seconds(spec: GridSpec) -> float:
    training, engine = spec.training, spec.compute.engine
    # Deeper networks peak early, and then wait out their patience.
    waited = training.patience * (5 if spec.hidden_layers == 1 else 2)
    epochs = min(training.max_epochs, waited)
    steps = epochs * training.train_rows / (training.batch_size or training.train_rows)
    flops = 5 * spec.budget * training.train_rows * epochs
    return 0.01 + flops / _FLOPS[engine] + steps * _SECONDS_A_STEP[engine]


def grid_memory(spec: GridSpec, inputs: int, width: int) -> float:
    training = spec.training
    tile = 256 if spec.compute.engine == "tuned" else training.batch_size or training.train_rows
    data = 12 * (training.train_rows + training.test_rows) * (inputs + 2)
    return _WORKER_BYTES + data + 48 * spec.budget + 8 * tile * width * spec.hidden_layers


def _parameters(inputs: int, widths: tuple[int, ...]) -> int:
    return sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise((inputs, *widths, 1)))


def path_seconds(spec: PathSpec, inputs: int) -> float:
    method, engine = spec.method, spec.compute.engine
    if isinstance(method, Convex):
        return min(method.max_seconds, 1 + 2e-5 * spec.samples**2)
    rows = 6 * min(method.batch_size, spec.samples) * method.steps + 4 * FRESH_ROWS
    flops = rows * _parameters(inputs, method.widths)
    spectral = 1.5e-6 * spec.samples * inputs**2 if spec.start == "spectral" else 0
    return 0.05 + spectral + flops / _FLOPS[engine] + method.steps * _SECONDS_A_STEP[engine]


def path_memory(spec: PathSpec, inputs: int) -> float:
    method, m = spec.method, spec.samples
    common = _WORKER_BYTES + 16 * (2 * FRESH_ROWS + 2 * m) * inputs
    if isinstance(method, Convex):
        units = min(m, method.max_width or m) + 1024
        return common + 16 * m * units + 32 * units**2
    spectral = 16 * m * inputs**2 + 8 * inputs**4 if spec.start == "spectral" else 0
    return common + spectral + 64 * _parameters(inputs, method.widths) + 2048 * sum(method.widths)
