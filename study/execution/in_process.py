"""The executor that trains a study's runs in this process, without Ray."""

from collections.abc import Callable, Sequence

from study.execution.run_queue import RunQueue
from trainables.data.tasks.sources import Sources

ReportProgress = Callable[[Sequence[str]], None]
"""An executor calls this often, with the names of the runs that are overdue."""


class InProcessExecutor:
    workers = 1

    def run_all(self, queue: RunQueue, sources: Sources, report_progress: ReportProgress) -> None:
        from trainables.execute import execute  # loads the kernels

        while jobs := queue.take(self.workers):
            for job, result in zip(jobs, execute([job.spec for job in jobs], sources), strict=True):
                queue.complete(job, result)
            report_progress([])
