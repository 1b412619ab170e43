"""OpenML's tables. Each is downloaded on first use, and then read as any ARFF file is."""

import gzip
import hashlib
import json
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlparse
from urllib.request import urlopen

from trainables.data.tabular.cells import MAX_BYTES
from trainables.data.tabular.public_tables import data_folder
from trainables.errors import InputError
from trainables.paths import write_atomically

_API = "https://www.openml.org/api/v1/json/data"
_UNKNOWN_TABLE = 412
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class OpenmlTable:
    name: str
    path: Path
    target: str
    kind: str
    drop: list[str]
    """The columns that OpenML says to ignore, and its row identifiers."""


def _kept(url: str, folder: Path) -> Path:
    """Where scikit-learn would keep this reply, so that the two can share a folder."""
    parts = [part for part in urlparse(url).path.split("/") if part.strip(".")]
    return folder / "openml" / "openml.org" / f"{'/'.join(parts)}.gz"


def _download(url: str) -> bytes:
    if urlparse(url).scheme not in ("http", "https"):
        raise ValueError(f"{url} is no address of the web")
    with urlopen(url, timeout=_TIMEOUT_SECONDS) as reply:
        content: bytes = reply.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is over the limit of {MAX_BYTES / 1e9:g} GB")
    return content


def _keep(content: bytes, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, gzip.compress(content, compresslevel=1))


def _reply(url: str, key: str, folder: Path) -> Any:
    path = _kept(url, folder)
    if path.exists():
        return json.loads(gzip.decompress(path.read_bytes()))[key]
    content = _download(url)
    found = json.loads(content)[key]  # first, so that a page of errors is not kept
    _keep(content, path)
    return found


def _table_file(about: dict[str, Any], folder: Path) -> Path:
    path = _kept(about["url"], folder)
    if not path.exists():
        content = _download(about["url"])
        if hashlib.md5(content, usedforsecurity=False).hexdigest() != about["md5_checksum"]:
            raise ValueError("the download has the wrong checksum")
        _keep(content, path)
    return path


def _described(number: int, target: str | None, folder: Path) -> OpenmlTable:
    about = _reply(f"{_API}/{number}", "data_set_description", folder)
    columns = _reply(f"{_API}/features/{number}", "data_features", folder)["feature"]
    targets = [target] if target else [c["name"] for c in columns if c["is_target"] == "true"]
    if len(targets) != 1:
        raise InputError("OpenML names no single target for it. Add `target: COLUMN`.")
    is_number = any(c["name"] == targets[0] and c["data_type"] == "numeric" for c in columns)
    ignored = [c["name"] for c in columns if "true" in (c["is_ignore"], c["is_row_identifier"])]
    return OpenmlTable(
        about["name"],
        _table_file(about, folder),
        targets[0],
        kind="regression" if is_number else "classification",
        drop=[name for name in ignored if name != targets[0]],
    )


def fetch_openml_table(number: str, target: str | None) -> OpenmlTable:
    """`target` is None for the one that OpenML names."""
    if not (number.isascii() and number.isdigit() and int(number) > 0):
        raise InputError("an OpenML table is named by its number, as in openml:44.")
    folder = data_folder()
    try:
        return _described(int(number), target, folder)
    except InputError:
        raise
    except (OSError, HTTPException, ValueError, KeyError, EOFError) as error:
        if isinstance(error, HTTPError) and error.code == _UNKNOWN_TABLE:
            raise InputError(f"OpenML: the table {number} was not found.") from None
        raise InputError(
            f"it could not be downloaded ({error}). Run this config once on a connected machine, "
            f"and copy the folder openml from its DEPTHSEP_DATA into {folder}. Or fetch the ARFF "
            f"file from https://www.openml.org/d/{number}, and give its path as the task."
        ) from None
