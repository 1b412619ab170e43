"""What one run returns. Every field but `curve` and `weights` becomes a result column."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["ok", "diverged", "failed"]


@dataclass(frozen=True, kw_only=True)
class Result:
    status: Status
    seconds: float = 0.0
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class GridResult(Result):
    """Scores are those of the best validation epoch, and None for a diverged run."""

    metric: str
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
    best_epoch: int | None = None
    hit_epoch_cap: bool = False
    epochs_to_threshold: int | None = None
    flops_to_threshold: float | None = None
    seconds_to_threshold: float | None = None
    weights: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class PathResult(Result):
    """Losses are mean squared errors; errors are losses over the variance of their targets."""

    val_samples: int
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


@dataclass(frozen=True, kw_only=True)
class TheoryResult(Result):
    norm_squared: float
    a_2d: float
    r2_lower: float
    degree: int
    r3_upper: float
    pieces: int
    samples_lower: float | None
