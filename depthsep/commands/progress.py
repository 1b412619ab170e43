"""A progress bar on a terminal, and plain lines anywhere else."""

import math
import time
from typing import Self

from rich import progress as bars
from rich.console import Console

from study.execution.options import Progress
from trainables.words import counted, duration

_SECONDS_A_LINE = 10


def _status(progress: Progress) -> str:
    outlook = f"about {duration(progress.seconds_left)} left"
    if progress.overdue:  # then nobody can say how long it will take
        outlook = f"{counted(len(progress.overdue), 'run')} far overdue"
    return f"{progress.done_runs:,}/{progress.total_runs:,} runs, {outlook}"


class ProgressDisplay:
    def __init__(self) -> None:
        self._console = Console()
        columns = bars.BarColumn(), bars.TextColumn("{task.description}")
        self._bar = bars.Progress(*columns, console=self._console, transient=True)
        self._task = self._bar.add_task("", total=1)
        self._last_line = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def show(self, progress: Progress) -> None:
        if progress.done_runs == progress.total_runs:
            self.__exit__()
        elif self._console.is_terminal:
            self._bar.update(self._task, description=_status(progress), completed=progress.fraction)
            self._bar.start()
        elif time.monotonic() - self._last_line >= _SECONDS_A_LINE:
            self._last_line = time.monotonic()
            print(_status(progress), flush=True)
