"""Starting a private Ray on loopback, or joining a cluster.

Ray reads most of its settings when it is imported, so nothing here imports it before then.
"""

import ipaddress
import logging
import os
import secrets
import site
import socket
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import trainables
from analysis.errors import InputError

_CODE = Path(trainables.__file__).parent

SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "RAY_SCHEDULER_EVENTS": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # the store is the only state
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # the searcher sets the real limit
}
# Otherwise Ray finds its own address by pointing a socket at a public DNS server.
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.CRITICAL}


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def private_home(scratch: Path) -> dict[str, str]:
    """A head queries the clouds' metadata addresses unless its home holds this file."""
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    return {"HOME": str(scratch), "PYTHONUSERBASE": site.getuserbase()}


def _start_local(scratch: Path, workers: int) -> None:
    import ray

    path = os.pathsep.join(filter(None, [str(_CODE.parent), os.environ.get("PYTHONPATH")]))
    for_workers = {"HOME": str(Path.home())}
    with _environment(private_home(scratch) | _ONE_THREAD | {"PYTHONPATH": path}):
        ray.init(
            address="local",
            num_cpus=workers,
            include_dashboard=False,
            runtime_env={"env_vars": for_workers},
            _node_ip_address="127.0.0.1",
            _temp_dir=str(scratch),
            **_QUIET,
        )


def _own_address(address: str) -> str | None:
    """This machine's address as the head sees it. Ray itself would retry for minutes."""
    if address == "auto":
        return None
    host, _, port = address.rpartition(":")
    if "://" in address or not host or not port.isdigit():
        raise InputError(f"--address: {address!r} must be HOST:PORT (the head's) or auto.")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout=8) as connection:
            return str(connection.getsockname()[0])
    except (OSError, OverflowError) as error:
        raise InputError(
            f"--address: cannot reach a Ray head at {address} ({error}). Check that it is "
            "running, or leave out --address and RAY_ADDRESS to run on this machine."
        ) from None


def _join(address: str, own: str | None) -> None:
    import ray

    try:
        ray.init(
            address=address,
            runtime_env={"py_modules": [str(_CODE)], "env_vars": _ONE_THREAD},
            _node_ip_address=own,
            **_QUIET,
        )
    except Exception as error:  # Ray has no one type for a wrong token, version or port
        raise InputError(f"--address: could not join the cluster at {address}: {error}") from None


def _settings(address: str | None, own: str | None) -> dict[str, str]:
    if address is None:
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        return SETTINGS | LOOPBACK | token
    impatient = {"RAY_py_gcs_connect_timeout_s": "10", "RAY_NUM_REDIS_GET_RETRIES": "1"}
    on_loopback = own is not None and ipaddress.ip_address(own).is_loopback
    return SETTINGS | impatient | (LOOPBACK if on_loopback else {})


@contextmanager
def ray_session(address: str | None, workers: int) -> Iterator[Path]:
    """Run the body connected to Ray, and give it a scratch folder that goes away afterwards."""
    own = _own_address(address) if address else None
    short = "/tmp" if os.name == "posix" and len(tempfile.gettempdir()) > 20 else None
    with (
        # Ray keeps sockets in here, and their paths must be short.
        tempfile.TemporaryDirectory(prefix="ds", dir=short, ignore_cleanup_errors=True) as scratch,
        _environment(_settings(address, own)),
        warnings.catch_warnings(action="ignore"),
    ):
        import ray

        try:
            # Workers import from the driver's folder first, where a user's files could shadow ours.
            with chdir(scratch):
                if address:
                    _join(address, own)
                else:
                    _start_local(Path(scratch), workers)
            yield Path(scratch)
        finally:
            ray.shutdown()
