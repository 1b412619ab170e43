"""How and where a plan is carried out. None of this changes a result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, get_args

from trainables.errors import InputError

Executor = Literal["auto", "tune", "process"]


@dataclass(frozen=True)
class Progress:
    """How far a study has come. `depthsep.run` shows one to `on_progress` several times a second.

    Example:
        >>> def show(progress):
        ...     print(progress.done_runs, "of up to", progress.total_runs, end="\\r")
    """

    done_runs: int
    total_runs: int
    """The most that the study may take. It falls when a search needs fewer than it might have."""
    fraction: float
    """The share that is done of the work that was left at the start. It never falls."""
    seconds_left: float
    overdue: tuple[str, ...]
    """The names of the runs that have taken far longer than expected, and are still going."""
    asked_runs: int = 0
    """The runs that are done or sure to come. Once this is `total_runs`, that is exact."""
    extra_runs: int = 0
    """The runs so far that the first estimate of the time left out, such as longer training."""


@dataclass(frozen=True)
class Options:
    """`depthsep.run` explains each."""

    workers: int | None = None
    address: str | None = None
    wait: float = 15
    executor: Executor = "auto"
    callbacks: Sequence[Any] = ()
    tensorboard: bool = False
    time_limit: float | None = None
    on_progress: Callable[[Progress], None] | None = None

    def __post_init__(self) -> None:
        if self.workers is not None:
            if not isinstance(self.workers, Integral) or self.workers < 1:
                raise InputError(f"workers: {self.workers!r} must be a whole number, 1 or more.")
            object.__setattr__(self, "workers", int(self.workers))  # Ray refuses NumPy's integers
        if self.executor not in get_args(Executor):
            raise InputError(f"executor: {self.executor!r} must be auto, tune or process.")
        if self.executor == "process" and self.needs_tune:
            raise InputError(
                "executor: an address, callbacks, TensorBoard and a time limit all need Ray Tune. "
                "Leave them out, or use the executor auto."
            )

    @property
    def logs_each_run(self) -> bool:
        return bool(self.callbacks) or self.tensorboard

    @property
    def needs_tune(self) -> bool:
        return self.logs_each_run or self.address is not None or self.time_limit is not None
