"""The commands as one program. Heavy imports wait inside them, so that --help is instant."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from depthsep import __version__
from depthsep.commands import studies, tables
from trainables.shortages import TO_READ, TO_TRAIN, address_space, require_memory

_COMMANDS = (studies.run, studies.report, tables.fit, tables.pick, tables.predict, tables.export)
_FIRST_WORDS = (*(command.__name__ for command in _COMMANDS), "-h", "--help", "--version")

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
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        print("depthsep", __version__)
        raise typer.Exit
    require_memory(TO_TRAIN if context.invoked_subcommand in ("run", "fit") else TO_READ)
    if address_space():  # these would reserve gigabytes that they do not use
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def run(arguments: list[str]) -> None:
    # Keeps matplotlib's font cache out of the user's home.
    fonts = Path(tempfile.gettempdir()) / f"depthsep-fonts-{Path(os.environ.get('HOME', '')).name}"
    os.environ.setdefault("MPLCONFIGDIR", str(fonts))
    named = arguments and arguments[0] in _FIRST_WORDS
    app(arguments if named else ["run", *arguments], prog_name="depthsep")
