"""The suite's public tables, which are downloaded on first use."""

import fnmatch
import os
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from trainables.errors import InputError
from trainables.paths import user_path
from trainables.sections import suggestion
from trainables.words import series

SUITE, OPENML = "suite:", "openml:"
LARGE = "large"


@dataclass(frozen=True)
class SuiteTable:
    file: str
    kind: str
    target: str
    credit: str
    url: str
    sha256: str
    drop: list[str] | None = None
    categorical: list[str] | None = None
    large: bool = False


@cache
def suite() -> dict[str, SuiteTable]:
    entries = tomllib.loads(Path(__file__).with_name("suite.toml").read_text("utf-8"))
    return {name: SuiteTable(**facts) for name, facts in entries.items()}


def suite_names(pattern: str) -> list[str]:
    """The tables that a name stands for. `large` is the large ones, which no pattern matches."""
    if pattern in suite():
        return [pattern]
    if pattern == LARGE:
        return [name for name, table in suite().items() if table.large]
    return fnmatch.filter([name for name, table in suite().items() if not table.large], pattern)


def suite_table(name: str) -> SuiteTable:
    if name == LARGE:
        raise InputError(f"it names several tables. Choose one: {series(suite_names(name))}.")
    if name not in suite():
        raise InputError(f"the suite has no table {name!r}. {suggestion(name, suite())}")
    return suite()[name]


def data_folder() -> Path:
    import pooch  # it imports requests, which is slow

    return user_path(os.environ.get("DEPTHSEP_DATA") or pooch.os_cache("depthsep"))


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
