"""The immutable settings of a run, whose JSON form is what its key hashes."""

from collections.abc import Iterable
from functools import cache
from typing import Any, ClassVar, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer

from trainables.errors import InputError
from trainables.sections import suggestion

Json = dict[str, Any]
EngineName = Literal["tuned", "autograd", "stacked"]

TRIALS_A_GPU = 4
"""Trials share a GPU, so that one's kernels run while another waits for Python."""

_FLOPS_A_SECOND = {"tuned": 5e10, "autograd": 1.5e10, "stacked": 1.5e10}
_SECONDS_A_STEP = {"tuned": 1e-4, "autograd": 7e-4, "stacked": 7e-4}


class Frozen(BaseModel):
    """A field is left out of the JSON form while it has its default.

    So a new field changes no stored key, provided that its default does what was done before it
    existed and is never changed afterwards.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    always_hashed: ClassVar[tuple[str, ...]] = ()
    """These fields are hashed even at their defaults, as in results format 1. Never add any."""

    def _tags(self) -> dict[str, str]:
        return {}

    @model_serializer(mode="wrap")
    def _without_defaults(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        values: dict[str, Any] = serialise(self)
        for name, default in _omitted_defaults(type(self)).items():
            if getattr(self, name) == default:
                values.pop(name, None)
        return self._tags() | values


@cache
def _omitted_defaults(kind: type[Frozen]) -> dict[str, Any]:
    optional = {name: each for name, each in kind.model_fields.items() if not each.is_required()}
    return {name: each.default for name, each in optional.items() if name not in kind.always_hashed}


class Named(Frozen):
    """One of a list of alternatives. Its JSON form says which."""

    name: ClassVar[str]

    def _tags(self) -> dict[str, str]:
        return {"name": self.name}


N = TypeVar("N", bound=Named)


def choose(name: object, alternatives: Iterable[type[N]], noun: str) -> type[N]:
    """The alternative of this name. `noun` says what they are, for the error."""
    by_name = {alternative.name: alternative for alternative in alternatives}
    if not isinstance(name, str) or name not in by_name:
        raise ValueError(f"unknown {noun} {name!r}. {suggestion(name, by_name)}")
    return by_name[name]


class Compute(Frozen):
    always_hashed = ("engine", "device")

    engine: EngineName = "tuned"
    device: Literal["cpu", "cuda"] = "cpu"

    @property
    def on_gpu(self) -> bool:
        return self.device != "cpu"

    def seconds(self, flops: float, steps: float) -> float:
        """Roughly how long one core takes for this much arithmetic in this many steps."""
        return flops / _FLOPS_A_SECOND[self.engine] + steps * _SECONDS_A_STEP[self.engine]


def compute_for(engine: EngineName, device: str) -> Compute:
    if device not in ("cpu", "cuda"):
        raise InputError(f"--device: {device!r} is not supported. Use cpu or cuda.")
    return Compute(engine="stacked", device="cuda") if device == "cuda" else Compute(engine=engine)


class TaskRef(Frozen):
    """A built-in task, or a user's, whose code or rows travel separately under `digest`."""

    always_hashed = ("parameters", "digest")

    name: str
    parameters: dict[str, Any] = {}
    digest: str | None = None


class Training(Frozen):
    """The budget protocol's settings. The defaults are the paper's for its regression."""

    always_hashed = (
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
    optimizer: str = "adamw"
    optimizer_code: str | None = None
    """The file's text, if the optimiser is a user's FILE.py:FUNCTION."""
    momentum: float = 0.9
    """Only SGD uses this."""
    warmup: float = 0.0
    """The share of `max_epochs` over which the rate rises from nothing."""
    average: float = 0.0
    """The decay of a running average of the weights, which is what gets scored. 0 is for none."""
    schedule: Literal["cosine", "inverse_root"] = "cosine"
    """How the rate falls: over `max_epochs`, or as 1/√steps, which needs no length in advance."""
    min_gain: float = 0.0
    """If not 0, only a gain of this share of the validation error counts as progress. A run then
    stops once the later half of its epochs, and `patience` at least, has brought none."""
