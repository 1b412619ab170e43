"""From a file to a grid of text cells. Nothing here knows what the cells mean."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

import charset_normalizer
import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from analysis.errors import InputError
from study.tabular.options import ReadOptions
from trainables.sections import suggestion

MAX_BYTES = 1_000_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 10_000

_NO_SEPARATOR = "\x1f"
_FORMS = {
    "\t": "tab-separated",
    " ": "space-separated",
    ",": "comma-separated",
    ";": "semicolon-separated",
    _NO_SEPARATOR: "one-column",
}
# Legacy code pages cannot be told apart reliably, so any other must be named.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_RUN_OF_NUMBERS = r"(?:[-+.\d?][-+.\deE]* {2,})+[-+.\deE? ]+"
_CHUNK_ROWS = 20_000


@dataclass(frozen=True)
class Cells:
    text: pd.DataFrame
    """Stripped cells, indexed by line number. A short row is filled out with missing values."""
    form: str
    names: list[str] | None = None
    """The column names, if the format keeps them apart from the rows."""
    separator: str | None = None


def _check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"The table has {rows:,} rows or more by {columns:,} columns, and the limits are "
            f"{MAX_CELLS:,} cells and {MAX_COLUMNS:,} columns. Use a sample of it."
        )


def _frame(rows: Iterator[tuple[int, list[str]]]) -> pd.DataFrame:
    chunks, count = [], 0
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        lines, cells = zip(*chunk, strict=True)
        count += len(lines)
        _check_size(count, max(map(len, cells)))
        columns = {i: pd.array(column, dtype="str") for i, column in enumerate(zip_longest(*cells))}
        chunks.append(pd.DataFrame(columns, index=lines))
    return pd.concat(chunks).apply(lambda column: column.str.strip()) if chunks else pd.DataFrame()


def _decode(raw: bytes, encoding: str | None) -> tuple[str, str]:
    if encoding:
        try:
            return raw.decode(encoding), encoding
        except (UnicodeError, LookupError) as error:
            raise InputError(f"The file is not {encoding} ({error}). Change --encoding.") from None
    match = charset_normalizer.from_bytes(raw, cp_isolation=_ENCODINGS, threshold=1).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            "The file is not text in UTF-8, UTF-16 or Windows-1252, nor Parquet or xlsx. "
            "It may hold NUL bytes. Name its encoding with --encoding, or save it as CSV."
        )
    return text, match.encoding.replace("_", "-")


def _split(lines: Iterable[str], separator: str, quote: str) -> Iterator[tuple[int, list[str]]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    else:  # a space after a closing quote is an error to a strict reader
        lines = (line.replace(f"{quote} {separator}", quote + separator) for line in lines)
    reader = csv.reader(
        lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
    )
    begins = 1
    try:
        for row in reader:
            if row:
                yield begins, row
            begins = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {begins} has an unbalanced quote ({error}). Fix that cell."
        ) from None


def _dialect(lines: list[str], given: str | None, lone_name: str | None) -> tuple[str, str]:
    """The separator and the quote."""
    if lone_name and "".join(lines[:1]).strip().strip('"').casefold() == lone_name.casefold():
        return _NO_SEPARATOR, '"'
    sample, choices = "".join(lines[:100])[:50_000], [given or ",", ";", "\t", "|", " "]
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=choices)
    return given or (dialect and dialect.delimiter) or ",", (dialect and dialect.quotechar) or '"'


def _delimited(path: Path, options: ReadOptions, lone_name: str | None) -> Cells:
    text, encoding = _decode(path.read_bytes(), options.encoding)
    lines = list(io.StringIO(text.removeprefix("\ufeff"), newline=None))
    del text
    separator, quote = _dialect(lines, options.sep, lone_name)
    if lines and separator != " ":  # refuse before the slow part
        _check_size(len(lines), lines[len(lines) // 2].count(separator))
    frame = _frame(_split(lines, separator, quote))
    sniffed_tabs = separator == "\t" and not options.sep
    if sniffed_tabs and frame[0].tail(100).str.fullmatch(_RUN_OF_NUMBERS).mean() > 0.5:
        separator = " "  # aligned columns, with a stray tab among the spaces
        frame = _frame(_split(lines, separator, quote))
    form = _FORMS.get(separator, f"{separator}-separated")
    return Cells(frame, f"{form} {encoding} text", None, separator)


def _parquet(path: Path) -> Cells:
    metadata = pq.read_metadata(path)
    _check_size(metadata.num_rows, metadata.num_columns)
    flat = [field.name for field in pq.read_schema(path) if not pa.types.is_nested(field.type)]
    table = pq.read_table(path, columns=flat)
    columns = {
        i: column.cast(pa.large_string()).to_pandas() for i, column in enumerate(table.columns)
    }
    text = pd.DataFrame(columns).fillna("").apply(lambda column: column.str.strip())
    nested = [name for name in pq.read_schema(path).names if name not in flat]
    form = "Parquet" + f" without its nested columns ({', '.join(nested)})" * bool(nested)
    return Cells(text.set_axis(text.index + 1), form, table.column_names)


def _workbook(path: Path, sheet: str | None) -> Cells:
    import openpyxl

    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        filled = [
            s.title
            for s in book.worksheets
            if any(any(row) for row in s.iter_rows(max_row=50, values_only=True))
        ]
        if sheet is None and len(filled) > 1:
            raise InputError(
                f"The workbook has several sheets ({', '.join(filled)}). Choose one with --sheet."
            )
        sheet = sheet or (filled or book.sheetnames)[0]
        if sheet not in book.sheetnames:
            raise InputError(f"There is no sheet {sheet!r}. {suggestion(sheet, book.sheetnames)}")
        book[sheet].reset_dimensions()  # some writers state them wrongly
        values = book[sheet].iter_rows(values_only=True)
        rows = (["" if cell is None else str(cell) for cell in row] or [""] for row in values)
        return Cells(_frame(enumerate(rows, 1)).fillna(""), f"sheet {sheet!r} of a workbook")


def read_cells(path: Path, options: ReadOptions, lone_name: str | None = None) -> Cells:
    """A file whose first line is `lone_name` has one column, and so no separator to find."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(
            f"{path} has {size / 1e9:.1f} GB, and the limit is {MAX_BYTES / 1e9:g} GB. Use a "
            "sample of it."
        )
    if size == 0:
        raise InputError(f"{path} is empty.")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return _parquet(path)
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _workbook(path, options.sheet)
        return _delimited(path, options, lone_name)
    except (pa.ArrowException, zipfile.BadZipFile, KeyError, OSError) as error:
        raise InputError(f"{path} cannot be read as a {path.suffix} table: {error}") from None
