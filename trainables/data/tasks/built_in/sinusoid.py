"""A smooth counterpart of the sawtooth."""

import math
from typing import Annotated

from pydantic import Field, PositiveFloat
from torch import Tensor

from trainables.data.tasks.inner_product import MOST_CYCLES, InnerProductTask


class Sinusoid(InnerProductTask):
    name = "sinusoid"

    cycles: Annotated[PositiveFloat, Field(le=MOST_CYCLES)] = 1

    def g(self, t: Tensor) -> Tensor:
        return (self.frequency() * t).sin()

    def frequency(self) -> float:
        return math.pi * self.cycles * math.sqrt(self.d)
