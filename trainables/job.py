"""A run that is ready to be trained, with its place in the result tables."""

from dataclasses import dataclass
from functools import cached_property

from trainables.settings import Json
from trainables.specs import Spec, TrainedSpec
from trainables.words import NO_VARIANT

_NAMING = ("d", "samples", "hidden_layers", "budget", "start", "seed", "lam", "settings", "trial")


@dataclass(frozen=True)
class Job:
    spec: Spec
    labels: Json
    """The run's place in the result tables."""
    seconds: float
    """A rough guess, for scheduling and for the time left."""

    @cached_property
    def key(self) -> str:
        return self.spec.key

    @property
    def device(self) -> str:
        return self.spec.compute.device if isinstance(self.spec, TrainedSpec) else "cpu"

    @property
    def name(self) -> str:
        place = [
            f"{name}={self.labels[name]}" for name in _NAMING if self.labels.get(name) is not None
        ]
        if self.labels.get("variant", NO_VARIANT) != NO_VARIANT:
            place.insert(0, f"[{self.labels['variant']}]")
        return " ".join([self.labels.get("task") or self.labels["table"], *place])
