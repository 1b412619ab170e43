"""What several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from analysis.errors import StudyError

Workers = Annotated[int | None, Option(min=1, help="Runs at a time. [default: every core]")]
Address = Annotated[
    str | None, Option(envvar="RAY_ADDRESS", help="Join the Ray cluster at HOST:PORT, or auto.")
]
Device = Annotated[str, Option(help="cpu or cuda.")]
Wait = Annotated[float, Option(min=0, help="Seconds to wait for a cluster node that fits a trial.")]


def cluster(address: str | None) -> str | None:
    return None if address in ("", "local") else address


def publish(folder: Path, failed: int = 0) -> None:
    from analysis.report.writing import write_report

    print("", *write_report(folder), "", f"Report: {folder / 'report.html'}", sep="\n")
    if failed:
        raise StudyError(f"{failed:,} runs failed.")
