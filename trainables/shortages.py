"""Naming a lack of memory or of disk space, which libraries report in many ways, or not at all."""

import math
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from trainables.errors import DepthsepError, StudyError

if sys.platform == "linux":
    import resource

_NO_MEMORY = re.compile(
    r"bad_alloc|(can't|cannot|failed to|unable to) allocate|out of memory|failed to map segment",
    re.IGNORECASE,
)
_NEARLY_ALL = 0.9
_LEAST_FREE_BYTES = 10e6
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


class Need(NamedTuple):
    """The least bytes of memory with which something works."""

    name: str
    virtual: float
    real: float


TO_READ = Need("depthsep", 0.8e9, 0.15e9)
TO_TRAIN = Need("training", 1.6e9, 0.4e9)


def _limit_files() -> Iterator[Path]:
    """Slurm and systemd put a process in a nested cgroup, and each one above it counts too."""
    lines = _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []
    for _, controllers, name in (line.split(":", 2) for line in lines):
        group = Path(name.lstrip("/"))
        for each in (group, *group.parents):
            if not controllers:
                yield _CGROUPS / each / "memory.max"
            elif "memory" in controllers.split(","):
                yield _CGROUPS / "memory" / each / "memory.limit_in_bytes"


def cgroup_memory() -> float:
    """The bytes that a container or a job may use in all."""
    limits = [math.inf]
    for path in _limit_files():
        with suppress(OSError, ValueError):  # without a limit, the file is absent or says "max"
            limits.append(int(path.read_text()))
    return min(limits)


def address_space() -> int | None:
    """The bytes that `ulimit -v` or `ulimit -d` allows each process, if either is set."""
    if sys.platform != "linux":  # other systems do not enforce them
        return None
    caps = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min((cap for cap in caps if cap != resource.RLIM_INFINITY), default=None)


def _capped(cap: int) -> str:
    return f"ulimit allows a process {cap / 1e9:.3g} GB of virtual memory"


def require_memory(need: Need) -> None:
    """Refuse beforehand, as a process that meets a cap may hang, abort or be killed."""
    cap, real = address_space(), cgroup_memory()
    if cap is not None and cap < need.virtual:
        allowed, needed = _capped(cap), need.virtual
    elif real < need.real:
        allowed, needed = f"this container or job may use {real / 1e9:.2g} GB", need.real
    else:
        return
    raise StudyError(
        f"Not enough memory: {allowed}, and {need.name} needs {needed / 1e9:.2g} GB. "
        "Raise the limit."
    )


def _is_near(cap: int) -> bool:
    peak = re.search(rb"VmPeak:\s*(\d+) kB", Path("/proc/self/status").read_bytes())
    return peak is not None and int(peak[1]) * 1024 > _NEARLY_ALL * cap


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__context__


def _lack_of_memory(error: Exception) -> str | None:
    cap = address_space()
    said = any(isinstance(e, MemoryError) or _NO_MEMORY.search(str(e)) for e in _causes(error))
    # At the cap, a library that cannot load or start a thread may raise anything.
    if cap is not None and (said or (_is_near(cap) and not isinstance(error, OSError))):
        return f"Not enough memory: {_capped(cap)}. Raise the limit."
    return "Not enough memory. Free some, or use fewer workers or less data." if said else None


def full_disk(folder: Path | str) -> str:
    return (
        f"No space left for temporary files in {folder}. Free some, or set TMPDIR to a short path."
    )


def is_full(folder: Path | str) -> bool:
    return shutil.disk_usage(folder).free < _LEAST_FREE_BYTES


def require_space(folder: Path | str) -> None:
    """Refuse a temporary folder without room, in which a process would fail without a word."""
    if is_full(folder):
        raise StudyError(full_disk(folder))


def _lack_of_space() -> str | None:
    try:
        temporary = tempfile.gettempdir()
    except FileNotFoundError:  # Python could write to none of them
        return full_disk("any of the usual folders")
    return full_disk(temporary) if Path(temporary).exists() and is_full(temporary) else None


@contextmanager
def naming_shortages() -> Iterator[None]:
    """Turn an error that comes from a lack of memory, or of temporary space, into a StudyError."""
    try:
        yield
    except DepthsepError:
        raise
    except Exception as error:
        if shortage := _lack_of_memory(error) or _lack_of_space():
            raise StudyError(shortage) from error
        raise
