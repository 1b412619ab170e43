"""A progress bar on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from study.execution.agenda import Agenda

_SECONDS_A_LINE = 10


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@contextmanager
def show_progress(agenda: Agenda, workers: int) -> Iterator[Callable[[], None]]:
    """Yields a function to call often."""
    began = last_line = time.monotonic()
    console = Console()

    def status() -> str:
        # Start from the plan's own guess, and trust the measured pace more as work gets done.
        prior = 10 * workers
        pace = (time.monotonic() - began + prior / workers) / (agenda.seconds_trained + prior)
        left = duration(max(agenda.seconds_left, 0) * pace)
        return f"{agenda.done_runs:,}/{agenda.total_runs:,} runs, about {left} left"

    def print_line() -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _SECONDS_A_LINE and not agenda.finished:
            last_line = time.monotonic()
            print(status(), flush=True)

    if not console.is_terminal:
        print(status(), flush=True)
        yield print_line
        return
    with Progress(
        BarColumn(), TextColumn("{task.description}"), console=console, transient=True
    ) as bar:
        task = bar.add_task(status())

        def redraw() -> None:
            done = agenda.seconds_trained
            bar.update(task, description=status(), completed=done, total=done + agenda.seconds_left)

        yield redraw
