"""A private Ray without the parts that only a cluster needs. They would double its start.

`ray.init` has no switches for these, so this leans on private names of the pinned version.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib import import_module
from typing import Any
from unittest.mock import Mock, patch

import psutil
import ray
from ray._private import services, utils
from ray._private.node import Node

SETTINGS = {
    "RAY_enable_metrics_collection": "0",
    # Workers start with Ray, and not with the first trial, and import what they will need.
    "RAY_enable_worker_prestart": "1",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_preload_python_modules": "trainables.worker_start",
}
_NOT_STARTED = ("start_api_server", "start_monitor", "start_log_monitor")


@contextmanager
def start(meanwhile: Callable[[], object]) -> Iterator[None]:
    """For `ray.init`, which will call `meanwhile` just before it would wait for its node."""
    wait_for_node: Callable[..., Any] = services.get_node

    def use_the_wait(*arguments: Any) -> Any:
        meanwhile()
        return wait_for_node(*arguments)

    skipped: dict[str, Any] = dict.fromkeys(_NOT_STARTED, Mock())
    with (
        patch.multiple(Node, **skipped),
        # Then Ray takes itself for a minimal install, and starts a smaller agent.
        patch.object(utils, "get_dashboard_dependency_error", ImportError),
        patch.object(services, "get_node", use_the_wait),
    ):
        yield


def end_at_once_on_shutdown() -> None:
    """Ray would give each process a second to tidy up, though none holds anything to save."""
    node = ray._private.worker._global_node
    assert node is not None
    kill_own_processes = node.kill_all_processes

    def kill_all(**_: object) -> None:
        workers = []
        for started in node.all_processes.get("raylet", []):
            with suppress(psutil.Error):
                workers += psutil.Process(started.process.pid).children(recursive=True)
        kill_own_processes(check_alive=False, allow_graceful=False, wait=True)
        for worker in workers:
            with suppress(psutil.Error):
                worker.kill()

    node.kill_all_processes = kill_all


def on_started_workers() -> AbstractContextManager[object]:
    """For Tune, whose variables would make Ray start new workers. A private Ray's inherit them."""
    tune_settings = import_module("ray.tune.execution.class_cache")
    return patch.multiple(tune_settings, DEFAULT_ENV_VARS={}, ENV_VARS_TO_PROPAGATE=set())
