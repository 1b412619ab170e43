"""The executor that trains a study's runs in this process, without Ray."""

from collections.abc import Callable, Sequence

from study.execution.run_queue import RunQueue
from trainables.data.tasks.sources import Sources

ReportProgress = Callable[[Sequence[str]], None]
"""An executor calls this often, with the names of the runs that are overdue."""


class InProcessExecutor:
    workers = 1

    def run_all(self, queue: RunQueue, sources: Sources, report_progress: ReportProgress) -> None:
        from trainables.execute import run_stack  # loads the kernels

        while jobs := queue.take():
            results = run_stack([job.spec for job in jobs], sources)
            for job, result in zip(jobs, results, strict=True):
                queue.complete(job, result)
            report_progress([])
