"""From a task's entry in a config to something that runs can use."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from analysis.errors import InputError
from study.config.entries import TaskEntry
from study.planning.custom_check import CustomTask, check_task
from study.planning.isolation import check_in_child, read_code
from trainables.data.arrays import Dataset, Split
from trainables.data.tasks.base import BuiltInTask
from trainables.data.tasks.built_in import TASKS
from trainables.data.tasks.sources import Source, digest
from trainables.quantities import as_number
from trainables.sections import check_keys, explain, suggestion
from trainables.settings import TaskRef, Training


@dataclass(frozen=True)
class Task:
    label: str
    ref: TaskRef
    protocol: Training
    inputs: int
    outputs: int
    floats_a_row: int
    """The memory that a row of its data takes."""
    d: int | None = None
    """The task's dimension, in a separation study."""
    in_budget_paper: bool = False
    source: Source | None = None
    files: tuple[Path, ...] = ()
    """The user's files that it was made from."""
    target_mean: float | None = None
    target_std: float | None = None
    """These two are measured for a user's function. Other targets have unit scale by design."""
    most_samples: int | None = None
    """The number of training rows that a table has. Other tasks can draw any number."""


def _label(name: str, parameters: Mapping[str, Any]) -> str:
    listed = ", ".join(f"{key}={value}" for key, value in sorted(parameters.items()))
    return f"{name}({listed})" if parameters else name


def table_task(label: str, data: Dataset, *files: Path) -> Task:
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
    return Task(
        label,
        TaskRef(name="table", digest=digest("", data.train, data.val, data.test)),
        protocol,
        data.inputs,
        data.outputs,
        floats_a_row=data.inputs,
        d=data.inputs,
        source=data,
        most_samples=rows,
        files=files,
    )


def _some_rows(split: Split, count: int) -> Split:
    """Pick some rows, in such a way that a smaller pick is part of every larger one."""
    return split[np.sort(np.random.default_rng(0).permutation(len(split))[:count])]


def with_rows(task: Task, train_rows: int | None, test_rows: int | None) -> Task:
    """A table cut down to these numbers of rows. Other tasks draw as many as they are asked for."""
    data, whole = task.source, task.protocol
    if not isinstance(data, Dataset) or (train_rows is None and test_rows is None):
        return task
    wanted = {
        "train_rows": train_rows or whole.train_rows,
        "test_rows": test_rows or whole.test_rows,
    }
    for key, rows in wanted.items():
        if rows > getattr(whole, key):
            raise InputError(
                f"grid.training.{key}: {task.label} has only {getattr(whole, key):,} such rows."
            )
    val_rows = max(2, wanted["train_rows"] * len(data.val) // whole.train_rows)
    part = Dataset(
        _some_rows(data.train, wanted["train_rows"] - val_rows),
        _some_rows(data.val, val_rows),
        _some_rows(data.test, wanted["test_rows"]),
    )
    smaller = table_task(task.label, part, *task.files)
    # The protocol's own rows are still the whole table's, so that fewer count as a change.
    protocol = smaller.protocol.model_copy(update={key: getattr(whole, key) for key in wanted})
    return replace(smaller, protocol=protocol)


def _table(entry: TaskEntry, base: Path) -> Task:
    # pandas takes a while to import.
    from study.tabular.options import TableOptions
    from study.tabular.prepare import prepare

    path, options = base / Path(entry.name).expanduser(), TableOptions.from_flags(**entry.given)
    table = prepare(path, options, base=base)
    table.log()
    given = options.model_dump(exclude_none=True) | {"target": table.encoder.target}
    return table_task(_label(entry.name, given), table.data, *table.files)


def _custom(
    entry: TaskEntry, base: Path, dims: list[int | None], seconds: float | None
) -> list[Task]:
    name, code = read_code(entry.name, base)
    checked = check_in_child(
        partial(check_task, CustomTask(name, code, entry.given, dims)), code, seconds
    )
    return [
        Task(
            _label(entry.name, checked.changed),
            TaskRef(name=name, parameters=checked.parameters, digest=probe.digest),
            Training(),
            probe.inputs,
            probe.outputs,
            floats_a_row=probe.inputs,
            d=d,
            source=code,
            files=(Path(code.path),),
            target_mean=probe.target_mean,
            target_std=probe.target_std,
        )
        for d, probe in zip(dims, checked.probes, strict=True)
    ]


def _built_in(kind: type[BuiltInTask], given: dict[str, Any], d: int | None) -> Task:
    swept = {} if d is None else {"d": d}
    if swept and "d" not in kind.model_fields:
        raise InputError("a separation task needs a parameter d, and this one has none.")
    if d == 1:
        raise InputError("a built-in task needs dims of 2 or more. d = 1 is for your own tasks.")
    defaults = {key: field.default for key, field in kind.model_fields.items() if key not in swept}
    try:
        check_keys(given, defaults, "parameter")
        task = kind(**{key: as_number(value) for key, value in given.items()}, **swept)
    except ValidationError as error:
        raise InputError(explain(error, "parameters")) from None
    except ValueError as error:
        raise InputError(str(error)) from None
    parameters = {key: getattr(task, key) for key in defaults}
    changed = {key: value for key, value in parameters.items() if value != defaults[key]}
    return Task(
        _label(kind.name, changed),
        TaskRef(name=kind.name, parameters=parameters),
        kind.protocol,
        task.input_count(),
        kind.outputs,
        task.floats_a_row(),
        d=d,
        in_budget_paper=kind.in_budget_paper and not changed,
    )


def look_up(
    entry: TaskEntry, base: Path, dims: list[int] | None = None, seconds: float | None = None
) -> list[Task]:
    """A grid's task, or a separation study's in each of its `dims`. A table has just one.

    `base` is the config's folder, and `seconds` the time limit for checking a user's code.
    """
    section = "separation" if dims else "grid"
    each_d: list[int | None] = [*dims] if dims else [None]
    built_in = {kind.name: kind for kind in TASKS}
    is_table = entry.name not in built_in and ".py:" not in entry.name
    if is_table and "target" not in entry.given:
        raise InputError(
            f"{section}.tasks: unknown task {entry.name!r}. {suggestion(entry.name, built_in)} "
            "Your own task is FILE.py:FUNCTION, and a table is {name: FILE, target: COLUMN}."
        )
    try:
        if is_table:
            return [_table(entry, base)]
        if dims and "d" in entry.given:
            raise InputError("in a separation study, dims sets d. Remove d from the task.")
        if entry.name in built_in:
            return [_built_in(built_in[entry.name], entry.given, d) for d in each_d]
        return _custom(entry, base, each_d, seconds)
    except InputError as error:
        raise InputError(f"{section}.tasks: {entry.name}: {error}") from None


def check_distinct(tasks: list[Task], section: str) -> None:
    for (label, _), count in Counter((task.label, task.d) for task in tasks).items():
        if count > 1:
            raise InputError(f"{section}.tasks: {label} is repeated. List each task once.")
