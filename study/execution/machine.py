"""What this process may use. In a container that can be far less than the machine has."""

import os


def cores() -> int:
    from ray._private.utils import get_num_cpus  # reads the limits of cgroups

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = get_num_cpus(override_docker_cpu_warning=True, truncate=True)
    return max(1, int(min(allowed or 1, quota)))


def memory() -> int:
    """In bytes."""
    from ray._common.utils import get_system_memory

    return int(get_system_memory())
