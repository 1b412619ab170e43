"""What a plan knows of a task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trainables.data.tasks.sources import Source, Sources
from trainables.settings import Json, TaskRef, Training

if TYPE_CHECKING:
    from trainables.data.tabular.prepare import PreparedTable


@dataclass(frozen=True)
class Task:
    label: str
    ref: TaskRef
    protocol: Training
    inputs: int
    outputs: int
    floats_a_row: int
    """The memory that a row of its data takes."""
    d: int | None = None
    """The task's dimension, in a separation study."""
    in_budget_paper: bool = False
    source: Source | None = None
    files: tuple[Path, ...] = ()
    """The user's files that it was made from."""
    most_samples: int | None = None
    """The number of training rows that a table has. Other tasks can draw any number."""
    long_label: str | None = None
    """A table's file and options. It is the label where the name alone would be ambiguous."""
    target_scale: float = 1.0
    """What a table's target was divided by."""
    splits: Mapping[int, "Task"] = field(default_factory=dict)
    """A table as each seed splits it. It is empty if all seeds share one split."""
    samples: Mapping[tuple[int, int], "Task"] = field(default_factory=dict)
    """A table by seed and number of training rows, where that is fewer than the seed has."""
    table: "PreparedTable | None" = field(default=None, repr=False)
    """The table as it was read, from which smaller versions are made."""
    facts: Json = field(default_factory=dict)
    """What the results' index says of it: a table's split, or a built-in task's own facts."""

    @property
    def sources(self) -> Sources:
        """What the specs of its runs refer to."""
        used = [*(self.splits.values() or [self]), *self.samples.values()]
        return {each.ref.digest: each.source for each in used if each.ref.digest and each.source}

    def for_seed(self, seed: int) -> "Task":
        return self.splits[seed] if self.splits else self

    def for_sample(self, seed: int, samples: int) -> "Task":
        return self.samples.get((seed, samples)) or self.for_seed(seed)


def task_label(name: str, parameters: Mapping[str, Any]) -> str:
    listed = ", ".join(f"{key}={value}" for key, value in sorted(parameters.items()))
    return f"{name}({listed})" if parameters else name
