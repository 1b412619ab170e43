"""Compiling kernels with numba, and keeping them on disk for the next process."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

_HERE = Path(__file__).parent


def _sources_digest() -> str:
    """numba notices a change to a kernel's own file, but not to the files that it calls."""
    paths = sorted([_HERE / "simd.py", *_HERE.glob("*kernels.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


@cache
def _cache_folder() -> str | None:
    """The first place that can be written to, or None if there is none."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for place in filter(None, [numba.config.CACHE_DIR, _HERE / "__pycache__", home]):
        folder = Path(place, f"depthsep-kernels-{_sources_digest()}")
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return str(folder)
    return None


def kernel(*signature: str, **options: Any) -> Callable[[Any], Any]:
    """`numba.njit`, with a cache that lasts only as long as the kernels' sources stay the same."""

    def decorate(function: Any) -> Any:
        folder, users_folder = _cache_folder(), numba.config.CACHE_DIR
        numba.config.CACHE_DIR = folder or users_folder
        try:
            return numba.njit(*signature, cache=folder is not None, **options)(function)
        finally:
            numba.config.CACHE_DIR = users_folder

    return decorate
