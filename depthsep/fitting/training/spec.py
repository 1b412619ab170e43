"""The settings of one run of `fit`."""

from typing import Literal

from trainables.settings import Frozen
from trainables.specs import BudgetSpec


class Distillation(Frozen):
    """What a network of `fit` learns from in one epoch."""

    real_rows: int
    """The training rows, repeated or cut short to this number."""
    synthetic_rows: int
    """Made-up rows, which teachers label."""
    thorough: bool
    """Whether there are more kinds of teacher, each trained only while it adds to the blend."""

    @property
    def rows(self) -> int:
        return self.real_rows + self.synthetic_rows


class FitSpec(BudgetSpec):
    """One network of `fit`. It learns from a fold of a table, for a fixed number of epochs."""

    runner = "depthsep.fitting.training.run:run_fit"

    kind: Literal["fit"] = "fit"
    distillation: Distillation
