"""From a task's entry in a config to something that runs can use."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from trainables import trust
from trainables.config.custom_check import CustomTask, check_task
from trainables.config.entries import TaskEntry
from trainables.config.isolation import Origin, read_code
from trainables.config.table_tasks import read_table_task
from trainables.config.task import Task, task_label
from trainables.data.tasks.base import BuiltInTask
from trainables.data.tasks.built_in import TASKS, names_of
from trainables.data.tasks.custom import task_digest
from trainables.data.tasks.inner_product import InnerProductTask
from trainables.data.tasks.profile import Profile
from trainables.errors import InputError, prefixed
from trainables.quantities import as_number
from trainables.sections import check_keys, explain, suggestion
from trainables.settings import Json, TaskRef, Training
from trainables.theory.profiles import task_profile

_BUILT_IN = {kind.name: kind for kind in TASKS}
_DECLARED_FACTS = ("cycles", "shallow_target")
"""These have columns of their own in analysis/store/schema.py."""


def _custom(entry: TaskEntry, origin: Origin, dims: list[int | None]) -> list[Task]:
    name, code = read_code(entry.name, origin)
    checked = origin.check(partial(check_task, CustomTask(name, code, entry.given, dims)), code)
    tasks = []
    for d, probe in zip(dims, checked.probes, strict=True):
        ref = TaskRef(name=name, parameters=checked.parameters, digest=task_digest(probe.code))
        trust.remember(trust.of_task(ref, probe.code))
        task = Task(
            task_label(entry.name, checked.changed),
            ref,
            Training(),
            probe.inputs,
            probe.outputs,
            floats_a_row=probe.inputs,
            d=d,
            source=probe.code,
            files=(Path(code.path),),
        )
        tasks.append(task)
    return tasks


def _columns(task: BuiltInTask) -> Json:
    """The prefix keeps a fact such as `width` apart from the network's."""
    facts = task.facts().items()
    return {name if name in _DECLARED_FACTS else f"task_{name}": value for name, value in facts}


def _built_in(kind: type[BuiltInTask], given: dict[str, Any], d: int | None) -> Task:
    swept = {} if d is None else {kind.dimension: d}
    if swept.keys() & given.keys():
        raise InputError(f"dims sets {kind.dimension}. Remove {kind.dimension} from the task.")
    if swept and kind.dimension not in kind.model_fields:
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
    hashed = {key: value for key, value in parameters.items() if key not in kind.later_parameters}
    return Task(
        task_label(kind.name, changed),
        TaskRef(name=kind.name, parameters=hashed | changed),
        kind.protocol,
        task.input_count(),
        kind.outputs,
        task.floats_a_row(),
        d=d,
        in_budget_paper=kind.in_budget_paper and not changed,
        facts=_columns(task) if swept else {},
    )


def look_up(
    entry: TaskEntry, origin: Origin, dims: Sequence[int] = (), split_seeds: Sequence[int] = ()
) -> list[Task]:
    """A grid's task, or a separation study's in each of its `dims`. A table has just one.

    A table gets a split of its own for each of the `split_seeds`.
    """
    each_d: list[int | None] = [*dims] or [None]
    if entry.is_table and "target" not in entry.given and not entry.is_public:
        raise InputError(
            f"tasks: unknown task {entry.name!r}. {suggestion(entry.name, _BUILT_IN)} "
            "Your own task is FILE.py:FUNCTION, and a table is {name: FILE, target: COLUMN}."
        )
    with prefixed(f"tasks: {entry.name}: "):
        if entry.is_table:
            return [read_table_task(entry, origin, split_seeds)]
        if dims and "d" in entry.given:
            raise InputError("dims sets d. Remove d from the task.")
        if entry.name in _BUILT_IN:
            return [_built_in(_BUILT_IN[entry.name], entry.given, d) for d in each_d]
        return _custom(entry, origin, each_d)


def check_inner_product(entry: TaskEntry) -> None:
    """Refuse any other task by its name, before a file is read or a user's code is run."""
    names = names_of(InnerProductTask)
    if entry.name not in names:
        raise InputError(f"{entry.name!r} is not {' or '.join(names)}.")


def certifiable_profile(task: Task) -> Profile:
    """Refuse a task for which no error floor holds."""
    profile = task_profile(task.ref, task.d or task.inputs)
    if profile is None:
        raise InputError(
            f"the error floor does not hold for {task.label}. It needs a function of one inner "
            f"product, with its inputs on two spheres: {' or '.join(names_of(InnerProductTask))}."
        )
    return profile


def check_distinct(tasks: list[Task]) -> None:
    for (label, _), count in Counter((task.label, task.d) for task in tasks).items():
        if count > 1:
            raise InputError(f"tasks: {label} is repeated. List each task once.")
