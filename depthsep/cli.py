"""The `depthsep` command. Heavy imports wait inside the commands, so that --help is instant."""

import io
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from analysis.errors import InputError, StudyError
from depthsep.commands import tables
from depthsep.commands.shared import Address, Device, Wait, Workers, cluster, publish

app = typer.Typer(
    help="Find out, by experiment, when depth helps a ReLU network. The default command is run.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Options of run: --preset NAME, --out DIR, --workers N, --address ADDR, --device DEV, "
    "--dry-run. See `depthsep COMMAND --help`.",
)


@app.command()
def run(
    config: Annotated[Path | None, Argument(help="A YAML file that describes the study.")] = None,
    preset: Annotated[
        str | None, Option(help="smoke, default, published, robustness, separation or cluster.")
    ] = None,
    out: Annotated[Path | None, Option(help="Results folder. [default: results/NAME]")] = None,
    workers: Workers = None,
    address: Address = None,
    device: Device = "cpu",
    wait: Wait = 15,
    dry_run: Annotated[bool, Option("--dry-run", help="List the runs and stop.")] = False,
) -> None:
    """Run a study, or resume it, and write its report."""
    from study.config.files import load_config, preset_path

    if config and preset:
        raise InputError("Give a config file or --preset, not both.")
    path = config or preset_path(preset or "default")
    settings, folder = load_config(path), out or Path("results") / path.stem

    from study.execution import runner
    from study.execution.store import Store
    from study.planning.plan import make_plan

    store, where = Store(folder), runner.Where(workers, cluster(address), wait)
    plan = make_plan(settings, path.parent, device)
    if dry_run:
        runner.dry_run(plan, store, where)
        return
    count = runner.local_workers(plan, where)
    with store.locked():
        publish(folder, runner.run_study(plan, store, where, count))


@app.command()
def report(folder: Annotated[Path, Argument(metavar="DIR", help="A results folder.")]) -> None:
    """Rebuild the tables, figures and report from stored results."""
    publish(folder)


app.command()(tables.fit)
app.command()(tables.predict)


def _arguments() -> list[str]:
    given = sys.argv[1:]
    named = given and given[0] in ("run", "report", "fit", "predict", "-h", "--help")
    return given if named else ["run", *given]


def _stop(status: int, message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(status)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Keeps matplotlib's font cache out of the user's home.
    fonts = Path(tempfile.gettempdir()) / f"depthsep-fonts-{Path(os.environ.get('HOME', '')).name}"
    os.environ.setdefault("MPLCONFIGDIR", str(fonts))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ε
    resume = "Finished runs are saved: run the same command again to resume."
    try:
        app(_arguments(), prog_name="depthsep")
    except SystemExit as stop:
        if stop.code == 130:  # how typer passes on a KeyboardInterrupt
            _stop(130, f"Interrupted. {resume}")
        raise
    except StudyError as error:
        _stop(1, f"error: {error} {resume}")
    except OSError as error:
        _stop(1, f"error: {error}. {resume}")
    except InputError as error:
        _stop(2, f"error: {error}")
