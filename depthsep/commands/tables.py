"""The commands for a user's own table: `fit`, `pick`, `predict` and `export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from depthsep.commands.shared import Address, Device, Out, TimeLimit, Wait, Workers

Fitted = Annotated[Path, Argument(metavar="DIR", help="A folder that fit wrote.")]
Separator = Annotated[str | None, Option("--sep", help="A character, tab or space.")]
Encoding = Annotated[str | None, Option(help="The file's encoding, such as cp1251.")]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether a row names the columns.")
]
Decimal = Annotated[str | None, Option(help="The decimal mark: . or ,")]
Dates = Annotated[str | None, Option(help="The order in dates such as 01/02/2024: dmy or mdy.")]
Missing = Annotated[list[str] | None, Option(help="One more marker of a gap; repeatable.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
Force = Annotated[bool, Option("--force", help="Replace --out, whatever it holds.")]


def fit(
    data: Annotated[Path, Argument(help="A table: CSV or its like, Parquet, Excel or ARFF.")],
    target: Annotated[str, Option(help="The column to predict; 1, 2, ... without a header.")],
    max_params: Annotated[
        str | None, Option(metavar="N", help="The most parameters, such as 5K. [default: 20K]")
    ] = None,
    max_bytes: Annotated[
        str | None, Option(metavar="N", help="The most flash for the int8 export, such as 8K.")
    ] = None,
    out: Out = None,
    quick: Annotated[bool, Option("--quick", help="A small search, for a first look.")] = False,
    metric: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="What chooses: r2, rmse, mae, accuracy, balanced_accuracy, f1, auc or log_loss.",
        ),
    ] = None,
    kind: Annotated[str | None, Option(help="regression or classification.")] = None,
    drop: Annotated[list[str] | None, Option(help="A column to leave out; repeatable.")] = None,
    keep: Annotated[
        list[str] | None, Option(help="A column to use as it is, whatever it looks like.")
    ] = None,
    categorical: Annotated[
        list[str] | None, Option(help="A column to read as categories; repeatable.")
    ] = None,
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Keep rows that share this on one side of the split."),
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="Train on the earliest rows, test on the latest.")
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Take the test rows from this table.")
    ] = None,
    whole_test: Annotated[
        bool | None,
        Option("--whole-test", help="Score every row of --test, even those that the table has."),
    ] = None,
    weight: Annotated[
        str | None,
        Option(metavar="COLUMN", help="How much each row counts, in training and scores."),
    ] = None,
    class_weight: Annotated[
        str | None, Option(metavar="balanced", help="Give every class the same weight in training.")
    ] = None,
    all_rows: Annotated[
        bool, Option("--all-rows", help="Once it is scored, train the saved network on every row.")
    ] = False,
    sep: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
    decimal: Decimal = None,
    dates: Dates = None,
    missing: Missing = None,
    sheet: Sheet = None,
    workers: Workers = None,
    address: Address = None,
    device: Device = "cpu",
    wait: Wait = 15,
    time_limit: TimeLimit = None,
) -> None:
    """Choose a network for your own table, and save it."""
    options = dict(locals())  # each has the name of an argument of `depthsep.fit`

    from depthsep.commands.progress import ProgressDisplay
    from depthsep.fitting.fit import fit

    with ProgressDisplay() as display:
        fit(**options, on_progress=display.show)


def pick(
    folder: Fitted,
    max_params: Annotated[
        str | None, Option(metavar="N", help="Take the largest size within this.")
    ] = None,
    hidden_layers: Annotated[
        int | None, Option(help="[default: the best of that size on validation]")
    ] = None,
    threshold: Annotated[
        float | None,
        Option(metavar="P", help="Of two classes, predict the rarer from this probability on."),
    ] = None,
) -> None:
    """Save another of the networks that fit trained, or another threshold. Nothing is trained."""
    from depthsep.fitting import picking
    from trainables.data.tabular.options import parse_limit

    limit = None if max_params is None else parse_limit(max_params)
    picking.pick(folder, limit, hidden_layers, threshold)


def predict(
    folder: Fitted,
    data: Annotated[Path, Argument(help="Rows with the columns that fit saw, in any order.")],
    out: Annotated[Path, Option(help="The CSV file to write.")],
    precision: Annotated[
        str, Option(help="double, or int8 for the answers of an int8 export.")
    ] = "double",
    force: Force = False,
    sep: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
    decimal: Decimal = None,
    dates: Dates = None,
    missing: Missing = None,
    sheet: Sheet = None,
) -> None:
    """Predict with a saved network, one row out for each row in."""
    flags = dict(locals())

    from depthsep.fitting.predicting import predict_file
    from trainables.data.tabular.options import ReadOptions

    options = ReadOptions.from_flags(**{name: flags[name] for name in ReadOptions.model_fields})
    predict_file(folder, data, options, out, force, precision)


def export(
    folder: Fitted,
    format: Annotated[str, Option(help="c for a C99 header, or onnx.")],
    out: Annotated[Path, Option(help="The file to write.")],
    precision: Annotated[str, Option(help="double, float or, for c, int8.")] = "double",
    force: Force = False,
) -> None:
    """Write a saved network, with its preprocessing, as one file for your device."""
    from depthsep.fitting import exporting

    exporting.export(folder, format, out, precision=precision, force=force)
