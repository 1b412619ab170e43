"""The columns that say what a run was asked to do, read from the spec in its record.

A spec leaves out whatever has its default. The classes of models and solvers need torch, so their
defaults are repeated here, and a test compares the two.
"""

import json

from analysis.store.files import Json
from trainables.settings import Training

_TRAINING = dict(Training())
_PAPERS_MLP = {"init": "kaiming", "activation": "relu", "residual": False, "norm": "none"}


def _model(stored: Json) -> Json:
    settings = {key: value for key, value in stored.items() if key not in ("name", "code")}
    name = settings.pop("function", stored["name"])
    columns = {"model": name, "model_settings": json.dumps(settings, sort_keys=True)}
    if name != "mlp":
        return columns
    return columns | {key: settings.get(key, default) for key, default in _PAPERS_MLP.items()}


def _task(spec: Json) -> Json:
    return {"task_name": spec["task"]["name"], "task_digest": spec["task"]["digest"]}


def _without_code(settings: Json) -> Json:
    return {key: value for key, value in settings.items() if key != "optimizer_code"}


def _grid(spec: Json) -> Json:
    training = _without_code(_TRAINING | spec["training"])
    if training["optimizer"] != "sgd":
        training["momentum"] = None
    asked = _task(spec) | {"engine": spec["compute"]["engine"]}
    asked["fresh_rows"] = spec.get("fresh_rows", 0)
    asked |= spec.get("distillation", {})
    return asked | _model(spec.get("model", {"name": "mlp"})) | training


def _sample(spec: Json) -> Json:
    return _task(spec) | {"noise": spec.get("noise", 0.0)}


def _certificate(spec: Json) -> Json:
    return _sample(spec) | {"penalise_biases": spec.get("penalise_biases", True)}


def _penalised_model(stored: Json) -> Json:
    settings = {key: value for key, value in stored.items() if key != "custom"}
    custom = stored.get("custom", {"name": "mlp"})
    return {"linear_layers": 0, "penalise_biases": True} | settings | _model(custom | settings)


def _path(spec: Json) -> Json:
    method, route = _without_code(spec["method"]), spec.get("route", [])
    descent = {"engine": spec["compute"]["engine"], "optimizer": method.get("optimizer", "adamw")}
    descent["average"] = method.get("average", 0.0)
    return (
        _sample(spec)
        | (descent if "widths" in method else {})
        | _penalised_model(spec.get("model", {}))
        | {
            "warm_from": route[-2] if len(route) > 1 else None,
            "solver_settings": json.dumps(method, sort_keys=True),
            **{name: method.get(name) for name in ("steps", "lr", "batch_size")},
        }
    )


def facts(spec: Json) -> Json:
    readers = {
        "grid": _grid,
        "fit": _grid,
        "path": _path,
        "certificate": _certificate,
        "boosting": _task,
    }
    read = readers.get(spec["kind"])
    return read(spec) if read else {}
