"""From a task's entry in a config to something that runs can use."""

import hashlib
import inspect
import tokenize
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from analysis.errors import InputError
from study.config.schema import TaskEntry
from study.tabular.options import TableOptions
from trainables.data import Dataset, Split
from trainables.quantities import as_number
from trainables.sections import suggestion
from trainables.specs import TaskRef, Training
from trainables.tasks.built_in import BUILT_IN, PROTOCOLS, TaskFunction
from trainables.tasks.sampling import ContractError, draw, load_function

_PROBE_ROWS = 256


@dataclass(frozen=True)
class Task:
    label: str
    ref: TaskRef
    protocol: Training
    inputs: int
    outputs: int
    source: str | Dataset | None = None


def _digest(text: str, *splits: Split) -> str:
    hasher = hashlib.sha256(text.encode())
    for split in splits:
        hasher.update(str(split.x.shape).encode())
        hasher.update(np.ascontiguousarray(split.x).data)
        hasher.update(np.ascontiguousarray(split.y).data)
    return hasher.hexdigest()[:24]


def table_task(label: str, data: Dataset) -> Task:
    """Minibatch training, with about the same number of steps whatever the table's size."""
    rows = len(data.train)
    batch_size = 64 if rows <= 2000 else 128 if rows <= 20_000 else 512
    epochs = int(np.clip(6000 * batch_size // rows, 10, 400))
    protocol = Training(
        lr=1e-2,
        weight_decay=1e-2,
        max_epochs=epochs,
        patience=epochs // 2,
        batch_size=batch_size,
        checkpoint="loss",
        train_rows=rows + len(data.val),
        test_rows=len(data.test),
    )
    ref = TaskRef(name="table", digest=_digest("", data.train, data.val, data.test))
    return Task(label, ref, protocol, data.inputs, data.outputs, data)


def _table(entry: TaskEntry, base: Path) -> Task:
    from study.tabular.prepare import prepare  # pandas takes a while to import

    options = TableOptions.from_flags(**(entry.model_extra or {}))
    table = prepare(base / Path(entry.name).expanduser(), options)
    print(table.description)
    given = options.model_dump(exclude_none=True) | {"target": table.encoder.target}
    return table_task(f"{entry.name}({_listed(given)})", table.data)


def _custom_function(name: str, base: Path) -> tuple[str, str, TaskFunction]:
    filename, function_name = name.rsplit(":", 1)
    path = base / Path(filename).expanduser()
    if not path.is_file():
        raise InputError(f"there is no file {path}. Paths start at the config's folder.")
    short_name = f"{path.name}:{function_name}"
    try:
        with tokenize.open(path) as file:
            code = file.read()
        function = load_function(short_name, code)
    except (Exception, SystemExit) as error:
        raise InputError(f"{name} did not load: {type(error).__name__}: {error}") from None
    if not callable(function) or len(inspect.signature(function).parameters) < 2:
        raise InputError(f"{name} must be a function of (rows, generator, ...).")
    return short_name, code, function


def _value(function: TaskFunction, key: str, value: Any) -> Any:
    """Built-in tasks' annotations are checked. For others, they only say what is to stay text."""
    annotation: Any = inspect.get_annotations(function).get(key)
    try:
        kind = TypeAdapter(annotation if function in BUILT_IN.values() else Any)
        return kind.validate_python(value if annotation in (str, "str") else as_number(value))
    except ValidationError as error:
        raise InputError(f"{key}: {error.errors()[0]['msg']}, not {value}.") from None


def _defaults(function: TaskFunction) -> dict[str, Any]:
    declared = list(inspect.signature(function).parameters.values())[2:]
    return {p.name: p.default for p in declared if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


def _parameters(function: TaskFunction, given: dict[str, Any], d: int | None) -> dict[str, Any]:
    """The task's own parameters, checked against its signature."""
    defaults, takes_any = _defaults(function), inspect.getfullargspec(function).varkw
    if d is not None:
        if "d" not in defaults and not takes_any:
            raise InputError("a separation task needs a parameter d, and this one has none.")
        if "d" in given:
            raise InputError("in a separation study, dims sets d. Remove d from the task.")
        defaults.pop("d", None)
    for key in given:
        if key not in defaults and not takes_any:
            raise InputError(f"unknown parameter {key!r}. {suggestion(key, defaults)}")
    for key, default in defaults.items():
        if default is inspect.Parameter.empty and key not in given:
            raise InputError(f"the parameter {key!r} has no default. Give it a value.")
    values = {key: _value(function, key, value) for key, value in given.items()}
    return defaults | values if function in BUILT_IN.values() else values


def _listed(parameters: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in sorted(parameters.items()))


def _label(name: str, function: TaskFunction, parameters: dict[str, Any]) -> str:
    defaults = _defaults(function)
    changed = {k: v for k, v in parameters.items() if k not in defaults or v != defaults[k]}
    return f"{name}({_listed(changed)})" if changed else name


def _probe(function: TaskFunction, parameters: dict[str, Any]) -> Split | None:
    """A small sample, or None if a user's task raises: its runs will then fail and say why."""
    try:
        first, second = (draw(function, _PROBE_ROWS, 0, parameters) for _ in range(2))
    except (Exception, SystemExit) as error:
        if isinstance(error, ContractError) or function in BUILT_IN.values():
            raise InputError(f"{error}.") from None
        return None
    if _digest("", first) != _digest("", second):
        raise InputError("one seed gave two samples. Draw all random numbers from `generator`.")
    return first


def _generated(entry: TaskEntry, base: Path, d: int | None) -> Task:
    if entry.name in BUILT_IN:
        name, code, function = entry.name, None, BUILT_IN[entry.name]
    else:
        name, code, function = _custom_function(entry.name, base)
    parameters = _parameters(function, entry.model_extra or {}, d)
    probe = _probe(function, parameters if d is None else {**parameters, "d": d})
    # The probe catches changes in what the code imports or reads.
    digest = None if code is None else _digest(code, *filter(None, [probe]))
    sample = probe and Dataset(probe, probe, probe)
    return Task(
        _label(entry.name, function, parameters),
        TaskRef(name=name, parameters=parameters, digest=digest),
        PROTOCOLS.get(name, Training()),
        sample.inputs if sample else 1,
        sample.outputs if sample else 1,
        code,
    )


def is_table(entry: TaskEntry) -> bool:
    return entry.name not in BUILT_IN and ".py:" not in entry.name


def look_up(entry: TaskEntry, base: Path, section: str, d: int | None = None) -> Task:
    """`base` is the config's folder, and `d` the dimension that a separation study asks for."""
    if is_table(entry) and "target" not in (entry.model_extra or {}):
        raise InputError(
            f"{section}.tasks: unknown task {entry.name!r}. {suggestion(entry.name, BUILT_IN)} "
            "Your own task is FILE.py:FUNCTION, and a table is {name: FILE, target: COLUMN}."
        )
    try:
        return _table(entry, base) if is_table(entry) else _generated(entry, base, d)
    except InputError as error:
        raise InputError(f"{section}.tasks: {entry.name}: {error}") from None
