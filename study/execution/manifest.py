"""Build a results folder's manifest: its config, package versions and hardware."""

import platform
from datetime import UTC, datetime
from functools import cache
from importlib import metadata

from analysis.store.config_file import AS_GIVEN
from analysis.store.files import Json
from study.execution import machine
from study.planning.plan import Plan

_PACKAGES = ("depthsep", "torch", "numba", "numpy", "scipy", "ray", "optuna", "pandas")


@cache
def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def hardware() -> Json:
    import torch

    return {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": str(torch.cpu.get_capabilities().get("cpu_name", platform.processor())),
        "cores": machine.cores(),
        "memory_gb": round(machine.memory_bytes() / 1e9),
    }


def manifest(plan: Plan, planned_runs: int, as_given: Json) -> Json:
    return {
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
        "config": plan.config,
        AS_GIVEN: as_given,
        "tables": plan.tables,
        "compute": plan.compute.model_dump(),
        "planned_runs": planned_runs,
        "versions": {"python": platform.python_version()} | {p: _version(p) for p in _PACKAGES},
        "hardware": hardware(),
    }
