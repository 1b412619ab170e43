"""The cores and memory that this process may use, which a container can limit."""

from contextlib import suppress
from pathlib import Path

import joblib
import psutil

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def cores() -> int:
    return int(joblib.cpu_count())


def memory_bytes() -> int:
    limits = [psutil.virtual_memory().total]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # without a limit, the file is absent or says "max"
            limits.append(int(Path(path).read_text()))
    return min(limits)
