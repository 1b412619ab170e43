"""A progress bar on a terminal, and plain lines anywhere else."""

import math
import time
from typing import Self

from rich import progress as bars
from rich.console import Console

from study.execution.options import Progress
from trainables.words import counted, duration

_SECONDS_A_LINE = 10
_EXTRA_WORK = "Some searches need more work than estimated, such as longer training. It adds time."


def _status(progress: Progress, first_total: int) -> str:
    """The total is a limit for as long as searches may end early. Any change to it is shown."""
    total = counted(progress.total_runs, "run")
    if progress.asked_runs < progress.total_runs:
        total = f"up to {total}"
    if change := progress.total_runs - first_total:
        total += f" ({abs(change):,} {'added' if change > 0 else 'not needed'})"
    outlook = f"about {duration(progress.seconds_left)} left"
    if progress.overdue:  # then nobody can say how long it will take
        outlook = f"{counted(len(progress.overdue), 'run')} far overdue"
    if progress.done_runs == progress.total_runs:
        outlook = "done"
    return f"{progress.done_runs:,} of {total}, {outlook}"


class ProgressDisplay:
    def __init__(self) -> None:
        self._console = Console()
        columns = bars.BarColumn(), bars.TextColumn("{task.description}")
        self._bar = bars.Progress(*columns, console=self._console, transient=True)
        self._task = self._bar.add_task("", total=1)
        self._last_line = -math.inf
        self._last: Progress | None = None
        self._first_total = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def show(self, progress: Progress) -> None:
        last, self._last = self._last or progress, progress
        self._first_total = self._first_total or progress.total_runs
        status = _status(progress, self._first_total)
        if progress.extra_runs and not last.extra_runs:
            print(_EXTRA_WORK, flush=True)
        if progress.done_runs == progress.total_runs:
            self.__exit__()
            if progress.total_runs != self._first_total and last.done_runs < last.total_runs:
                print(status, flush=True)
        elif self._console.is_terminal:
            self._bar.update(self._task, description=status, completed=progress.fraction)
            self._bar.start()
        elif time.monotonic() - self._last_line >= _SECONDS_A_LINE:
            self._last_line = time.monotonic()
            print(status, flush=True)
