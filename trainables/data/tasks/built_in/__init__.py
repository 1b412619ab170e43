"""The built-in tasks. A class with a `name`, in any file of this folder, is one."""

import inspect
import pkgutil
from collections.abc import Iterator
from importlib import import_module

from trainables.data.tasks.base import BuiltInTask
from trainables.settings import TaskRef, choose


def _defined_here() -> Iterator[type[BuiltInTask]]:
    for file in pkgutil.iter_modules(__path__, f"{__name__}."):
        for _, kind in inspect.getmembers(import_module(file.name), inspect.isclass):
            is_named_there = kind.__module__ == file.name and "name" in vars(kind)
            if is_named_there and issubclass(kind, BuiltInTask):
                yield kind


TASKS = list(_defined_here())


def task_in_dimension(task: TaskRef, d: int) -> BuiltInTask | None:
    """The task of a separation run, or None if it is a table or a user's own."""
    if task.digest is not None:
        return None
    return choose(task.name, TASKS, "task").with_parameters(**task.parameters | {"d": d})


def names_of(family: type) -> list[str]:
    """The tasks that subclass it."""
    return [kind.name for kind in TASKS if issubclass(kind, family)]
