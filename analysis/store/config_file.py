"""A results folder's config.yaml, from which its study can be run again.

It is made from the manifest alone. Its last line is a checksum of the rest, so a file that a user
wrote or edited is known wherever the folder goes, and is never replaced.
"""

import hashlib
import io
import logging
import os
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from analysis.store.files import MANIFEST, Json, records_folder
from trainables.paths import write_atomically

log = logging.getLogger("depthsep")

CONFIG = "config.yaml"
SPARE = "config.depthsep.yaml"
"""Ours has this name while a user's file has the other."""
AS_GIVEN = "config_file"
"""The manifest's key for what the file says. Older manifests have only the resolved config."""

_SEAL = b"# depthsep replaces this file only while it is unedited: "


class _InOrder(SafeRepresenter):
    """The order of variants is that of the report."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.sort_base_mapping_type_on_output = False

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _as_yaml(document: Json) -> str:
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.Representer, writer.width = _InOrder, 10**6
    writer.indent(sequence=4, offset=2)
    writer.dump(document, text)
    return text.getvalue()


def without_home(name: str) -> str:
    """A path with `~` in place of the user's home folder."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path's raises if there is none)
    for start in (home, home.resolve()):
        if start.name and name.startswith(f"{start}/"):
            return f"~{name.removeprefix(str(start))}"
    return name


def _notes(manifest: Json, document: Json) -> list[str]:
    if "tune_experiment" in document:
        return [
            "The trials of a Ray Tune experiment, which `depthsep run` cannot run.",
            "To train one again, to its end, pass it to `depthsep.train` in Python.",
        ]
    version = re.sub(r"[^\w.+-]", "", str(manifest["versions"].get("depthsep", "")))
    device = " --device cuda" if manifest["compute"].get("device") == "cuda" else ""
    notes = [
        f"What depthsep {version} ran in this folder. A key that is left out has its default.",
        f"To run it again: depthsep run THIS_FILE --out NEW_FOLDER{device}",
        "Without --out it resumes this folder.",
    ]
    if AS_GIVEN not in manifest:
        notes.append("Today's defaults and algorithms may differ from that release's.")
        notes.append("Put any table or Python file that it names beside it.")
    if "files" in document:
        notes.append("`files` says where to look for each file that it names, and what it held.")
    if ".py:" in str(document):
        notes.append("Running it, even with --dry-run, runs the Python code that it names.")
    return notes


def _seal(body: bytes) -> bytes:
    return body + _SEAL + hashlib.sha256(body).hexdigest()[:8].encode() + b"\n"


def _content(manifest: Json, way_back: str) -> bytes:
    def from_here(place: str) -> str:
        return place if Path(place).is_absolute() or place.startswith("~") else way_back + place

    document = manifest.get(AS_GIVEN) or manifest["config"]
    if files := document.get("files"):
        moved = {name: file | {"at": [*map(from_here, file["at"])]} for name, file in files.items()}
        document = document | {"files": moved}
    notes = "".join(f"# {note}\n" for note in _notes(manifest, document))
    return _seal(f"{notes}{_as_yaml(document)}".encode())


def began_as_ours(path: Path) -> bool:
    return path.is_file() and _SEAL in path.read_bytes()


def _is_unedited(path: Path) -> bool:
    """Outside a results folder, or beside a spare, it is a copy that the user put there."""
    has_spare = path.name == CONFIG and path.with_name(SPARE).exists()
    if has_spare or path.is_symlink() or not (path.is_file() and path.with_name(MANIFEST).exists()):
        return False
    content = path.read_bytes()
    return content == _seal(content.rpartition(_SEAL)[0])


def _place(path: Path, content: bytes) -> bool:
    """Give the path this content, unless a user's file has it. Return whether it is there."""
    if path.is_file() and path.read_bytes() == content:
        return True
    if is_free := _is_unedited(path) or not (path.exists() or path.is_symlink()):
        write_atomically(path, content)
    return is_free


def write_config(folder: Path, manifest: Json, being_run: Path | None = None) -> None:
    """Give the folder the config of this manifest. The file that is `being_run` is left alone."""
    way_back = "" if records_folder(folder) == folder else "../../"  # from earlier/N
    usual, spare, content = folder / CONFIG, folder / SPARE, _content(manifest, way_back)
    in_use = being_run.name if being_run and being_run.parent.samefile(folder) else None
    if in_use == SPARE:
        return
    if in_use == CONFIG or _place(usual, content):
        if _is_unedited(spare):  # it is out of date
            spare.unlink()
    elif _place(spare, content):
        log.warning("%s is yours, and stays as it is. This study's config is %s.", usual, SPARE)
    else:
        log.warning("%s and %s are yours, so only %s has this config.", usual, SPARE, MANIFEST)
