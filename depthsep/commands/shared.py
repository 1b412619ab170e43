"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Out = Annotated[Path | None, Option(help="Results folder. [default: results/NAME]")]
Workers = Annotated[int | None, Option(min=1, help="Runs at a time. [default: every core]")]
Address = Annotated[
    str | None, Option(envvar="RAY_ADDRESS", help="Join the Ray cluster at HOST:PORT, or auto.")
]
Device = Annotated[str, Option(help="cpu or cuda.")]
Wait = Annotated[float, Option(min=0, help="Seconds to wait for a cluster node that fits a trial.")]
TimeLimit = Annotated[
    str | None, Option(metavar="TIME", help="Fail a run that takes longer, such as 90, 10m or 2h.")
]
