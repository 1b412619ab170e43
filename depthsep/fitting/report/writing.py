"""Writing the report of a folder that holds a fitted model."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from analysis.store.history import stored_config
from analysis.store.loading import Results
from depthsep.reporting import WriteReport, write_and_log_report
from trainables.errors import InputError


def write_fit_report(folder: Path, results: Results | None = None, cores: int = 1) -> None:
    from depthsep.fitting.report.sections import fit_contents  # matplotlib is slow to import

    write_and_log_report(folder, results, cores, partial(fit_contents, folder))


def writer_for(folders: Sequence[Path], out: Path) -> WriteReport:
    """What reports on these folders, in `out`."""
    fits = [folder for folder in folders if "fit" in stored_config(folder)]
    if fits and any(folder.resolve() != out.resolve() for folder in folders):
        raise InputError(f"{fits[0]} holds a fitted model. Report on it alone, without --out.")
    return write_fit_report if fits else write_and_log_report
