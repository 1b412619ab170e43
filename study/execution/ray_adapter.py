"""Starting, joining and stopping Ray. No other file names anything that is private in Ray.

A *private* Ray is one that a study starts for itself. It must contact no address but loopback.
"""

import atexit
import gc
import logging
import os
import secrets
import signal
import site
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import ray
from ray import _raylet
from ray._private import ray_constants

import trainables
from analysis.environment import environment
from analysis.errors import InputError, StudyError
from study.execution.head_monitor import HeadMonitor, reach
from study.planning.isolation import import_path

SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    # Otherwise Ray finds its own address by pointing a socket at a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Otherwise Ray ends the whole process a minute after it loses its head.
    "RAY_gcs_rpc_server_reconnect_timeout_s": "100000000",
    "RAY_py_gcs_connect_timeout_s": "10",
}
QUICK_START = {
    "RAY_enable_metrics_collection": "0",
    # Tune cannot use workers that were started ahead of it.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}
_HOME_VARIABLES = ("HOME", "USERPROFILE")
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_RAY_LOGGERS = ("ray", "ray.tune", "ray.train", "ray.air")

_one_session_at_a_time = threading.RLock()


@dataclass(frozen=True)
class Session:
    scratch: Path
    """A temporary folder, which is removed when the session ends."""
    head: HeadMonitor
    is_private: bool


def end_worker(trial: Any) -> None:
    """Kill the worker of a Tune trial. Tune itself can only ask a trial to stop."""
    ray.kill(trial.temporary_state.ray_actor)


def lost_track_of_a_worker(error: KeyError) -> bool:
    """Tune raises this when a worker dies just as it is being released."""
    return type(error.args[0]).__name__ == "TrackedActor"


def private_home(scratch: Path) -> dict[str, str]:
    """Move the home to `scratch`. A head queries cloud metadata unless its home has this file."""
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    return dict.fromkeys(_HOME_VARIABLES, str(scratch)) | {"PYTHONUSERBASE": site.getuserbase()}


def _reload_settings() -> None:
    """Ray's core would keep the first settings and token that this process had."""
    _raylet.Config.initialize("")  # type: ignore[attr-defined]
    _raylet.AuthenticationTokenLoader.instance().reset_cache()  # type: ignore[attr-defined]


@contextmanager
def _loopback_settings(token: dict[str, str]) -> Iterator[None]:
    """Two settings are read when Ray is imported, so the environment is too late for them.

    The first is the DNS lookup of `SETTINGS`. With the second, workers under `uv run` would fetch
    their packages.
    """
    with ExitStack() as undo:
        for name in ("ENABLE_RAY_CLUSTER", "RAY_ENABLE_UV_RUN_RUNTIME_ENV"):
            undo.callback(setattr, ray_constants, name, getattr(ray_constants, name))
            setattr(ray_constants, name, False)
        undo.callback(_reload_settings)
        # Ray points `breakpoint()` at its own debugger, which must not outlast it.
        undo.enter_context(environment(SETTINGS | token, restored=["PYTHONBREAKPOINT"]))
        _reload_settings()
        yield


def _init(scratch: Path, runtime_env: dict[str, Any], **settings: Any) -> None:
    if "RAY_JOB_CONFIG_JSON_ENV_VAR" not in os.environ:  # a Ray job brings its own folder
        # Or else workers would import from the caller's folder, where a file could hide ours.
        (scratch / "work").mkdir()
        runtime_env["working_dir"] = str(scratch / "work")
    # A worker's imports make millions of objects, none of them garbage.
    runtime_env["worker_process_setup_hook"] = lambda: gc.set_threshold(100_000)
    handler = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(runtime_env=runtime_env, log_to_driver=False, configure_logging=False, **settings)
    finally:
        if threading.current_thread() is threading.main_thread() and handler is not None:
            signal.signal(signal.SIGTERM, handler)  # Ray sets its own, which exits


def _start_private(scratch: Path, workers: int) -> None:
    real_home = dict.fromkeys(_HOME_VARIABLES, str(Path.home()))
    for_workers = {"PYTHONPATH": import_path()} | _ONE_THREAD
    with environment(private_home(scratch) | for_workers | QUICK_START):
        _init(
            scratch,
            {"env_vars": real_home},
            address="local",
            num_cpus=workers,
            include_dashboard=False,
            _temp_dir=str(scratch),
        )


def _checked_head(address: str) -> str:
    """Refuse a head that cannot be joined, where Ray itself would retry for minutes."""
    if address == "auto":
        return address
    host, _, port = address.rpartition(":")
    if "://" in address or not host or not port.isdigit():
        raise InputError(f"--address: {address!r} must be HOST:PORT (the head's) or auto.")
    try:
        head = reach(address, 8)
    except (OSError, OverflowError, UnicodeError) as error:
        raise InputError(
            f"--address: cannot reach a Ray head at {address} ({error}). Check that it is "
            "running, or leave out --address and RAY_ADDRESS to run on this machine."
        ) from None
    if not any("raylet" in (each.info["name"] or "") for each in psutil.process_iter(["name"])):
        raise InputError(
            f"--address: this machine is not a node of the cluster at {address}. Run the command "
            "on one that is, or submit it as a Ray job."
        )
    return head


def _join(scratch: Path, head: str) -> None:
    code = str(Path(trainables.__file__).parent)
    try:
        if head != "auto":  # one try, where `ray.init` would make twenty
            _raylet.GcsClient(address=head)  # type: ignore[attr-defined]
        _init(scratch, {"py_modules": [code], "env_vars": _ONE_THREAD}, address=head)
    except Exception as error:  # Ray has no one type for a wrong token, version or port
        raise InputError(f"--address: could not join the cluster at {head}: {error}") from None


@contextmanager
def _quiet_ray() -> Iterator[None]:
    with ExitStack() as undo, warnings.catch_warnings(action="ignore"):
        for logger in map(logging.getLogger, _RAY_LOGGERS):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


def _processes_using(scratch: Path) -> list[psutil.Process]:
    """Find the processes of a private Ray, which all name its folder, and their workers."""
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if str(scratch) in " ".join(child.cmdline()):
                found += [child, *child.children(recursive=True)]
    return found


def _disconnect(head: HeadMonitor, scratch: Path) -> None:
    processes = _processes_using(scratch)
    if not head.busy:
        with suppress(StudyError):
            head.call(ray.shutdown)
    if head.busy:  # Ray is stuck, and Python must not wait for it on exit
        atexit.unregister(ray.shutdown)
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _current_head() -> HeadMonitor:
    return HeadMonitor(ray.get_runtime_context().gcs_address)


@contextmanager
def _connected(address: str | None, workers: int, scratch: Path) -> Iterator[HeadMonitor]:
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with _loopback_settings({} if address else token):
        try:
            if address:
                _join(scratch, address)
            else:
                _start_private(scratch, workers)
            head = _current_head()
        except BaseException:
            ray.shutdown()
            raise
        try:
            yield head
        finally:
            _disconnect(head, scratch)


@contextmanager
def ray_session(address: str | None, workers: int) -> Iterator[Session]:
    """Run the body connected to Ray. One that the user has started is used, and left running."""
    # Ray keeps sockets in the scratch folder, and their paths must be short.
    short = "/tmp" if os.name == "posix" and len(tempfile.gettempdir()) > 20 else None
    with (
        _one_session_at_a_time,
        _quiet_ray(),
        tempfile.TemporaryDirectory(prefix="ds", dir=short, ignore_cleanup_errors=True) as scratch,
    ):
        if ray.is_initialized():
            yield Session(Path(scratch), _current_head(), is_private=False)
            return
        checked = _checked_head(address) if address else None
        with _connected(checked, workers, Path(scratch)) as head:
            yield Session(Path(scratch), head, is_private=address is None)
