"""The columns that say what a run was asked to do, read from the spec in its record."""

import json

from analysis.store.files import Json


def _grid(spec: Json) -> Json:
    model = spec.get("model", {"name": "mlp"})
    return {"task_name": spec["task"]["name"], "model": model["name"], **spec["training"]}


def _cycles(spec: Json) -> object:
    if spec["task"]["digest"] is not None:  # a user's parameter of that name could be anything
        return None
    cycles = spec["task"]["parameters"].get("cycles")
    return 3 * spec["d"] if cycles == "paper" else cycles


def _path(spec: Json) -> Json:
    method = spec["method"]
    return {
        "task_name": spec["task"]["name"],
        "cycles": _cycles(spec),
        "noise": spec["noise"],
        "solver_settings": json.dumps(method, sort_keys=True),
        **{name: method.get(name) for name in ("steps", "lr", "batch_size")},
    }


def facts(spec: Json) -> Json:
    read = {"grid": _grid, "path": _path}.get(spec["kind"])
    return read(spec) if read else {}
