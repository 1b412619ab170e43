"""The spec, or settings, of each kind of run, and the key that hashes it."""

import hashlib
import json
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, SerializeAsAny

from trainables.models.base import Model
from trainables.models.budgets import Rounding
from trainables.models.catalogue import read_model
from trainables.models.mlp import Mlp
from trainables.models.penalised import PAPERS_MODEL, PenalisedModel
from trainables.settings import Compute, Frozen, TaskRef, Training
from trainables.solvers.base import Solver
from trainables.solvers.catalogue import read_solver


def _varying_split(task: TaskRef, compute: Compute) -> dict[str, Any]:
    """What a stack key leaves out, so that a GPU stacks the seeds' own splits of a table."""
    return {"task": {"digest"}} if compute.on_gpu and task.name == "table" else {}


class Spec(Frozen):
    runner: ClassVar[str]
    """MODULE:FUNCTION that runs a stack of these. A name, as only workers should import it."""
    version: ClassVar[int] = 1
    """Part of the key. Raise it when the same settings come to compute something else."""
    always_hashed: ClassVar[tuple[str, ...]] = ("kind",)

    kind: str
    keep_weights: bool = False
    """Return the trained weights too. That changes no result, so it is no part of the key."""

    @property
    def key(self) -> str:
        spec = self.model_copy(update={"keep_weights": False}) if self.keep_weights else self
        text = json.dumps([self.version, spec.model_dump(mode="json")], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:24]

    @property
    def stack_key(self) -> str | None:
        """Specs with equal stack keys train together, as one *stack*. None means alone."""
        return None


class BudgetSpec(Spec):
    """The settings that every network under a parameter budget has."""

    always_hashed = ("kind", "rounding", "keep_weights", "compute")

    task: TaskRef
    hidden_layers: int
    budget: int
    rounding: Rounding = "nearest"
    seed: int
    training: Training
    model: Annotated[SerializeAsAny[Model], BeforeValidator(read_model)] = Mlp()
    compute: Compute = Compute()


class GridSpec(BudgetSpec):
    """One network of the grid. It stops early, at its best epoch on validation."""

    runner = "trainables.runs.grid:run_grid"
    beginner: ClassVar[str] = "trainables.runs.grid:begin_grid"
    """The function that sets one run up, for a caller that trains it step by step."""

    kind: Literal["grid"] = "grid"
    fresh_rows: int = 0
    """The rows in each of an extra validation and an extra test sample, for a built-in task."""

    @property
    def stack_key(self) -> str | None:
        if self.compute.engine != "stacked":
            return None
        varying: dict[str, Any] = {"seed": True, "training": {"lr", "weight_decay"}}
        return self.model_dump_json(exclude=varying | _varying_split(self.task, self.compute))


class PathSpec(Spec):
    """One λ on a regularization path."""

    runner = "trainables.runs.path:run_path"
    beginner: ClassVar[str] = "trainables.runs.path:begin_path"
    always_hashed = ("kind", "noise", "start", "compute")

    kind: Literal["path"] = "path"
    task: TaskRef
    d: int
    samples: int
    noise: float = 0.0
    hidden_layers: int
    seed: int
    start: str = "random"
    lam: float
    method: Annotated[SerializeAsAny[Solver], BeforeValidator(read_solver)]
    compute: Compute = Compute()
    model: PenalisedModel = PAPERS_MODEL
    route: tuple[float, ...] = ()
    """The λs that are trained in turn, ending in `lam`. Each is warm-started from the one before,
    so this spec alone is enough to train its network again."""

    @property
    def is_stacked(self) -> bool:
        """Whether it trains side by side with other seeds and λs.

        On the CPU a traced path does not, as that would change the last bits of stored results.
        """
        can_stack = self.compute.engine == "stacked" and self.method.stacks_from(self.start)
        return can_stack and (self.compute.on_gpu or not self.route)

    @property
    def stack_key(self) -> str | None:
        if self.is_stacked:
            varying = dict.fromkeys(("seed", "lam", "route"), True)
            return self.model_dump_json(exclude=varying | _varying_split(self.task, self.compute))
        if self.route:  # routes with the same first λ share their common steps
            return f"{self.route[0]} {self.model_dump_json(exclude={'lam', 'route'})}"
        return None


PAPERS_TARGET = TaskRef(name="sawtooth", parameters={"cycles": "paper"})


class TheorySpec(Spec):
    """The bounds for one target and one value of d."""

    runner = "trainables.runs.theory:run_theory"
    version = 2
    always_hashed = ("kind", "epsilon")

    kind: Literal["theory"] = "theory"
    d: int
    epsilon: float = 0.25
    task: TaskRef = PAPERS_TARGET


class CertificateSpec(Spec):
    """A floor under depth 2's error, for the rows that every path with these settings sees."""

    runner = "trainables.runs.certificates:run_certificates"
    version = 4

    kind: Literal["certificate"] = "certificate"
    task: TaskRef
    d: int
    samples: int
    noise: float = 0.0
    seed: int
    penalise_biases: bool = True


class LeastErrorSpec(Spec):
    """The least error of any depth-2 network with this cost."""

    runner = "trainables.runs.certificates:run_least_errors"

    kind: Literal["least_error"] = "least_error"
    task: TaskRef
    d: int
    cost: float


class BoostingSpec(Spec):
    """Gradient boosting at scikit-learn's defaults, on one split of a table."""

    runner = "trainables.runs.boosting:run_boosting"

    kind: Literal["boosting"] = "boosting"
    task: TaskRef


TrainedSpec = BudgetSpec | PathSpec

_OF_A_STUDY = (GridSpec, PathSpec, TheorySpec, CertificateSpec, LeastErrorSpec, BoostingSpec)


def read_spec(stored: dict[str, Any], *others: type[Spec]) -> Spec:
    """The spec that a record holds: one of a study's, or of the `others`."""
    kinds: list[type[Spec]] = [*_OF_A_STUDY, *others]
    by_kind = {each.model_fields["kind"].default: each for each in kinds}
    return by_kind[stored["kind"]].model_validate(stored)
