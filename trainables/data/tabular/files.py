"""From a file of any format to a grid of cells. Nothing here knows what the cells mean."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from itertools import chain
from pathlib import Path
from typing import IO, Any

import arff
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from trainables.data.tabular.cells import Format, Grid, check_bytes, check_size, text_rows
from trainables.data.tabular.delimited import decode, read_delimited
from trainables.data.tabular.encoder import Encoder
from trainables.data.tabular.headers import TITLE_ROWS
from trainables.data.tabular.names import match_columns
from trainables.data.tabular.options import Layout, ReadOptions
from trainables.errors import InputError
from trainables.sections import suggestion

_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}
_DAMAGE = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
    *(pa.ArrowException, CalamineError, arff.ArffException),
    RuntimeError,  # a zip file with a password
)


def _is_about_the_data(name: str) -> bool:
    return Path(name).stem.lower() in ("readme", "license", "licence")


def _unzip(path: Path) -> tuple[bytes, str]:
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not Path(member.filename).name.startswith(".")
        ]
        members = [each for each in members if not _is_about_the_data(each.filename)] or members
        if len(members) != 1:
            raise InputError(f"{path} holds {len(members)} files. Unpack it, and name the table.")
        check_bytes(members[0].file_size)
        return archive.read(members[0]), members[0].filename


def _unpack(path: Path) -> tuple[bytes, str]:
    """The contents, and the name that tells their format."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        return _unzip(path)
    if suffix not in _UNPACKERS:
        return path.read_bytes(), path.name
    size = 0
    with _UNPACKERS[suffix](path) as stream:  # measured first, so that a refusal takes no memory
        while chunk := stream.read(1 << 20):
            size += len(chunk)
            check_bytes(size)
    with _UNPACKERS[suffix](path) as stream:
        return stream.read(), path.stem


def _all_columns(schemas: list[Any]) -> Any:
    """Arrow would take the first part's columns. Of two types that clash, the first stands."""
    columns: dict[str, Any] = {}
    for column in chain(*schemas):
        pair = [pa.schema([columns.setdefault(column.name, column)]), pa.schema([column])]
        with suppress(pa.ArrowException):
            columns[column.name] = pa.unify_schemas(pair, promote_options="permissive")[0]
    return pa.schema(columns.values())


def _parquet(source: Path | bytes) -> Grid:
    if isinstance(source, bytes):
        dataset = pa.dataset.ParquetFileFormat().make_fragment(pa.BufferReader(source))
        parts, schema = [dataset], dataset.physical_schema
    else:
        dataset = pa.dataset.dataset(source, format="parquet", partitioning="hive")
        parts = list(dataset.get_fragments())
        schema = _all_columns([*(part.physical_schema for part in parts), dataset.schema])
        dataset = pa.dataset.dataset(source, schema, format="parquet", partitioning="hive")
    check_size(dataset.count_rows(), len(schema))
    check_bytes(sum(group.total_byte_size for part in parts for group in part.row_groups))
    rows = dataset.to_table().to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    return rows, Format("Parquet", typed=True)


def _arff(text: str) -> Grid:
    # The library knows no dates, and cuts the decimals off an "integer", which Weka keeps.
    attribute = r"(?im)^([ \t]*@attribute\s+(?:'.*?'|\".*?\"|\S+)\s+)"
    text = re.sub(attribute + r"date\b.*$", r"\1string", text)
    text = re.sub(attribute + r"integer\b", r"\1numeric", text)
    check_size(text.count("\n"), len(re.findall("(?im)^@attribute", text)))
    content = arff.loads(text.replace("\r\n", "\n"))
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    nominal = [name for name, kind in content["attributes"] if isinstance(kind, list)]
    return frame.astype(dict.fromkeys(nominal, "category")), Format("ARFF", typed=True)


def _holds(sheet: CalamineSheet, names: list[str]) -> bool:
    rows = (map(_cell_text, row) for row in sheet.to_python(nrows=TITLE_ROWS))
    return any(len(match_columns(names, row)) == len(names) for row in rows)


def _choose_sheet(
    book: CalamineWorkbook, given: str | None, names: list[str], fitted: Layout | None
) -> CalamineSheet:
    """Take the sheet that is named, or else the only one that has the columns, or has anything."""
    if given is None and fitted and fitted.sheet in book.sheet_names:
        given = fitted.sheet
    if given is not None:
        if given not in book.sheet_names:
            raise InputError(f"There is no sheet {given!r}. {suggestion(given, book.sheet_names)}")
        return book.get_sheet_by_name(given)
    shown = [
        book.get_sheet_by_name(sheet.name)
        for sheet in book.sheets_metadata
        if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    ]
    filled = [sheet for sheet in shown if sheet.height]
    choices = [sheet for sheet in filled if _holds(sheet, names)] or filled
    if len(choices) > 1:
        titles = ", ".join(sheet.name for sheet in choices)
        raise InputError(f"The workbook has several sheets ({titles}). Choose one with --sheet.")
    return choices[0] if choices else book.get_sheet_by_index(0)


def _cell_text(value: object, in_seconds: bool = True) -> str:
    if isinstance(value, timedelta) and in_seconds:
        return f"{_cell_text(value.total_seconds())} s"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _workbook(file: IO[bytes], given: str | None, names: list[str], fitted: Layout | None) -> Grid:
    if zipfile.is_zipfile(file):
        check_bytes(sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    sheet = _choose_sheet(book, given, names, fitted)
    last_row, last_column = sheet.end or (0, 0)
    check_size(last_row + 1, last_column + 1)
    rows = sheet.to_python(skip_empty_area=False)
    # Downwards only: a title merged across the table must not look like a header.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    in_seconds = fitted.durations_in_seconds if isinstance(fitted, Encoder) else True
    texts = ([_cell_text(cell, in_seconds) for cell in row] for row in rows)
    return text_rows(enumerate(texts, 1)), Format(f"sheet {sheet.name!r} of a workbook")


def _read(path: Path, options: ReadOptions, names: list[str], fitted: Layout | None) -> Grid:
    if path.is_dir():
        return _parquet(path)
    check_bytes(path.stat().st_size)
    raw, name = _unpack(path)
    suffix = Path(name).suffix.lower()
    if not raw:
        raise InputError(f"{path} is empty.")
    if suffix in (".parquet", ".pq") or raw[:4] == raw[-4:] == b"PAR1":
        return _parquet(raw)
    if suffix in (".xlsx", ".xlsm", ".xls"):
        return _workbook(io.BytesIO(raw), options.sheet, names, fitted)
    if suffix in (".arff", ".sparse_arff"):
        return _arff(decode(raw, options, fitted)[0])
    return read_delimited(raw, options, names, fitted)


def read_grid(path: Path, options: ReadOptions, names: list[str], fitted: Layout | None) -> Grid:
    """`names` are the columns that must be there, and `fitted` is given for a model's new rows."""
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    try:
        return _read(path, options, names, fitted)
    except _DAMAGE as error:
        kind = "a folder of Parquet files" if path.is_dir() else f"a {path.suffix} table"
        raise InputError(f"{path} cannot be read as {kind}: {error}") from None
