"""The cores and memory that this process may use, which a container or a job can limit."""

import math
import os

import joblib
import psutil

from trainables.shortages import cgroup_memory


def cores() -> int:
    return int(joblib.cpu_count())


def _slurm_memory() -> float:
    """What the job was granted on this node. Not every site enforces that with a cgroup."""
    a_node, a_cpu, cpus = (
        int(os.environ.get(f"SLURM_{name}") or 0)
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return (a_node or a_cpu * cpus) * 2**20 or math.inf  # 0 asks for the whole node


def memory_bytes() -> int:
    return int(min(psutil.virtual_memory().total, cgroup_memory(), _slurm_memory()))
