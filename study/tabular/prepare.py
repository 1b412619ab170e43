"""From a file or a DataFrame to a dataset: read, type, choose columns, split, encode and check."""

import logging
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.errors import InputError
from analysis.store.files import Json
from analysis.words import series
from study.tabular.cells import MAX_CELLS
from study.tabular.checks import CheckedTable, check
from study.tabular.columns import TypedTable, type_columns
from study.tabular.encoder import Encoder, Numeric
from study.tabular.encoder_fitting import fit_encoder
from study.tabular.options import TableOptions
from study.tabular.reading import Source, read_table
from study.tabular.scaling import fit_numeric
from study.tabular.selection import useless_columns, why_constant
from study.tabular.separate_test_rows import read_test_rows
from study.tabular.splitting import (
    TEST,
    TRAIN,
    VALIDATION,
    RowSplit,
    TooFewRowsError,
    all_training_rows,
    duplicate_groups,
    split_rows,
)
from study.tabular.summary import summarise
from trainables.data.arrays import Dataset, Split

log = logging.getLogger("depthsep")

_SHOWN_WARNINGS = 20


@dataclass(frozen=True)
class TypedRows:
    """The rows before they were encoded, from which folds are made."""

    typed: TypedTable
    train: pd.DataFrame
    val: pd.DataFrame
    test: pd.DataFrame
    groups: pd.Series
    """Each row's group number. Rows with the same number are never split apart."""
    test_is_apart: bool
    """Whether the test rows come from another file."""


@dataclass(frozen=True)
class PreparedTable:
    data: Dataset
    encoder: Encoder
    held_out: pd.DataFrame
    """The test rows, with their values as read."""
    summary: Json
    """The contents of data.json."""
    files: list[Path]
    """The files that were read."""
    rows: TypedRows

    @property
    def description(self) -> str:
        return "\n".join(self.summary["notes"])

    def log(self) -> None:
        """Say how the table was read. Warnings show even where the user has set up no logging."""
        log.info("%s", self.description)
        warnings = self.summary["warnings"]
        for warning in warnings[:_SHOWN_WARNINGS]:
            log.warning("Warning: %s", warning)
        if len(warnings) > _SHOWN_WARNINGS:
            log.warning("There are %d more warnings.", len(warnings) - _SHOWN_WARNINGS)


def _features(typed: TypedTable, dropped: dict[str, str]) -> list[str]:
    names = [name for name in typed.frame.columns.drop(typed.roles.target) if name not in dropped]
    if not names:
        reasons = series(f"{name} ({reason})" for name, reason in dropped.items())
        raise InputError(
            f"No column is left to learn from. Dropped: {reasons or 'none'}. "
            f"The file was read as {typed.description}."
        )
    return names


def _split_columns(typed: TypedTable, features: list[str]) -> list[str]:
    """The columns that the split sees and that held_out.csv shows."""
    names = [*features, typed.roles.group, typed.roles.time, typed.roles.target]
    return [name for name in dict.fromkeys(names) if name is not None]


def _target_scaling(typed: TypedTable, parts: RowSplit) -> Numeric | None:
    target = typed.frame[typed.roles.target]
    if target.dtype == "str":
        return None
    how = fit_numeric(target[parts.part == TRAIN].to_numpy())
    how.unit, how.codes = typed.units.get(typed.roles.target), False
    return how


def _split_frames(
    typed: TypedTable, parts: RowSplit, target_scaling: Numeric | None
) -> list[pd.DataFrame]:
    """Split into training, validation and test rows, clipping extreme targets but in the last."""
    frame, target = typed.frame, typed.frame[typed.roles.target]
    if target_scaling and target_scaling.seen:
        extreme = target_scaling.extreme(target.to_numpy()) & (parts.part != TEST)
        frame = frame.copy()
        frame[typed.roles.target] = target.mask(extreme, target.clip(*target_scaling.seen))
    return [frame[parts.part == which] for which in (TRAIN, VALIDATION, TEST)]


def _check_encoded_size(rows: int, encoder: Encoder) -> None:
    if rows * encoder.inputs > 2 * MAX_CELLS:
        raise InputError(
            f"Encoded, the table has {rows:,} rows by {encoder.inputs:,} inputs, and the "
            f"limit is {2 * MAX_CELLS:,} values. Drop some text columns, or use a sample."
        )


def _held_out(test: pd.DataFrame, typed: TypedTable, encoder: Encoder) -> pd.DataFrame:
    rows = test[[name for name in _split_columns(typed, encoder.features) if name in test]].copy()
    for name, how in encoder.numeric.items():
        if how.unit == "%":  # a bare 0.5 could be read back as 50%
            rows[name] = rows[name].astype("str") + "%"
    return rows


def _assign_rows(
    frame: pd.DataFrame, typed: TypedTable, options: TableOptions, scored: bool
) -> RowSplit:
    try:
        return split_rows(frame, typed.roles, with_test=scored and options.test is None)
    except TooFewRowsError:
        if scored:
            raise
        return all_training_rows(frame)


def prepare(
    source: Source,
    options: TableOptions,
    max_params: int | None = None,
    base: Path = Path(),
    scored: bool = True,
) -> PreparedTable:
    """Make a dataset of a table.

    `source` is a file, a folder of Parquet files or a DataFrame. Target encodings take at most
    half of `max_params`. `options.test` is relative to `base`. With `scored=False`
    there are no test rows, and a table too small to split is all training rows.
    """
    typed = type_columns(read_table(source, options, [options.target]), options)
    frame, target = typed.frame, typed.roles.target
    first_copy = ~duplicate_groups(frame).duplicated()
    dropped = useless_columns(typed, first_copy)
    split_by = frame[_split_columns(typed, _features(typed, dropped))]
    parts = _assign_rows(split_by, typed, options, scored)

    target_scaling = _target_scaling(typed, parts)
    train, val, test = _split_frames(typed, parts, target_scaling)
    for name in _features(typed, dropped):
        reason = why_constant(train[name])
        if reason:
            dropped[name] = f"{reason} in the training rows"
    classes = None if target_scaling else sorted(frame[target].unique())
    inputs = train[[*_features(typed, dropped), target]]
    encoder, out_of_fold = fit_encoder(
        typed, inputs, classes, parts.groups[train.index], max_params
    )

    distinct_train = train[first_copy[train.index]] if parts.copies_together else train
    warnings = check(
        CheckedTable(typed, dropped, encoder, target_scaling, frame[first_copy], distinct_train)
    )
    files = [source] if isinstance(source, Path) else []
    if options.test is not None:
        files.append(base / Path(options.test).expanduser())
        test, more = read_test_rows(
            files[-1], typed, encoder, target_scaling, parts.copies_together
        )
        warnings += more

    sizes = [len(train), len(val), len(test)]
    _check_encoded_size(sum(sizes), encoder)
    data = Dataset(
        train=Split(encoder.encode(train, out_of_fold), encoder.encode_target(train[target])),
        val=Split(encoder.encode(val), encoder.encode_target(val[target])),
        test=Split(encoder.encode(test), encoder.encode_target(test[target])),
    )
    name = source.name if isinstance(source, Path) else "the table"
    summary = summarise(name, typed, encoder, dropped, parts, sizes, options.test)
    summary["warnings"] = warnings
    rows = TypedRows(typed, train, val, test, parts.groups, options.test is not None)
    return PreparedTable(data, encoder, _held_out(test, typed, encoder), summary, files, rows)
