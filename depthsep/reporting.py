"""Writing a folder's report. This needs neither torch nor Ray."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.report.ownership import check_writable
from analysis.store.config_file import CONFIG, write_config
from analysis.store.files import read_manifest
from analysis.store.writing import Store

if TYPE_CHECKING:
    from analysis.report.writing import Contents
    from analysis.store.loading import Results

log = logging.getLogger("depthsep")

WriteReport = Callable[[Path, "Results | None", int], None]


def write_and_log_report(
    folder: Path,
    results: "Results | None" = None,
    cores: int = 1,
    contents: "Contents | None" = None,
) -> None:
    """Write the report, and log its answer."""
    from analysis.report.writing import write_report  # matplotlib is slow to import

    answer = write_report(folder, results, cores, contents)
    log.info("%s", "\n" + "\n\n".join([*answer, f"Report: {folder / 'report.html'}"]))


def report(folders: Sequence[Path], out: Path, cores: int, write: WriteReport) -> None:
    """Report on stored studies, in `out`. The other folders are only read, and may be in use."""
    from analysis.report.writing import load_for_report

    for folder in folders:
        read_manifest(folder)  # so that no lock is taken in a folder that is not ours
    check_writable(out, [], writes_model=False)
    in_place = {folder.resolve() for folder in folders} == {out.resolve()}
    with Store(out).locked():
        write(out, None if in_place else load_for_report(folders, out), cores)
        if in_place and not (out / CONFIG).exists():  # older releases wrote none
            write_config(out, read_manifest(out))
