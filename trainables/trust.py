"""What this process may run from a results folder without being told to trust it.

That is what it has itself put into one. It goes by content, so a later change ends the trust.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from trainables.data.tasks.sources import TaskCode
from trainables.errors import FolderError
from trainables.models.custom import CustomModel
from trainables.settings import TaskRef

_ours: set[bytes] = set()


def remember(contents: Iterable[bytes]) -> None:
    _ours.update(hashlib.sha256(content).digest() for content in contents)


def check_ours(contents: Iterable[bytes], folder: Path, what: str) -> None:
    if any(hashlib.sha256(content).digest() not in _ours for content in contents):
        raise FolderError(
            f"This would run {what} from {folder}, which this process did not put there. Such code "
            "can do anything that you can. If you trust the folder, pass trust=True."
        )


def of_task(task: TaskRef, code: TaskCode) -> list[bytes]:
    """The function's name, its arguments and its folder decide what runs, as its text does."""
    return [
        json.dumps([task.model_dump(mode="json"), code.text, code.path], sort_keys=True).encode()
    ]


def of_model(model: CustomModel) -> list[bytes]:
    return [json.dumps(model.model_dump(mode="json"), sort_keys=True).encode()]


def of_optimizer(function: str, code: str) -> list[bytes]:
    return [json.dumps([function, code]).encode()]


def tune_states(experiment: Path) -> list[Path]:
    return sorted(experiment.glob("experiment_state-*.json"))


def of_experiment(experiment: Path) -> list[bytes]:
    """The files that Tune unpickles when it opens an experiment."""
    paths = [*tune_states(experiment), *experiment.glob("*/error.pkl")]
    return [path.read_bytes() for path in paths if path.exists()]
