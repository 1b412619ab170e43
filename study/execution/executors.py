"""What the runner asks of an executor, and the one that needs no Ray."""

from collections.abc import Callable, Sequence
from typing import Protocol

from study.execution.agenda import Agenda
from trainables.tasks.sources import Sources

Tick = Callable[[Sequence[str]], None]
"""To be called often, with the names of the runs that are overdue."""


class Executor(Protocol):
    @property
    def workers(self) -> int: ...

    def work_off(self, agenda: Agenda, sources: Sources, tick: Tick) -> None:
        """Run the agenda's jobs until it is finished."""


class InProcess:
    workers = 1

    def work_off(self, agenda: Agenda, sources: Sources, tick: Tick) -> None:
        from trainables.execute import execute  # loads the kernels

        while jobs := agenda.take(self.workers):
            for job, result in zip(jobs, execute([job.spec for job in jobs], sources), strict=True):
                agenda.complete(job, result)
            tick([])
