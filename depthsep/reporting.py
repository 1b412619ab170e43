"""Writing a folder's report. This needs neither torch nor Ray."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analysis.store.loading import Results

log = logging.getLogger("depthsep")


def write_and_log_report(folder: Path, results: "Results | None" = None, cores: int = 1) -> None:
    """Write the report, and log its answer."""
    from analysis.report.writing import write_report  # matplotlib is slow to import

    answer = write_report(folder, results, cores)
    log.info("%s", "\n" + "\n\n".join([*answer, f"Report: {folder / 'report.html'}"]))
