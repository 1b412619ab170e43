"""The tables and Python files that a config names, and finding them by its key `files`."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from analysis.store.config_file import without_home
from trainables.config.entries import TaskEntry
from trainables.data.user_code import is_custom
from trainables.errors import InputError
from trainables.paths import user_path
from trainables.quantities import Many
from trainables.sections import Section
from trainables.settings import Json

log = logging.getLogger("depthsep")


class File(Section):
    at: Many[str] | None = None
    checksum: Annotated[str, BeforeValidator(str)] | None = None


Files = dict[str, File]


def parts_of(given: Json) -> list[Json]:
    """The parts of a config that may have tasks, a model and an optimiser."""
    grid = given.get("grid") or {}
    return [grid, *(grid.get("variants") or {}).values(), *(given.get("separation") or [])]


def _mentions(given: Json) -> Iterator[tuple[Any, Any, str]]:
    """Yield each dict or list that names a file, the key under which it does, and the file."""
    for part in parts_of(given):
        model, training = part.get("model"), part.get("training") or {}
        of_code: list[tuple[Any, Any]] = []
        for task in part.get("tasks") or []:
            entry = TaskEntry.model_validate(task)
            if not entry.is_table:
                of_code.append((task, "name"))
                continue
            keys = ["test"] if entry.is_public else ["name", "test"]
            yield from ((task, key, str(task[key])) for key in keys if task.get(key))
        of_code.append((model, "name") if isinstance(model, dict) else (part, "model"))
        if isinstance(optimizers := training.get("optimizer"), list):
            of_code += [(optimizers, number) for number in range(len(optimizers))]
        else:
            of_code.append((training, "optimizer"))
        for holder, key in of_code:
            name = str(holder[key] if isinstance(holder, list) else holder.get(key))
            if is_custom(name):
                yield holder, key, name.rpartition(":")[0]


def file_names(given: Json) -> list[str]:
    """`given` is what `Config.given` returns."""
    return list(dict.fromkeys(name for _, _, name in _mentions(given)))


def with_home_hidden(given: Json) -> Json:
    """Begin names with `~` where that is the same, as they end up in files that are shared."""
    given = deepcopy(given)
    for holder, key, name in [*_mentions(given)]:
        if (short := without_home(name)) != name:
            holder[key] = holder[key].replace(name, short, 1)
            for section in ("labels", "files"):
                if named := given.get(section):
                    given[section] = {old.replace(name, short): new for old, new in named.items()}
    return given


def file_checksum(path: Path) -> str | None:
    """That of a file, or of a folder's Parquet files. A pipe, which is read once, has none."""
    if not (path.is_file() or path.is_dir()):
        return None
    hasher = hashlib.sha256()
    for part in sorted(path.rglob("*.parquet")) if path.is_dir() else [path]:
        if part.is_file():
            with part.open("rb") as file:
                hashlib.file_digest(file, lambda: hasher)
    return hasher.hexdigest()[:16]


def _find(name: str, file: File, base: Path, has_namesake: bool) -> Path:
    beside = user_path(name, base) if has_namesake else base / Path(name).name
    places = [user_path(place, base) for place in [*(file.at or []), name]]
    # Only a checksum can tell one file from another of the same name.
    places.insert(0 if file.checksum else len(places), beside)
    present = [path for path in places if path.exists()]
    if not present:
        raise InputError(
            f"files: {name} did not come with this config. Ask whoever ran the study for it, and "
            f"put it at {beside}, or add its path to `at`."
        )
    found = next((p for p in present if file.checksum in (None, file_checksum(p))), None)
    remedy = "To use it as it is now, delete its checksum from the config."
    if found is None:
        raise InputError(f"files: {present[0]} is not as it was when the study ran. {remedy}")
    if found != present[0]:
        log.warning("%s has changed, so %s is used. %s", present[0], found, remedy)
    elif found.name.endswith(f".{file.checksum}.py"):
        log.warning("The folder's copy of %s is used. It lacks any file that the code reads.", name)
    return found


def find(names: Iterable[str], files: Files, base: Path) -> dict[str, Path]:
    """The paths of those names that `files` lists."""
    listed = [name for name in names if name in files]
    counts = Counter(Path(name).name for name in listed)
    return {name: _find(name, files[name], base, counts[Path(name).name] > 1) for name in listed}
