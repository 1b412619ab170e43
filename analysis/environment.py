"""Setting environment variables for a while, for the processes that are started meanwhile."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


@contextmanager
def environment(settings: dict[str, str], restored: Iterable[str] = ()) -> Iterator[None]:
    """Set variables for the body. Afterwards they, and those in `restored`, are as before."""
    before = {name: os.environ.get(name) for name in (*settings, *restored)}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
