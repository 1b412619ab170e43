"""What a plan knows of a task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analysis.store.files import Json
from trainables.data.tasks.sources import Source
from trainables.settings import TaskRef, Training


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
    target_mean: float | None = None
    target_std: float | None = None
    """These two are measured for a user's function. Other targets have unit scale by design."""
    most_samples: int | None = None
    """The number of training rows that a table has. Other tasks can draw any number."""
    long_label: str | None = None
    """A table's file and options. It is the label where the name alone would be ambiguous."""
    target_scale: float = 1.0
    """What a table's target was divided by."""
    splits: Mapping[int, "Task"] = field(default_factory=dict)
    """A table as each seed splits it. It is empty if all seeds share one split."""
    scored_share: float = 0.0
    """The share of a table's rows on which each of those splits is scored."""
    facts: Json = field(default_factory=dict)
    """What the results' index says of a table's split."""

    def for_seed(self, seed: int) -> "Task":
        return self.splits[seed] if self.splits else self


def task_label(name: str, parameters: Mapping[str, Any]) -> str:
    listed = ", ".join(f"{key}={value}" for key, value in sorted(parameters.items()))
    return f"{name}({listed})" if parameters else name
