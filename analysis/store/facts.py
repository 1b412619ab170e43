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


def _sample(spec: Json) -> Json:
    noise = spec.get("noise", 0.0)
    return {"task_name": spec["task"]["name"], "cycles": _cycles(spec), "noise": noise}


def _path(spec: Json) -> Json:
    method, route = spec["method"], spec.get("route", [])
    return _sample(spec) | {
        "warm_from": route[-2] if len(route) > 1 else None,
        "solver_settings": json.dumps(method, sort_keys=True),
        **{name: method.get(name) for name in ("steps", "lr", "batch_size")},
    }


def facts(spec: Json) -> Json:
    read = {"grid": _grid, "path": _path, "certificate": _sample}.get(spec["kind"])
    return read(spec) if read else {}
