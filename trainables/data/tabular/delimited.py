"""From the bytes of a CSV file or its like to a grid of text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress

import chardet
import clevercsv

from trainables.data.tabular.cells import MAX_BYTES, Format, Grid, check_size, text_rows
from trainables.data.tabular.names import match_columns
from trainables.data.tabular.options import Layout, ReadOptions
from trainables.errors import InputError

_NO_SEPARATOR = "\x1f"
_FORMS = {"\t": "tab", " ": "space", ",": "comma", ";": "semicolon"}
# Legacy code pages cannot be told apart reliably, so any other must be named.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_ALIGNED_NUMBERS = re.compile(r" *(?:[-+.\d?][-+.\deE]* {2,})+[-+.\deE? ]+$")


def decode(raw: bytes, options: ReadOptions, fitted: Layout | None) -> tuple[str, str]:
    """The text and its encoding. chardet tests for valid UTF-8 before it weighs anything."""
    encoding = options.encoding
    if encoding is None:
        # In lower case, or a table that starts with BMI would pass for a bitmap.
        found = chardet.detect(
            raw.lower(), max_bytes=len(raw), include_encodings=_ENCODINGS, compat_names=False
        )
        meant = dict.fromkeys([None, "ascii", "utf-8-sig"], "utf-8")
        encoding = meant.get(found["encoding"], str(found["encoding"]))
        if encoding.startswith("utf-16-"):  # without a mark, digits do not tell the byte order
            encoding = "utf-16-be" if raw[::2].count(0) > raw[1::2].count(0) else "utf-16-le"
        if encoding == "cp1252" and fitted and fitted.code_page:
            encoding = fitted.code_page
    remedy = "Name its encoding with --encoding, or save it as CSV."
    try:
        text = raw.decode(encoding)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"The file is not text in {encoding} ({error}). {remedy}") from None
    if "\0" in text:
        raise InputError(f"The file is not text in {encoding}: it holds NUL bytes. {remedy}")
    return text.removeprefix("\ufeff"), encoding


def _split(lines: list[str], separator: str, quote: str) -> Iterator[tuple[int, list[str]]]:
    # Leading spaces are kept where they can be, so that an export learns of those spellings.
    skip = separator == " " or any(f" {quote}" in line for line in lines)
    if separator == " ":
        mended = (line.replace("\t", " ").strip() for line in lines)
    else:  # a space after a closing quote is an error to a strict reader
        mended = (line.replace(f"{quote} {separator}", quote + separator) for line in lines)
    reader = csv.reader(
        mended, delimiter=separator, quotechar=quote, skipinitialspace=skip, strict=True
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


def _known_separator(first_line: str, names: list[str], fitted: Layout) -> str | None:
    """The separator that cuts the first line into the names that a model needs."""
    for separator in (_NO_SEPARATOR, fitted.separator or ",", ","):
        with suppress(InputError):
            for _, row in _split([first_line], separator, '"'):
                if len(match_columns(names, row)) == len(names):
                    return separator
    return None


def _dialect(
    top: list[str], given: str | None, names: list[str], fitted: Layout | None
) -> tuple[str, str]:
    """The separator and the quote."""
    known = _known_separator(top[0], names, fitted) if fitted and not given else None
    choices = [given or known or ",", ";", "\t", "|", " "]
    if fitted and fitted.separator:
        choices.append(fitted.separator)
    dialect = clevercsv.Sniffer().sniff("".join(top)[:50_000], delimiters=choices)
    separator = given or known or (dialect and dialect.delimiter) or ","
    quote = (dialect and dialect.quotechar) or '"'
    if known and fitted and fitted.quote == '"':
        quote = '"'  # or names and labels in single quotes would lose them
    aligned = [line for line in top if _ALIGNED_NUMBERS.match(line.split("\t")[0])]
    if separator == "\t" and not given and len(aligned) > len(top) / 2:
        separator = " "  # a stray tab among the spaces
    return separator, quote


def read_delimited(
    raw: bytes, options: ReadOptions, names: list[str], fitted: Layout | None
) -> Grid:
    check_size(max(raw.count(b"\n"), raw.count(b"\r")), 1)
    csv.field_size_limit(MAX_BYTES)
    text, encoding = decode(raw, options, fitted)
    lines = list(io.StringIO(text, newline=None)) or [""]
    del text
    separator, quote = _dialect(lines[:100], options.sep, names, fitted)
    middle = lines[min(50, len(lines) // 2)]
    fields = len(middle.split()) if separator == " " else middle.count(separator)
    check_size(len(lines), fields)  # before the slow part
    form = f"{_FORMS.get(separator, separator)}-separated"
    form = f"{'one-column' if separator == _NO_SEPARATOR else form} {encoding} text"
    return text_rows(_split(lines, separator, quote)), Format(
        form, separator=separator, quote=quote
    )
