"""The built-in tasks, and their list."""

import math
from typing import Annotated, Literal, Self

import torch
from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from torch import Generator, Tensor

from trainables.data.tasks.base import BuiltInTask, Sample
from trainables.settings import Training

MOST_CYCLES = 1000
Cycles = Annotated[PositiveInt, Field(le=MOST_CYCLES)] | Literal["paper"]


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


class SparseParity(BuiltInTask):
    name = "sparse_parity"
    dimension = "bits"
    outputs = 2
    in_budget_paper = True
    protocol = Training(
        lr=3e-3,
        weight_decay=1e-2,
        max_epochs=1500,
        patience=250,
        threshold=0.85,
        train_rows=3000,
        test_rows=1000,
    )

    bits: PositiveInt = 20
    relevant: PositiveInt = 3

    @model_validator(mode="after")
    def _enough_bits(self) -> Self:
        if self.relevant > self.bits:
            raise ValueError(f"relevant ({self.relevant}) must be at most bits ({self.bits})")
        return self

    def input_count(self) -> int:
        return self.bits

    def draw(self, rows: int, generator: Generator) -> Sample:
        x = 2 * torch.bernoulli(torch.full((rows, self.bits), 0.5), generator=generator) - 1
        return x, (x[:, : self.relevant].prod(dim=1) > 0).long()


class SmoothRegression(BuiltInTask):
    name = "smooth_regression"
    dimension = "inputs"
    in_budget_paper = True

    inputs: PositiveInt = 8

    def input_count(self) -> int:
        return self.inputs

    def draw(self, rows: int, generator: Generator) -> Sample:
        x = torch.randn(rows, self.inputs, generator=generator)
        pairs = (x.sum(dim=1).square() - x.square().sum(dim=1)) / 2
        return x, x.sin().sum(dim=1) + 0.1 * pairs


class _InDimension(BuiltInTask):
    """A task with 2d inputs."""

    d: PositiveInt = 4

    def input_count(self) -> int:
        return 2 * self.d


class Sawtooth(_InDimension):
    name = "sawtooth"

    cycles: Cycles = 1

    def draw(self, rows: int, generator: Generator) -> Sample:
        x = two_spheres(rows, generator, self.d)
        return x, psi(math.sqrt(self.d) * inner_product(x), cycle_count(self.cycles, self.d))


class Sinusoid(_InDimension):
    name = "sinusoid"

    cycles: Annotated[PositiveFloat, Field(le=MOST_CYCLES)] = 1

    def draw(self, rows: int, generator: Generator) -> Sample:
        x = two_spheres(rows, generator, self.d)
        return x, torch.sin(math.pi * self.cycles * math.sqrt(self.d) * inner_product(x))


class Ball(_InDimension):
    """The indicator of a ball that holds half of a normal cloud."""

    name = "ball"

    def draw(self, rows: int, generator: Generator) -> Sample:
        x = torch.randn(rows, 2 * self.d, generator=generator) / math.sqrt(self.d)
        median = 2 * (1 - 1 / (9 * self.d)) ** 3  # of ‖x‖², by Wilson and Hilferty's approximation
        return x, (x.square().sum(dim=1) <= median).float()


class Teacher(_InDimension):
    """A random depth-2 network whose cost R_2 is at most 4."""

    name = "teacher"

    units: PositiveInt = 4

    def floats_a_row(self) -> int:
        return self.input_count() + self.units

    def draw(self, rows: int, generator: Generator) -> Sample:
        directions = torch.randn(2 * self.d, self.units, generator=generator)
        inner = torch.nn.functional.normalize(directions, dim=0)
        outer = (-1.0) ** torch.arange(self.units) * 4 / self.units
        x = two_spheres(rows, generator, self.d)
        return x, (x @ inner).relu() @ outer


TASKS: list[type[BuiltInTask]] = [SparseParity, SmoothRegression, Sawtooth, Sinusoid, Ball, Teacher]
