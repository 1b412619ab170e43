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

from study.errors import InputError, StudyError

app = typer.Typer(
    help="Find out, by experiment, when depth helps a ReLU network. The default command is run.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Options of run: --preset NAME, --out DIR, --workers N, --address ADDR, --device DEV, "
    "--dry-run. See `depthsep COMMAND --help`.",
)

Workers = Annotated[int | None, Option(min=1, help="Runs at a time. [default: every core]")]
Address = Annotated[
    str | None, Option(envvar="RAY_ADDRESS", help="Join the Ray cluster at HOST:PORT, or auto.")
]
Device = Annotated[str, Option(help="cpu or cuda.")]
Wait = Annotated[float, Option(min=0, help="Seconds to wait for a cluster node that fits a trial.")]
Separator = Annotated[str | None, Option("--sep", help="A character, tab or space.")]
Encoding = Annotated[str | None, Option(help="The file's encoding, such as cp1251.")]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether a row names the columns.")
]
Decimal = Annotated[str | None, Option(help="The decimal mark: . or ,")]
Missing = Annotated[list[str] | None, Option(help="One more marker of a gap; repeatable.")]
Sheet = Annotated[str | None, Option(help="The sheet of an xlsx file.")]


def _cluster(address: str | None) -> str | None:
    return None if address in ("", "local") else address


def _publish(folder: Path, failed: int = 0) -> None:
    from analysis.report import write_report

    print("", *write_report(folder), "", f"Report: {folder / 'report.html'}", sep="\n")
    if failed:
        raise StudyError(f"{failed:,} runs failed.")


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
    from study.config_file import load_config, preset_path

    if config and preset:
        raise InputError("Give a config file or --preset, not both.")
    path = config or preset_path(preset or "default")
    settings, folder = load_config(path), out or Path("results") / path.stem

    from study import runner
    from study.plan import make_plan
    from study.store import Store

    store, where = Store(folder), runner.Where(workers, _cluster(address), wait)
    plan = make_plan(settings, path.parent, device)
    if dry_run:
        runner.dry_run(plan, store, where)
        return
    count = runner.local_workers(plan, where)
    with store.locked():
        _publish(folder, runner.run_study(plan, store, where, count))


@app.command()
def report(folder: Annotated[Path, Argument(metavar="DIR", help="A results folder.")]) -> None:
    """Rebuild the tables, figures and report from stored results."""
    _publish(folder)


@app.command()
def fit(
    data: Annotated[Path, Argument(help="A CSV, TSV, space-separated, Parquet or xlsx table.")],
    target: Annotated[str, Option(help="The column to predict; 1, 2, ... without a header.")],
    max_params: Annotated[
        str, Option(metavar="N", help="The most parameters, such as 5K.")
    ] = "20K",
    out: Annotated[Path | None, Option(help="Results folder. [default: results/NAME]")] = None,
    quick: Annotated[bool, Option("--quick", help="A small search, for a first look.")] = False,
    kind: Annotated[str | None, Option(help="regression or classification.")] = None,
    drop: Annotated[list[str] | None, Option(help="A column to leave out; repeatable.")] = None,
    keep: Annotated[
        list[str] | None, Option(help="A column to use though it looks like an identifier.")
    ] = None,
    categorical: Annotated[
        list[str] | None, Option(help="A column to read as categories; repeatable.")
    ] = None,
    sep: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
    decimal: Decimal = None,
    missing: Missing = None,
    sheet: Sheet = None,
    workers: Workers = None,
    address: Address = None,
    device: Device = "cpu",
    wait: Wait = 15,
) -> None:
    """Choose a network for your own table, and save it."""
    from study.runner import Where
    from study.tables.fit import fit_table
    from study.tables.options import TableOptions

    options = TableOptions.from_flags(
        target=target,
        kind=kind,
        drop=drop,
        keep=keep,
        categorical=categorical,
        sep=sep,
        encoding=encoding,
        header=header,
        decimal=decimal,
        missing=missing,
        sheet=sheet,
    )
    folder, where = out or Path("results") / data.stem, Where(workers, _cluster(address), wait)
    _publish(folder, fit_table(data, options, max_params, quick, folder, where, device))


@app.command()
def predict(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder that fit wrote.")],
    data: Annotated[Path, Argument(help="Rows with the columns that fit saw, in any order.")],
    out: Annotated[Path, Option(help="The CSV file to write.")],
    sep: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
    decimal: Decimal = None,
    missing: Missing = None,
    sheet: Sheet = None,
) -> None:
    """Predict with a saved network, one row out for each row in."""
    from study.tables.options import ReadOptions
    from study.tables.predict import predict_file

    options = ReadOptions.from_flags(
        sep=sep, encoding=encoding, header=header, decimal=decimal, missing=missing, sheet=sheet
    )
    predict_file(folder, data, options, out)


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
    except ValueError as error:
        from analysis.folder import FolderError

        if not isinstance(error, InputError | FolderError):
            raise
        _stop(2, f"error: {error}")
