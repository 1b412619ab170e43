"""Public tables, downloaded on first use: those of the suite, and OpenML's."""

import logging
import os
import tomllib
import warnings
from dataclasses import dataclass
from functools import cache
from http.client import HTTPException
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.errors import InputError
from trainables.sections import suggestion

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("depthsep")

SUITE, OPENML = "suite:", "openml:"


@dataclass(frozen=True)
class SuiteTable:
    file: str
    kind: str
    target: str
    credit: str
    url: str
    sha256: str
    drop: list[str] | None = None


@dataclass(frozen=True)
class OpenmlTable:
    name: str
    frame: "pd.DataFrame"
    target: str
    kind: str


@cache
def suite() -> dict[str, SuiteTable]:
    entries = tomllib.loads(Path(__file__).with_name("suite.toml").read_text("utf-8"))
    return {name: SuiteTable(**facts) for name, facts in entries.items()}


def suite_table(name: str) -> SuiteTable:
    if name not in suite():
        raise InputError(f"the suite has no table {name!r}. {suggestion(name, suite())}")
    return suite()[name]


def data_folder() -> Path:
    import pooch  # it imports requests, which is slow

    return Path(os.environ.get("DEPTHSEP_DATA") or pooch.os_cache("depthsep")).expanduser()


def fetch_suite_table(table: SuiteTable) -> Path:
    """Return the path of the table's file, which is downloaded if it is not there."""
    import pooch

    folder = data_folder()
    # An archive of the suite may have been unpacked there, into a folder of its own.
    for path in (folder / table.file, folder / "suite" / table.file):
        if path.is_file():
            if pooch.file_hash(str(path)) != table.sha256:
                raise InputError(
                    f"{path} is not the published file, as its checksum differs. Move it away, "
                    f"and it is downloaded again from {table.url}"
                )
            return path
    try:
        return Path(pooch.retrieve(table.url, f"sha256:{table.sha256}", table.file, folder))
    except ValueError:
        reason = "the download has the wrong checksum"
    except OSError as error:
        reason = error.strerror or type(error).__name__
    raise InputError(
        f"it could not be downloaded ({reason}). Fetch {table.url} yourself, and save it as "
        f"{folder / table.file}. DEPTHSEP_DATA can name another folder."
    )


def fetch_openml_table(number: str, target: str | None) -> OpenmlTable:
    """`target` is None for the one that OpenML names."""
    from sklearn.datasets import fetch_openml

    if not (number.isascii() and number.isdigit() and int(number) > 0):
        raise InputError("an OpenML table is named by its number, as in openml:44.")
    folder = data_folder()
    try:
        with warnings.catch_warnings(record=True, action="always") as notes:
            found = fetch_openml(
                data_id=int(number),
                data_home=folder,
                target_column=target or "default-target",
                as_frame=True,
                parser="liac-arff",  # the other parser fails on classes that are numbers
            )
    except (OSError, HTTPException) as error:
        raise InputError(
            f"it could not be downloaded ({error}). Run this config once on a connected machine, "
            f"and copy the folder openml from its DEPTHSEP_DATA into {folder}. Or fetch the ARFF "
            f"file from https://www.openml.org/d/{number}, and give its path as the task."
        ) from None
    except (ValueError, KeyError) as error:
        is_sparse = "Sparse ARFF" in str(error)  # scikit-learn's advice is for its own callers
        reason = "it is stored as a sparse matrix, not as a table." if is_sparse else error.args[0]
        raise InputError(f"OpenML: {reason}") from None
    for note in notes:
        log.warning("OpenML: %s", note.message)
    if len(found.target_names) != 1:
        raise InputError("OpenML names no single target for it. Add `target: COLUMN`.")
    kind = "regression" if found.target.dtype.kind in "iuf" else "classification"
    return OpenmlTable(found.details["name"], found.frame, found.target_names[0], kind)
