"""The `depthsep` command. Heavy imports wait inside the commands, so that --help is instant."""

import gc
import os
import sys
import tempfile
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from analysis.errors import InputError, StudyError
from depthsep import __version__
from depthsep.commands import studies, tables, terminal

_COMMANDS = (studies.run, studies.report, tables.fit, tables.pick, tables.predict, tables.export)
_FIRST_WORDS = (*(command.__name__ for command in _COMMANDS), "-h", "--help", "--version")
_RESUME = "Finished runs are saved: run the same command again to resume."

app = typer.Typer(
    help="Find out, by experiment, when depth helps a ReLU network. The default command is run.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Options of run: --preset NAME, --out DIR, --workers N, --address ADDR, --device DEV, "
    "--dry-run. See `depthsep COMMAND --help`.",
)

for command in _COMMANDS:
    app.command()(command)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        print("depthsep", __version__)
        raise typer.Exit


def _arguments() -> list[str]:
    given = sys.argv[1:]
    return given if given and given[0] in _FIRST_WORDS else ["run", *given]


def _stop(status: int, message: str) -> NoReturn:
    print(message, file=sys.stderr)
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        os._exit(status)  # Ray is stuck without its head, and a normal exit would wait for it
    sys.exit(status)


def main() -> None:
    terminal.take_over()
    gc.set_threshold(100_000)  # the imports make millions of objects, none of them garbage
    # Keeps matplotlib's font cache out of the user's home.
    fonts = Path(tempfile.gettempdir()) / f"depthsep-fonts-{Path(os.environ.get('HOME', '')).name}"
    os.environ.setdefault("MPLCONFIGDIR", str(fonts))
    try:
        app(_arguments(), prog_name="depthsep")
    except SystemExit as stop:
        if stop.code == 130:  # how typer passes on a KeyboardInterrupt
            _stop(130, f"Interrupted. {_RESUME}")
        raise
    except InputError as error:
        _stop(2, f"error: {error}")
    except StudyError as error:
        _stop(1, f"error: {error} {_RESUME}")
    except OSError as error:
        _stop(1, f"error: {error}.")
    finally:
        gc.freeze()  # or Python would spend a second on them as it exits
