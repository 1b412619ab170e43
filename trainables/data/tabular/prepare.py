"""From a file or a DataFrame to a dataset: read, type, settle, split, encode and check."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote
from typing import Any

import pandas as pd

from trainables.data.arrays import Array, Dataset, Split
from trainables.data.tabular.cells import MAX_CELLS, place
from trainables.data.tabular.checks import check
from trainables.data.tabular.encoder import Encoder
from trainables.data.tabular.encoder_fitting import fit_encoder
from trainables.data.tabular.extremes import without_slips
from trainables.data.tabular.frequencies import counts_dealt_out
from trainables.data.tabular.options import TableOptions
from trainables.data.tabular.reading import Source, read_table
from trainables.data.tabular.selection import why_constant
from trainables.data.tabular.separate_test_rows import read_test_rows
from trainables.data.tabular.settling import Settler
from trainables.data.tabular.splitting import (
    TEST,
    TRAIN,
    VALIDATION,
    RowSplit,
    TooFewRowsError,
    all_training_rows,
    distinct_rows,
    split_rows,
)
from trainables.data.tabular.summary import summarise
from trainables.data.tabular.typed_table import TypedTable
from trainables.errors import InputError
from trainables.paths import user_path
from trainables.words import series

log = logging.getLogger("depthsep")

_SHOWN_LINES = 20


@dataclass(frozen=True)
class TypedRows:
    """One split of a table, before it is encoded."""

    typed: TypedTable
    features: list[str]
    """The columns that may be inputs."""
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

    def without_slips(self, part: pd.DataFrame) -> pd.DataFrame:
        """These rows, with the extreme targets that nothing explains clipped."""
        name = self.typed.roles.target
        if part[name].dtype == "str" or name in self.typed.roles.keep:
            return part
        columns = part[self.features]
        return part.assign(**{name: without_slips(part[name], columns, self.weights(part))})

    def for_learning(self) -> "TypedRows":
        """No slip reaches training or validation. The test rows stay as they are."""
        known = self.without_slips(pd.concat([self.train, self.val]))
        return replace(self, train=known.loc[self.train.index], val=known.loc[self.val.index])

    def fit_encoder(
        self, train: pd.DataFrame, classes: list[str] | None, max_params: int | None
    ) -> tuple[Encoder, Array]:
        """An encoder that has seen only the rows `train`, and their inputs."""
        varying = [name for name in self.features if not why_constant(train[name])]
        if not varying:
            raise InputError(f"No column varies among the {len(train):,} training rows.")
        columns, groups = train[[*varying, self.typed.roles.target]], self.groups[train.index]
        encoder, out_of_fold = fit_encoder(
            self.typed, columns, classes, groups, self.weights(train), max_params
        )
        _check_encoded_size(len(train) + len(self.val) + len(self.test), encoder)
        return encoder, encoder.encode(train, out_of_fold)


@dataclass(frozen=True)
class PreparedTable:
    data: Dataset
    encoder: Encoder
    held_out: pd.DataFrame
    """The test rows, with their values as read."""
    summary: dict[str, Any]
    """The contents of data.json."""
    files: list[Path]
    """The files that were read."""
    rows: TypedRows

    @property
    def description(self) -> str:
        return "\n".join(self.summary["notes"])

    def log(self) -> None:
        """Say how the table was read. Actions and warnings show even where no logging is set up."""
        log.info("%s", self.description)
        lines = [*self.summary["actions"], *(f"Warning: {w}" for w in self.summary["warnings"])]
        for line in lines[:_SHOWN_LINES]:
            log.warning("%s", line)
        if len(lines) > _SHOWN_LINES:
            log.warning("The report has %d more such lines.", len(lines) - _SHOWN_LINES)


def _split_columns(typed: TypedTable, features: list[str]) -> list[str]:
    """The columns that the split sees and that held_out.csv shows."""
    names = [*features, typed.roles.group, typed.roles.time, typed.roles.target]
    return [name for name in dict.fromkeys(names) if name is not None]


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


def _rows(
    typed: TypedTable, features: list[str], parts: RowSplit, test_is_apart: bool
) -> TypedRows:
    frame = typed.frame
    if typed.roles.weight:
        frame = frame.assign(**{typed.roles.weight: typed.weights})
    train, val, test = (frame[parts.part == which] for which in (TRAIN, VALIDATION, TEST))
    return TypedRows(typed, features, train, val, test, parts.groups, test_is_apart)


def _fixed_split(typed: TypedTable, with_test: bool, scored: bool) -> tuple[TypedTable, RowSplit]:
    """The table whose rows are split, which for frequencies is another, and its split."""
    if not (features := typed.features):
        reasons = series(f"{name} ({reason})" for name, reason in typed.useless.items())
        raise InputError(
            f"No column is left to learn from. Dropped: {reasons or 'none'}. "
            f"The file was read as {typed.description}."
        )
    typed = counts_dealt_out(typed) or typed
    frame = typed.frame[_split_columns(typed, features)]
    try:
        return typed, split_rows(frame, typed.roles, with_test)
    except TooFewRowsError:
        if scored:
            raise
        return typed, all_training_rows(frame)


def _settle(settler: Settler, with_test: bool, scored: bool) -> tuple[TypedTable, RowSplit]:
    """Take each step in turn. The last two may see the training rows alone."""
    try:
        settler.gaps()
        settler.relations()
        settler.identifiers()
        typed, parts = _fixed_split(settler.typed, with_test, scored)
    except InputError as error:  # it may be about a role that the user did not give
        raise type(error)(" ".join([str(error), *settler.actions])) from None
    if typed is not settler.typed:  # its rows are cells, of which none is a test row's alone
        return typed, parts
    train = parts.part.index[parts.part == TRAIN]
    settler.serial_numbers(train)
    settler.codes(train)
    if typed is settler.typed:
        return typed, parts
    return _fixed_split(settler.typed, with_test, scored)


def _slip_actions(raw: TypedRows, rows: TypedRows) -> Iterator[str]:
    name = raw.typed.roles.target
    before, after = (pd.concat([each.train, each.val])[name].sort_index() for each in (raw, rows))
    if len(slips := before[before != after]):
        more = f", like {len(slips) - 1:,} more," if len(slips) > 1 else ""
        yield (
            f"{place(slips)}{more} is extreme, and the other columns do not explain it, so it was "
            f"clipped to the usual range for training. To undo: --keep {quote(name)}."
        )


def _dataset(rows: TypedRows, encoder: Encoder, train_x: Array) -> Dataset:
    inputs = train_x, encoder.encode(rows.val), encoder.encode(rows.test)
    targets = [encoder.encode_target(p[encoder.target]) for p in (rows.train, rows.val, rows.test)]
    return Dataset(*map(Split, inputs, targets))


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
    settler = Settler(read_table(source, options, [options.target]), options)
    test_is_apart = options.test is not None
    typed, parts = _settle(settler, scored and not test_is_apart, scored)
    as_read, features, actions = settler.typed, settler.typed.features, settler.actions
    if typed is not as_read:
        actions.append(
            f"Each row stands for as many observations as its {typed.roles.weight!r} says, and the "
            "split deals those out."
        )
    raw = _rows(typed, features, parts, test_is_apart)
    rows, target = raw.for_learning(), typed.frame[typed.roles.target]
    actions += _slip_actions(raw, rows)
    classes = sorted(target.unique()) if target.dtype == "str" else None
    encoder, train_x = rows.fit_encoder(rows.train, classes, max_params)

    unused = [name for name in features if name not in encoder.features]
    dropped = as_read.useless | {
        name: f"{why_constant(rows.train[name])} in the training rows" for name in unused
    }
    train = distinct_rows(rows.train) if parts.copies_together else rows.train
    warnings = [*check(as_read, encoder, train, rows.test, target)]
    files = [source] if isinstance(source, Path) else []
    if options.test is not None:
        files.append(user_path(options.test, base))
        found = read_test_rows(files[-1], typed, encoder, parts.copies_together, options.whole_test)
        rows = replace(rows, test=found.rows, features=[f for f in features if f not in unused])
        actions, warnings = actions + found.actions, warnings + found.warnings

    name = source.name if isinstance(source, Path) else "the table"
    sizes = [len(rows.train), len(rows.val), len(rows.test)]
    test_file = files[-1].name if test_is_apart else None
    summary = summarise(name, typed, encoder, dropped, parts, sizes, test_file)
    summary |= {"actions": actions, "warnings": warnings}
    data, held_out = _dataset(rows, encoder, train_x), _held_out(rows.test, typed, encoder)
    return PreparedTable(data, encoder, held_out, summary, files, rows)


def split_again(table: PreparedTable, seed: int | None) -> TypedRows:
    """A seed's own split, or the fixed one. Test rows from another file stay the test rows."""
    typed, features, test_is_apart = table.rows.typed, table.rows.features, table.rows.test_is_apart
    frame = typed.frame[_split_columns(typed, features)]
    rows = _rows(
        typed, features, split_rows(frame, typed.roles, not test_is_apart, seed), test_is_apart
    )
    return replace(rows, test=table.rows.test) if test_is_apart else rows


def encode_split(table: PreparedTable, rows: TypedRows) -> tuple[Dataset, Encoder]:
    """Encode a split of the table, or a part of one, by what its own training rows show."""
    rows = rows.for_learning()
    encoder, train_x = rows.fit_encoder(rows.train, table.encoder.classes, max_params=None)
    return _dataset(rows, encoder, train_x), encoder
