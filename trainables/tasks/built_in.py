"""The built-in tasks. Each has the form of a custom one: (rows, generator, ...) -> (x, y).

A task that takes `d` can be swept over dimensions in a separation study.
"""

import math
from collections.abc import Callable
from typing import Any, Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Generator, Tensor

from trainables.specs import Training

Sample = tuple[Tensor, Tensor]
TaskFunction = Callable[..., Any]
Cycles = PositiveInt | Literal["paper"]


def sparse_parity(
    rows: int, generator: Generator, bits: PositiveInt = 20, relevant: PositiveInt = 3
) -> Sample:
    if relevant > bits:
        raise ValueError(f"relevant ({relevant}) must be at most bits ({bits})")
    x = 2 * torch.bernoulli(torch.full((rows, bits), 0.5), generator=generator) - 1
    return x, (x[:, :relevant].prod(dim=1) > 0).long()


def smooth_regression(rows: int, generator: Generator, inputs: PositiveInt = 8) -> Sample:
    x = torch.randn(rows, inputs, generator=generator)
    pairs = (x.sum(dim=1).square() - x.square().sum(dim=1)) / 2
    return x, x.sin().sum(dim=1) + 0.1 * pairs


def two_spheres(rows: int, generator: Generator, d: int) -> Tensor:
    x = torch.randn(rows, 2, d, generator=generator)
    return torch.nn.functional.normalize(x, dim=2).reshape(rows, 2 * d)


def inner_product(x: Tensor) -> Tensor:
    first, second = x.chunk(2, dim=1)
    return (first * second).sum(dim=1)


def cycle_count(cycles: Cycles, d: int) -> int:
    return 3 * d if cycles == "paper" else cycles


def psi(t: Tensor, cycles: int) -> Tensor:
    """The sawtooth with this many cycles on [-1, 1], and zero outside."""
    phase = (cycles * (t + 1) + 0.5) % 2
    return torch.where(t.abs() <= 1, 2 * (phase - 1).abs() - 1, 0)


def sawtooth(rows: int, generator: Generator, d: PositiveInt = 4, cycles: Cycles = 1) -> Sample:
    x = two_spheres(rows, generator, d)
    return x, psi(math.sqrt(d) * inner_product(x), cycle_count(cycles, d))


def sinusoid(
    rows: int, generator: Generator, d: PositiveInt = 4, cycles: PositiveFloat = 1
) -> Sample:
    x = two_spheres(rows, generator, d)
    return x, torch.sin(math.pi * cycles * math.sqrt(d) * inner_product(x))


def ball(rows: int, generator: Generator, d: PositiveInt = 4) -> Sample:
    """The indicator of a ball that holds half of a normal cloud in 2d dimensions."""
    x = torch.randn(rows, 2 * d, generator=generator) / math.sqrt(d)
    median = 2 * (1 - 1 / (9 * d)) ** 3  # of ‖x‖², by Wilson and Hilferty's approximation
    return x, (x.square().sum(dim=1) <= median).float()


def teacher(rows: int, generator: Generator, d: PositiveInt = 4, units: PositiveInt = 4) -> Sample:
    """A random depth-2 network whose cost R_2 is at most 4."""
    inner = torch.nn.functional.normalize(torch.randn(2 * d, units, generator=generator), dim=0)
    outer = (-1.0) ** torch.arange(units) * 4 / units
    x = two_spheres(rows, generator, d)
    return x, (x @ inner).relu() @ outer


BUILT_IN: dict[str, TaskFunction] = {
    task.__name__: task
    for task in (sparse_parity, smooth_regression, sawtooth, sinusoid, ball, teacher)
}

PROTOCOLS = {
    "sparse_parity": Training(
        lr=3e-3,
        weight_decay=1e-2,
        max_epochs=1500,
        patience=250,
        threshold=0.85,
        train_rows=3000,
        test_rows=1000,
    )
}
"""Tasks whose protocol differs from `Training()`, which is that of smooth_regression."""
