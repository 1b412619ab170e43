"""Starting, joining and stopping Ray. No other file names anything that is private in Ray.

A *private* Ray is one that a study starts for itself. It must contact no address but loopback.
"""

import atexit
import ctypes
import gc
import logging
import os
import secrets
import shutil
import signal
import site
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import psutil
import ray
from ray import _raylet
from ray._private import ray_constants, utils, worker

import trainables
from analysis.environment import environment
from analysis.interrupts import exiting_on_terminate, uninterrupted
from study.execution import machine
from study.execution.head_monitor import HeadMonitor, reach
from trainables.config.isolation import import_path
from trainables.errors import InputError, StudyError
from trainables.shortages import (
    Need,
    address_space,
    full_disk,
    is_full,
    require_memory,
    require_space,
)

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
_PACKAGES = ("analysis", "depthsep", "study", "trainables")
_HOME_VARIABLES = ("HOME", "USERPROFILE")
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_NICENESS = "RAY_worker_niceness"
"""Workers add this to the niceness that they inherit. At Ray's 15, a busy process starves them."""
_VIRTUAL_BYTES, _REAL_BYTES = 0.6e9, 1.2e9
"""What connecting adds to this process's address space, and what a study on one worker uses."""
_OBJECT_STORE_SHARE = 0.1
_M_ARENA_MAX, _ARENAS = -8, 2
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
def _replaced(module: ModuleType, name: str, value: object) -> Iterator[None]:
    before = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, before)


@contextmanager
def _loopback_settings(token: dict[str, str]) -> Iterator[None]:
    """Two settings are read when Ray is imported, so the environment is too late for them.

    The first is the DNS lookup of `SETTINGS`. With the second, workers under `uv run` would fetch
    their packages.
    """
    with ExitStack() as undo:
        for name in ("ENABLE_RAY_CLUSTER", "RAY_ENABLE_UV_RUN_RUNTIME_ENV"):
            undo.enter_context(_replaced(ray_constants, name, False))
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
    with (
        # Ray would put two handlers of its own in the place of the caller's for SIGTERM.
        _replaced(utils, "set_sigterm_handler", lambda handler: None),
        _replaced(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
        # A driver that is half connected crashes Python as it exits.
        _replaced(worker, "connect", uninterrupted()(worker.connect)),
    ):
        ray.init(runtime_env=runtime_env, log_to_driver=False, configure_logging=False, **settings)


def _need() -> Need:
    virtual = (psutil.Process().memory_info().vms + _VIRTUAL_BYTES) / (1 - _OBJECT_STORE_SHARE)
    return Need("a study on Ray", virtual, _REAL_BYTES)


def _under_a_cap() -> tuple[dict[str, str], int | None]:
    """Settings, and a size for the object store, which Ray would take from the whole machine's."""
    cap = address_space()
    if cap is None:
        return {}, None
    # Or glibc reserves 64 MB for each of Ray's many threads.
    with suppress(AttributeError):  # another C library
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _ARENAS)
    object_store = int(_OBJECT_STORE_SHARE * min(cap, machine.memory_bytes()))
    return {"MALLOC_ARENA_MAX": str(_ARENAS)}, object_store


@contextmanager
def _deaf_children() -> Iterator[None]:
    """A closed terminal would end Ray's processes, and Ray then this one before it has tidied."""
    if os.name != "posix":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})  # children inherit that
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_private(scratch: Path, workers: int) -> None:
    real_home = dict.fromkeys(_HOME_VARIABLES, str(Path.home()))
    for_workers = {"PYTHONPATH": import_path(), _NICENESS: os.environ.get(_NICENESS, "0")}
    frugal, object_store = _under_a_cap()
    settings = private_home(scratch) | for_workers | _ONE_THREAD | QUICK_START | frugal
    with environment(settings), _deaf_children():
        try:
            _init(
                scratch,
                {"env_vars": real_home},
                address="local",
                num_cpus=workers,
                object_store_memory=object_store,
                include_dashboard=False,
                _temp_dir=str(scratch),
            )
        except Exception as error:
            if "timed out during startup" not in str(error):  # Ray gives it no type of its own
                raise
            raise StudyError(
                "Ray did not start in time, as happens on a very busy machine. Run the same "
                "command again."
            ) from error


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
    code = [str(Path(trainables.__file__).parents[1] / package) for package in _PACKAGES]
    try:
        if head != "auto":  # one try, where `ray.init` would make twenty
            _raylet.GcsClient(address=head)  # type: ignore[attr-defined]
        _init(scratch, {"py_modules": code, "env_vars": _ONE_THREAD}, address=head)
    except Exception as error:  # Ray has no one type for a wrong token, version or port
        raise InputError(f"--address: could not join the cluster at {head}: {error}") from None


