"""What a results folder's config.yaml says, so that it plans the same runs wherever it goes."""

import os
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from analysis.store.config_file import without_home
from analysis.store.files import SOURCES
from study.config.named_files import file_checksum, parts_of
from trainables.settings import Json


def _places(path: Path, folder: Path) -> list[str]:
    """One holds if the folder moves with the file, and the other if it moves alone."""
    path, folder = Path(os.path.normpath(path.parent.resolve() / path.name)), folder.resolve()
    fixed, relative = without_home(str(path)), Path(os.path.relpath(path, folder)).as_posix()
    if path.is_relative_to(folder):
        return [relative]
    spells_out_home = fixed != str(path) and without_home(f"{folder}/") == f"{folder}/"
    return [fixed] if spells_out_home else [relative, fixed]


@dataclass(frozen=True)
class Rerun:
    given: Json
    """The config as it was given, but with its patterns expanded."""
    files: dict[str, Path]
    """Where each file that it names was found."""

    def for_folder(self, folder: Path) -> tuple[Json, dict[str, bytes]]:
        """Return the config, and the code that the folder must keep for it, by its path there.

        Files keep their names, as those are in the labels of runs. No table is copied.
        """
        document, files, code = deepcopy(self.given), dict[str, Json](), {}
        document.pop("files", None)
        for part in parts_of(document):
            if tasks := part.get("tasks"):
                part["tasks"] = [task if len(task) > 1 else task["name"] for task in tasks]
        for name, path in self.files.items():
            places, checksum = _places(path, folder), file_checksum(path)
            if name.endswith(".py"):
                places.append(f"{SOURCES}/{Path(name).stem}.{checksum}.py")
                code[places[-1]] = path.read_bytes()
            files[name] = {"at": list(dict.fromkeys(places)), "checksum": checksum}
        return document | ({"files": files} if files else {}), code
