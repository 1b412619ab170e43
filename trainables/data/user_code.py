"""A user's own task or model: the text of a Python file, which travels to wherever a run is."""

import sys
import types
from collections.abc import Callable
from contextlib import AbstractContextManager, chdir, nullcontext
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class UserCode:
    text: str
    path: str
    """Where the file was, in full, so that the code can open files beside itself."""


def is_custom(name: str) -> bool:
    """Whether a config's name is a user's FILE.py:FUNCTION."""
    return ".py:" in name


def _in_its_folder(code: UserCode) -> AbstractContextManager[object]:
    folder = Path(code.path).parent
    found = folder.is_absolute() and folder.is_dir()  # another machine may lack it
    return chdir(folder) if found else nullcontext()


def load_function(code: UserCode, name: str) -> Callable[..., Any]:
    """Run the file, and return the function that `FILE.py:FUNCTION` names."""
    module = types.ModuleType(f"depthsep_user_{abs(hash(code))}")
    module.__file__ = code.path
    sys.modules[module.__name__] = module  # dataclasses and type hints look themselves up there
    with _in_its_folder(code):
        exec(compile(code.text, code.path, "exec"), vars(module))
    function = getattr(module, name.rpartition(":")[2])

    @wraps(function)
    def call_in_its_folder(*args: Any, **parameters: Any) -> Any:
        with _in_its_folder(code):
            return function(*args, **parameters)

    return call_in_its_folder