@contextmanager
def _quiet_ray() -> Iterator[None]:
    with ExitStack() as undo, warnings.catch_warnings(action="ignore"):
        for logger in map(logging.getLogger, _RAY_LOGGERS):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


def _freeze(process: psutil.Process) -> list[psutil.Process]:
    """Stop a process and its descendants, so that none of them starts another unseen."""
    try:
        process.suspend()
        children = process.children()
    except psutil.Error:
        return []
    return [process, *(each for child in children for each in _freeze(child))]


def _is_of_private_ray(process: psutil.Process, scratch: Path) -> bool:
    """Only what `_start_private` began has this home and names it, with or without a parent."""
    names_it = str(scratch) in " ".join(process.cmdline()) and process.pid != os.getpid()
    return names_it and process.environ().get("HOME") == str(scratch)


def _private_ray(scratch: Path) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if _is_of_private_ray(process, scratch):
                found += [process, *process.children(recursive=True)]
    return found


def _shut_down(head: HeadMonitor | None) -> None:
    if head is None:  # Ray did not finish starting
        ray.shutdown()
        return
    if not head.busy:
        with suppress(StudyError):
            head.call(ray.shutdown)
    if head.busy:  # Ray is stuck, and Python must not wait for it on exit
        atexit.unregister(ray.shutdown)


def _disconnect(head: HeadMonitor | None, scratch: Path) -> None:
    processes = _private_ray(scratch)  # now, while workers can be told by their parent
    try:
        _shut_down(head)
    finally:
        for process in [*processes, *_private_ray(scratch)]:
            for each in _freeze(process):
                with suppress(psutil.Error):
                    each.kill()


def _current_head() -> HeadMonitor:
    return HeadMonitor(ray.get_runtime_context().gcs_address)


@contextmanager
def _connected(address: str | None, workers: int, scratch: Path) -> Iterator[HeadMonitor]:
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with _loopback_settings({} if address else token):
        head = None
        try:
            if address:
                _join(scratch, address)
            else:
                _start_private(scratch, workers)
            head = _current_head()
            yield head
        finally:
            with uninterrupted():
                _disconnect(head, scratch)


@contextmanager
def _scratch() -> Iterator[Path]:
    """A temporary folder with room in it. Ray keeps sockets there, whose paths must be short."""
    parent = tempfile.gettempdir()
    if os.name == "posix" and len(parent) > 20:
        parent = "/tmp"
    require_space(parent)
    scratch = Path(tempfile.mkdtemp(prefix="ds", dir=parent))
    try:
        yield scratch
    except Exception as error:
        if is_full(scratch):  # Ray then fails in any number of ways
            raise StudyError(full_disk(parent)) from error
        raise
    finally:
        with uninterrupted():
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def ray_session(address: str | None, workers: int) -> Iterator[Session]:
    """Run the body connected to Ray. One that the user has started is used, and left running."""
    with _one_session_at_a_time, _quiet_ray(), exiting_on_terminate(), _scratch() as scratch:
        if ray.is_initialized():
            yield Session(scratch, _current_head(), is_private=False)
            return
        require_memory(_need())
        checked = _checked_head(address) if address else None
        with _connected(checked, workers, scratch) as head:
            yield Session(scratch, head, is_private=address is None)
