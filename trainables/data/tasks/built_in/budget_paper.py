"""The budget paper's two tasks."""

from typing import Self

import torch
from pydantic import PositiveInt, model_validator
from torch import Generator

from trainables.data.tasks.base import BuiltInTask, Sample
from trainables.settings import Training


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
