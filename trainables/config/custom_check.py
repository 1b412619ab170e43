"""The start-up check of a user's task. It runs that code, so it belongs in a child process."""

import inspect
import re
from dataclasses import dataclass
from typing import Any

from trainables.data.arrays import Dataset
from trainables.data.tasks.custom import draw_probe, task_digest
from trainables.data.tasks.sampling import ContractError, TaskFunction
from trainables.data.tasks.sources import TaskCode
from trainables.data.user_code import UserCode, load_function
from trainables.quantities import as_number
from trainables.sections import check_keys


@dataclass(frozen=True)
class CustomTask:
    name: str
    code: UserCode
    given: dict[str, Any]
    dims: list[int | None]
    """None stands for a grid, where `d` is a parameter like any other."""


@dataclass(frozen=True)
class Probe:
    code: TaskCode
    inputs: int = 1
    outputs: int = 1


@dataclass(frozen=True)
class Checked:
    parameters: dict[str, Any]
    changed: dict[str, Any]
    """The parameters that differ from their defaults."""
    probes: list[Probe]
    """There is a probe for each of the task's `dims`."""


def _declared(function: TaskFunction) -> dict[str, inspect.Parameter]:
    own = list(inspect.signature(function).parameters.values())[2:]
    return {p.name: p for p in own if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


def _value(value: Any, parameter: inspect.Parameter | None) -> Any:
    """20K is a number, unless the function asks for text."""
    default = parameter.default if parameter else None
    annotation = parameter.annotation if parameter else None
    types = set(re.findall(r"\w+", inspect.formatannotation(annotation)))
    takes_numbers = isinstance(default, int | float) or bool(types & {"int", "float"})
    takes_text = isinstance(default, str) or "str" in types
    is_code = isinstance(value, str) and re.fullmatch(r"0\d+", value)
    return value if (takes_text or is_code) and not takes_numbers else as_number(value)


def _parameters(function: TaskFunction, given: dict[str, Any], swept: bool) -> dict[str, Any]:
    """The given parameters, checked against the function's signature."""
    declared, signature = _declared(function), inspect.signature(function)
    takes_any = any(p.kind == p.VAR_KEYWORD for p in signature.parameters.values())
    if swept and declared.pop("d", None) is None and not takes_any:
        raise ValueError("a separation task needs a parameter d, and this one has none")
    if not takes_any:
        check_keys(given, declared, "parameter")
    for key, parameter in declared.items():
        if parameter.default is parameter.empty and key not in given:
            raise ValueError(f"the parameter {key!r} has no default. Give it a value")
    return {key: _value(value, declared.get(key)) for key, value in given.items()}


def _probe(function: TaskFunction, task: CustomTask, parameters: dict[str, Any]) -> Probe:
    text, path = task.code.text, task.code.path
    try:
        loaded_again = load_function(task.code, task.name)  # as each run will
        samples = [draw_probe(each, parameters) for each in (function, function, loaded_again)]
    except ContractError:
        raise
    except (Exception, SystemExit):  # its runs will fail too, and say why
        return Probe(TaskCode(text, path))
    codes = [TaskCode(text, path, each, scales_target=not each.has_classes) for each in samples]
    if len({*map(task_digest, codes)}) > 1:
        raise ValueError("one seed gave two samples. Draw all random numbers from `generator`")
    data = Dataset(*samples)
    return Probe(codes[0], data.inputs, data.outputs)


def check_task(task: CustomTask) -> Checked:
    try:
        function = load_function(task.code, task.name)
        arguments = len(inspect.signature(function).parameters)
    except (Exception, SystemExit) as error:
        raise ValueError(f"it did not load: {type(error).__name__}: {error}") from None
    if arguments < 2:
        raise ValueError("it must be a function of (rows, generator, ...)")
    parameters = _parameters(function, task.given, swept=task.dims != [None])
    defaults = {key: parameter.default for key, parameter in _declared(function).items()}
    changed = {k: v for k, v in parameters.items() if k not in defaults or v != defaults[k]}
    each_d = [parameters if d is None else {**parameters, "d": d} for d in task.dims]
    return Checked(parameters, changed, [_probe(function, task, p) for p in each_d])
