"""The cores and memory that this process may use, which a container can limit."""

import joblib
import psutil

from trainables.shortages import cgroup_memory


def cores() -> int:
    return int(joblib.cpu_count())


def memory_bytes() -> int:
    return int(min(psutil.virtual_memory().total, cgroup_memory()))
