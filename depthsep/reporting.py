"""Writing a folder's report. This needs neither torch nor Ray."""

import logging
from pathlib import Path

from analysis.report.writing import write_report
from analysis.store.loading import Results

log = logging.getLogger("depthsep")


def publish(folder: Path, results: Results | None = None) -> None:
    """Write the report, and log its answer."""
    answer = write_report(folder, results)
    log.info("%s", "\n".join(["", *answer, "", f"Report: {folder / 'report.html'}"]))
