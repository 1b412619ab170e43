"""What one run is. Equal keys mean equal results."""

import hashlib
import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from trainables.models.budgets import Rounding

PROTOCOL = 1
"""Part of every key. Raise it when a change to the code changes what a run computes."""

EngineName = Literal["tuned", "autograd", "stacked"]
Start = Literal["random", "spectral", "construction"]
Solver = Literal["descent", "convex"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Compute(Frozen):
    engine: EngineName = "tuned"
    device: Literal["cpu", "cuda"] = "cpu"


class TaskRef(Frozen):
    """A built-in task, or a user's, whose code or rows travel separately under `digest`."""

    name: str
    parameters: dict[str, Any] = {}
    digest: str | None = None


class Training(Frozen):
    """The budget protocol's settings."""

    lr: float = 1e-3
    weight_decay: float = 1e-4
    max_epochs: int = 800
    patience: int = 200
    threshold: float = 0.9
    batch_size: int | None = None
    checkpoint: Literal["score", "loss"] = "score"
    train_rows: int = 2000
    test_rows: int = 500


class Descent(Frozen):
    widths: tuple[int, ...]
    steps: int
    lr: float = 1e-2
    batch_size: int = 256


class Convex(Frozen):
    gap: float = 0.01
    max_rounds: int = 150
    max_seconds: float = 600
    max_width: int | None = None


class _Spec(Frozen):
    @property
    def key(self) -> str:
        text = json.dumps([PROTOCOL, self.model_dump(mode="json")], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:24]


class GridSpec(_Spec):
    """One network under a parameter budget."""

    kind: Literal["grid"] = "grid"
    task: TaskRef
    hidden_layers: int
    budget: int
    rounding: Rounding = "nearest"
    seed: int
    training: Training
    keep_weights: bool = False
    compute: Compute = Compute()


class PathSpec(_Spec):
    """One λ on a regularization path."""

    kind: Literal["path"] = "path"
    task: TaskRef
    d: int
    samples: int
    noise: float = 0.0
    hidden_layers: int
    seed: int
    start: Start = "random"
    lam: float
    method: Descent | Convex
    compute: Compute = Compute()


class TheorySpec(_Spec):
    """The norm paper's bounds in one dimension."""

    kind: Literal["theory"] = "theory"
    d: int
    epsilon: float = 0.25


Spec = GridSpec | PathSpec | TheorySpec


def stack_key(spec: Spec) -> str:
    """Specs with the same stack key train together in one batched product."""
    if isinstance(spec, TheorySpec) or spec.compute.engine != "stacked":
        return spec.key
    if isinstance(spec, GridSpec):
        return spec.model_dump_json(exclude={"seed": True, "training": {"lr", "weight_decay"}})
    if spec.start == "random" and isinstance(spec.method, Descent):
        return spec.model_dump_json(exclude={"seed", "lam"})
    return spec.key
