"""What one run returns. Each field that holds one number or text becomes a result column."""

import traceback
from dataclasses import dataclass, field
from typing import Literal

Status = Literal["ok", "diverged", "failed"]
UNFINISHED = ("failed", "stopped")
"""The statuses of a run that gave no result. Only a user's own scheduler stops one."""

Metrics = dict[str, float]

RECORD = "record"
"""Under this name a user's Tune trial reports, as JSON, what `depthsep.load` needs to know."""
WEIGHTS_FILE = "model.safetensors"
"""Its trained network, in its last checkpoint."""


@dataclass(frozen=True, kw_only=True)
class Result:
    status: Status
    started: float | None = field(default=None, compare=False)
    """The Unix time at which it began. The record has it, but no column does."""
    seconds: float = 0.0
    error: str | None = None
    traceback: str | None = None
    weights: bytes | None = field(default=None, repr=False)

    def metrics(self) -> Metrics:
        """The numbers among its fields, for a logger."""
        columns = vars(self) | {"started": None}
        return {name: value for name, value in columns.items() if isinstance(value, int | float)}


def failure(error: BaseException) -> Result:
    return Result(
        status="failed",
        error=f"{type(error).__name__}: {error}",
        traceback="".join(traceback.format_exception(error)),
    )


@dataclass(frozen=True, kw_only=True)
class BudgetResult(Result):
    """What every network under a parameter budget has. A diverged one has no scores."""

    metric: str
    inputs: int
    outputs: int
    width: int
    params: int
    epochs: int
    val_samples: int
    curve: dict[str, list[float]]
    train_score: float | None = None
    val_score: float | None = None
    test_score: float | None = None
    val_loss: float | None = None
    final_train_loss: float | None = None


@dataclass(frozen=True, kw_only=True)
class GridResult(BudgetResult):
    """Scores are those of the best validation epoch."""

    fresh_val_score: float | None = None
    fresh_test_score: float | None = None
    best_epoch: int | None = None
    hit_epoch_cap: bool = False
    epochs_to_threshold: int | None = None
    flops_to_threshold: float | None = None
    seconds_to_threshold: float | None = None


@dataclass(frozen=True, kw_only=True)
class BoostingResult(Result):
    metric: str
    val_score: float
    test_score: float


@dataclass(frozen=True, kw_only=True)
class PathResult(Result):
    """Losses are what training minimises. Errors are relative to those of the best constant."""

    val_samples: int
    inputs: int
    outputs: int
    metric: str
    train_score: float | None = None
    val_score: float | None = None
    test_score: float | None = None
    train_loss: float | None = None
    val_loss: float | None = None
    test_loss: float | None = None
    oracle_loss: float | None = None
    train_error: float | None = None
    val_error: float | None = None
    relative_error: float | None = None
    train_variance: float | None = None
    cost: float | None = None
    objective: float | None = None
    width: int | None = None
    duality_gap: float | None = None
    gap_kind: Literal["estimate", "exact"] | None = None
    stopped_by: str | None = None
    rademacher: float | None = None
    gap_bound: float | None = None
    error_floor: float | None = None
    weight_norm: float | None = None
    stable_rank: float | None = None
    live_units: int | None = None
    layers: list[dict[str, float]] | None = None
    function: dict[str, list[list[float]]] | None = None
    """For one input or two: points of the `learned` function, and some `training` rows,
    unless they are a table's."""


@dataclass(frozen=True, kw_only=True)
class TheoryResult(Result):
    """Every target has the first two. The others are for f_d alone."""

    r2_sharp: float
    samples_sharp: float | None
    norm_squared: float | None = None
    a_2d: float | None = None
    r2_lower: float | None = None
    degree: int | None = None
    r3_upper: float | None = None
    pieces: int | None = None
    samples_lower: float | None = None
    samples_theta: float | None = None
    r3_sharp: float | None = None


@dataclass(frozen=True, kw_only=True)
class CertificateResult(Result):
    interpolant: Literal["kernel", "caps"]
    interpolant_cost: float | None
    """None if no interpolant was found, as when two rows all but coincide."""
    error_floor: float
    memorised_rows: int | None = None
    """The training and validation rows. None in older results, which memorised the first alone."""
    network_cost: float | None = None
    network_residual: float | None = None


@dataclass(frozen=True, kw_only=True)
class LeastErrorResult(Result):
    lower: float
    upper: float
