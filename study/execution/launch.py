"""Starting a private Ray on loopback, joining a cluster, or using the Ray that the user started.

Ray reads some settings when it is imported, which the caller may have done already. So each is set
both in the environment, for Ray's own processes, and in the imported module. That takes a few of
Ray's private names, which is why its version is pinned.
"""

import atexit
import logging
import os
import secrets
import signal
import site
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray._private import ray_constants, services
from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]
from ray.job_config import JobConfig

import trainables
from analysis.errors import InputError, StudyError
from study.execution import lean
from study.execution.head import Head, reach
from study.planning.isolation import import_path
from trainables.homes import HOMES, REAL_HOME

SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    # Otherwise Ray finds its own address by pointing a socket at a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Otherwise Ray ends the whole process a minute after it loses its head.
    "RAY_gcs_rpc_server_reconnect_timeout_s": "100000000",
}
_CONSTANTS = {"ENABLE_RAY_CLUSTER": 0, "RAY_ENABLE_UV_RUN_RUNTIME_ENV": 0, "AUTOSCALER_EVENTS": 0}
_IMPATIENT = {"RAY_py_gcs_connect_timeout_s": "10"}
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_RAY_LOGGERS = ("ray", "ray.tune", "ray.train", "ray.air")

Meanwhile = Callable[[], object]
"""Work for the time in which a private Ray is starting."""

_one_session_at_a_time = threading.RLock()


@dataclass(frozen=True)
class Session:
    scratch: Path
    """A folder that goes away afterwards."""
    head: Head
    is_private: bool
    """Whether this Ray was started for the study alone."""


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


def private_home(scratch: Path) -> dict[str, str]:
    """A head queries the clouds' metadata addresses unless its home holds this file."""
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    return dict.fromkeys(HOMES, str(scratch)) | {"PYTHONUSERBASE": site.getuserbase()}


class _Job(JobConfig):
    def _runtime_env_has_working_dir(self) -> bool:
        """Or else workers import from the caller's folder, where a user's file could hide ours."""
        return True


def _init(**settings: Any) -> None:
    on_main_thread = threading.current_thread() is threading.main_thread()
    handler = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(job_config=_Job(), log_to_driver=False, configure_logging=False, **settings)
    finally:
        if on_main_thread and handler is not None:
            signal.signal(signal.SIGTERM, handler)  # Ray sets its own, which exits


def _start_private(scratch: Path, workers: int, meanwhile: Meanwhile) -> None:
    for_workers = {"PYTHONPATH": import_path(), REAL_HOME: str(Path.home())} | _ONE_THREAD
    with environment(private_home(scratch) | for_workers | lean.SETTINGS), lean.start(meanwhile):
        _init(
            address="local",
            num_cpus=workers,
            include_dashboard=False,
            _node_ip_address="127.0.0.1",
            _temp_dir=str(scratch),
        )
    lean.end_at_once_on_shutdown()


def _checked_head(address: str) -> str:
    """Ray itself would retry for minutes."""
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
    if not services.find_node_ids():
        raise InputError(
            f"--address: this machine is not a node of the cluster at {address}. Run the command "
            "on one that is, or submit it as a Ray job."
        )
    return head


def _join(head: str) -> None:
    """Given no address of its own, Ray takes that of the node on this machine."""
    code = str(Path(trainables.__file__).parent)
    try:
        _init(address=head, runtime_env={"py_modules": [code], "env_vars": _ONE_THREAD})
    except Exception as error:  # Ray has no one type for a wrong token, version or port
        raise InputError(f"--address: could not join the cluster at {head}: {error}") from None


def _read_settings_again() -> None:
    """Ray's core keeps the first settings and token that it saw."""
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _quiet_ray() -> Iterator[None]:
    loggers = {logger: logger.level for logger in map(logging.getLogger, _RAY_LOGGERS)}
    try:
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger, level in loggers.items():
            logger.setLevel(level)


def _disconnect(head: Head) -> None:
    if not head.busy:
        with suppress(StudyError):
            head.call(ray.shutdown)
    node = ray._private.worker._global_node
    if head.busy and node is not None:  # Ray is stuck: end its processes, and do not wait for it
        atexit.unregister(ray.shutdown)
        node.kill_all_processes(check_alive=False, allow_graceful=False)


def _current_head() -> Head:
    return Head(ray.get_runtime_context().gcs_address)


@contextmanager
def _connected(
    address: str | None, workers: int, scratch: Path, meanwhile: Meanwhile
) -> Iterator[Head]:
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    settings = SETTINGS | (_IMPATIENT if address else token)
    constants: dict[str, Any] = _CONSTANTS | ({"NUM_REDIS_GET_RETRIES": 1} if address else {})
    with ExitStack() as undo:
        undo.callback(_read_settings_again)
        # Ray points `breakpoint()` at its own debugger, which must not outlast it.
        undo.enter_context(environment(settings, restored=["PYTHONBREAKPOINT"]))
        undo.enter_context(patch.multiple(ray_constants, **constants))
        _read_settings_again()
        try:
            if address:
                _join(address)
            else:
                _start_private(scratch, workers, meanwhile)
            head = _current_head()
        except BaseException:
            ray.shutdown()
            raise
        undo.callback(_disconnect, head)
        yield head


@contextmanager
def ray_session(
    address: str | None, workers: int, meanwhile: Meanwhile = lambda: None
) -> Iterator[Session]:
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
        with _connected(checked, workers, Path(scratch), meanwhile) as head:
            yield Session(Path(scratch), head, is_private=address is None)
