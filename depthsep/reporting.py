"""Writing a folder's report. This needs neither torch nor Ray."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.report.painters import painters

if TYPE_CHECKING:
    from analysis.store.loading import Results

log = logging.getLogger("depthsep")


def publish(folder: Path, results: "Results | None" = None, cores: int = 1) -> None:
    """Write the report, and log its answer."""
    with painters(cores) as helpers:
        from analysis.report.writing import write_report  # imports while they do

        answer = write_report(folder, results, helpers)
    log.info("%s", "\n" + "\n\n".join([*answer, f"Report: {folder / 'report.html'}"]))
