"""From a file or a DataFrame to a dataset: read, type, choose columns, split, encode and check."""

import logging
from collections.abc import Iterable, Iterator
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
from trainables.data.arrays import Array, Dataset, Split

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

    def weights(self, part: pd.DataFrame) -> Array | None:
        name = self.typed.roles.weight
        return part[name].to_numpy(float) if name else None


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


def clip_extremes(target: pd.Series, how: Numeric) -> pd.Series:
    if not how.seen:
        return target
    return target.mask(how.extreme(target.to_numpy()), target.clip(*how.seen))


def _split_frames(
    typed: TypedTable, parts: RowSplit, target_scaling: Numeric | None
) -> list[pd.DataFrame]:
    """Split into training, validation and test rows, clipping extreme targets but in the last."""
    frame, target = typed.frame, typed.frame[typed.roles.target]
    if target_scaling:
        clipped = clip_extremes(target, target_scaling).mask(parts.part == TEST, target)
        frame = frame.assign(**{typed.roles.target: clipped})
    if typed.roles.weight:
        frame = frame.assign(**{typed.roles.weight: typed.weights})
    return [frame[parts.part == which] for which in (TRAIN, VALIDATION, TEST)]


def _check_encoded_size(rows: int, encoder: Encoder) -> None:
    if rows * encoder.inputs > 2 * MAX_CELLS:
        raise InputError(
            f"Encoded, the table has {rows:,} rows by {encoder.inputs:,} inputs, and the "
            f"limit is {2 * MAX_CELLS:,} values. Drop some text columns, or use a sample."
        )


def _held_out(test: pd.DataFrame, typed: TypedTable, encoder: Encoder) -> pd.DataFrame:
    names = [*_split_columns(typed, encoder.features), typed.roles.weight]
    rows = test[[name for name in names if name in test]].copy()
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


@dataclass(frozen=True)
class _FittedSplit:
    """One split, with all that is learned from its training rows."""

    frames: list[pd.DataFrame]
    """The training, validation and test rows."""
    dropped: dict[str, str]
    target_scaling: Numeric | None
    encoder: Encoder
    out_of_fold: dict[str, Array]

    def encoded(self, test: pd.DataFrame) -> Dataset:
        (train, val, _), encoder = self.frames, self.encoder
        _check_encoded_size(len(train) + len(val) + len(test), encoder)

        def split(rows: pd.DataFrame, own_values: dict[str, Array] | None = None) -> Split:
            return Split(
                encoder.encode(rows, own_values), encoder.encode_target(rows[encoder.target])
            )

        return Dataset(split(train, self.out_of_fold), split(val), split(test))


def _fit_split(
    typed: TypedTable, useless: dict[str, str], parts: RowSplit, max_params: int | None
) -> _FittedSplit:
    target, target_scaling = typed.roles.target, _target_scaling(typed, parts)
    frames = _split_frames(typed, parts, target_scaling)
    train, dropped = frames[0], dict(useless)
    for name in _features(typed, useless):
        reason = why_constant(train[name])
        if reason:
            dropped[name] = f"{reason} in the training rows"
    classes = None if target_scaling else sorted(typed.frame[target].unique())
    inputs = train[[*_features(typed, dropped), target]]
    encoder, out_of_fold = fit_encoder(
        typed, inputs, classes, parts.groups[train.index], max_params
    )
    return _FittedSplit(frames, dropped, target_scaling, encoder, out_of_fold)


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
    frame = typed.frame
    first_copy = ~duplicate_groups(frame).duplicated()
    useless = useless_columns(typed, first_copy)
    split_by = frame[_split_columns(typed, _features(typed, useless))]
    parts = _assign_rows(split_by, typed, options, scored)
    fitted = _fit_split(typed, useless, parts, max_params)
    (train, val, test), encoder, scaling = fitted.frames, fitted.encoder, fitted.target_scaling

    distinct_train = train[first_copy[train.index]] if parts.copies_together else train
    warnings = check(
        CheckedTable(typed, fitted.dropped, encoder, scaling, frame[first_copy], distinct_train)
    )
    files = [source] if isinstance(source, Path) else []
    if options.test is not None:
        files.append(base / Path(options.test).expanduser())
        test, more = read_test_rows(files[-1], typed, encoder, scaling, parts.copies_together)
        warnings += more

    data, sizes = fitted.encoded(test), [len(train), len(val), len(test)]
    name = source.name if isinstance(source, Path) else "the table"
    summary = summarise(name, typed, encoder, fitted.dropped, parts, sizes, options.test)
    summary["warnings"] = warnings
    rows = TypedRows(typed, train, val, test, parts.groups, options.test is not None)
    return PreparedTable(data, encoder, _held_out(test, typed, encoder), summary, files, rows)


def split_again(table: PreparedTable, seeds: Iterable[int]) -> Iterator[tuple[Dataset, Encoder]]:
    """Split a table anew for each seed. Each split's encoder sees its own training rows only.

    Test rows that come from another file stay the test rows.
    """
    typed, test_is_apart = table.rows.typed, table.rows.test_is_apart
    useless = useless_columns(typed, ~duplicate_groups(typed.frame).duplicated())
    split_by = typed.frame[_split_columns(typed, _features(typed, useless))]
    for seed in seeds:
        parts = split_rows(split_by, typed.roles, not test_is_apart, seed)
        fitted = _fit_split(typed, useless, parts, max_params=None)
        test = fitted.frames[-1]
        if test_is_apart:
            test, _ = read_test_rows(
                table.files[-1], typed, fitted.encoder, fitted.target_scaling, parts.copies_together
            )
        yield fitted.encoded(test), fitted.encoder
