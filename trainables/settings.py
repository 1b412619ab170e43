"""The settings that tasks, models and solvers share: what to train on, and how."""

from typing import Any, Literal

from trainables.frozen import Frozen

EngineName = Literal["tuned", "autograd", "stacked"]
Optimizer = Literal["adamw", "sgd"]

TRIALS_A_GPU = 4
"""One trial's kernels run while another's wait for Python."""

_FLOPS_A_SECOND = {"tuned": 5e10, "autograd": 1.5e10, "stacked": 1.5e10}
_SECONDS_A_STEP = {"tuned": 1e-4, "autograd": 7e-4, "stacked": 7e-4}


class Compute(Frozen):
    format_1_fields = ("engine", "device")

    engine: EngineName = "tuned"
    device: Literal["cpu", "cuda"] = "cpu"

    def seconds(self, flops: float, steps: float) -> float:
        """Roughly how long one core takes for this much arithmetic in this many steps."""
        return flops / _FLOPS_A_SECOND[self.engine] + steps * _SECONDS_A_STEP[self.engine]


class TaskRef(Frozen):
    """A built-in task, or a user's, whose code or rows travel separately under `digest`."""

    format_1_fields = ("parameters", "digest")

    name: str
    parameters: dict[str, Any] = {}
    digest: str | None = None


class Training(Frozen):
    """The budget protocol's settings. The defaults are the paper's for its regression."""

    format_1_fields = (
        "lr",
        "weight_decay",
        "max_epochs",
        "patience",
        "threshold",
        "batch_size",
        "checkpoint",
        "train_rows",
        "test_rows",
    )

    lr: float = 1e-3
    weight_decay: float = 1e-4
    max_epochs: int = 800
    patience: int = 200
    threshold: float = 0.9
    batch_size: int | None = None
    checkpoint: Literal["score", "loss"] = "score"
    train_rows: int = 2000
    test_rows: int = 500
    optimizer: Optimizer = "adamw"
    momentum: float = 0.9
    """SGD's."""
    warmup: float = 0.0
    """The share of `max_epochs` over which the rate rises from nothing."""


class Lessons(Frozen):
    """What a network of `fit` learns from in one epoch."""

    real_rows: int
    """The training rows, repeated or cut short to this number."""
    synthetic_rows: int
    """Made-up rows, which teachers label."""
    thorough: bool
    """Whether there are more teachers, and more kinds."""

    @property
    def rows(self) -> int:
        return self.real_rows + self.synthetic_rows
