"""The commands for a study: `run` and `report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from depthsep.commands.shared import Address, Device, Out, TimeLimit, Wait, Workers
from trainables.errors import InputError
from trainables.paths import user_path


def run(
    config: Annotated[
        Path | None,
        Argument(help="A YAML file that describes the study, or a results folder's config.yaml."),
    ] = None,
    preset: Annotated[
        str | None,
        Option(
            help="A built-in config: smoke, default, published, robustness, tables, hard, "
            "tables_norm, fair, theorem, separation or cluster."
        ),
    ] = None,
    out: Out = None,
    workers: Workers = None,
    address: Address = None,
    device: Device = "cpu",
    wait: Wait = 15,
    keep_weights: Annotated[
        bool | None, Option("--keep-weights", help="Store the network of every λ, chosen or not.")
    ] = None,
    time_limit: TimeLimit = None,
    tensorboard: Annotated[
        bool, Option("--tensorboard", help="Log each run as it trains, in OUT/tune.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show each part's runs and rough time, and stop.")
    ] = False,
) -> None:
    """Run a study, or resume it, and write its report."""
    if config and preset:
        raise InputError("Give a config file or --preset, not both.")

    from depthsep import running
    from depthsep.commands.progress import ProgressDisplay
    from study.config.files import parse_time_limit, preset_path, read_document
    from study.execution.options import Options

    path = user_path(config) if config else preset_path(preset or "default")
    if isinstance(document := read_document(path), dict) and "fit" in document:
        from depthsep.fitting.again import fit_again

        if dry_run or keep_weights or tensorboard:
            raise InputError("A fit takes no --dry-run, --keep-weights or --tensorboard.")
        head, seconds = running.cluster_address(address), parse_time_limit(time_limit)
        with ProgressDisplay() as display:
            how = Options(workers, head, wait, time_limit=seconds, on_progress=display.show)
            fit_again(document, path, out, device, how)
        return
    if dry_run:
        options = Options(workers, running.cluster_address(address))
        lines = running.dry_run(
            path, out, device, options, keep_weights=keep_weights, time_limit=time_limit
        )
        print(*lines, sep="\n")
        return
    with ProgressDisplay() as display:
        running.run(
            path,
            out,
            workers=workers,
            address=address,
            device=device,
            wait=wait,
            keep_weights=keep_weights,
            time_limit=time_limit,
            tensorboard=tensorboard,
            executor="tune",  # Ray Tune, however small the study
            on_progress=display.show,
        )


def report(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="A results folder, or several to compare.")
    ],
    out: Annotated[
        Path | None, Option(help="Another folder for the report. Several studies need one.")
    ] = None,
) -> None:
    """Rebuild the tables, figures and report from stored results."""
    if out is None and len(folders) > 1:
        raise InputError("A report on several folders needs one of its own. Add --out DIR.")

    from depthsep import reporting
    from depthsep.fitting.report.writing import writer_for
    from study.execution import machine

    folders = [user_path(folder) for folder in folders]
    out = user_path(out) if out else folders[0]
    reporting.report(folders, out, machine.cores(), writer_for(folders, out))
