"""Patterns, such as data/*.csv, that stand for several tables in a config."""

import glob
from pathlib import Path

from study.config.grid import Grid, Variant
from study.config.schema import Config, Separation
from trainables.config.entries import TaskEntry
from trainables.data.tabular.public_tables import LARGE, SUITE, suite_names
from trainables.errors import InputError
from trainables.paths import user_path


def _matching_files(entry: TaskEntry, base: Path) -> list[str]:
    def located(name: object) -> Path:
        return user_path(str(name), base).resolve()

    if located(entry.name).exists():  # a file's own name may hold brackets
        return [entry.name]
    pattern = str(Path(entry.name).expanduser())
    found = glob.glob(pattern, root_dir=base, recursive=True)  # noqa: PTH207 (it may be absolute)
    test_file = located(entry.given["test"]) if entry.given.get("test") else None
    return sorted(name for name in found if located(name) != test_file)


def _matches(entry: TaskEntry, base: Path, section: str) -> list[TaskEntry]:
    is_pattern = entry.name == SUITE + LARGE or any(char in entry.name for char in "*?[")
    if not (entry.is_table and is_pattern):
        return [entry]
    if entry.name.startswith(SUITE):
        names = [SUITE + name for name in suite_names(entry.name.removeprefix(SUITE))]
        where = f"the suite, apart from {SUITE}{LARGE},"
    else:
        names, where = _matching_files(entry, base), str(base.resolve())
    if not names:
        raise InputError(f"{section}.tasks: nothing in {where} matches the pattern {entry.name}.")
    return [entry.model_copy(update={"name": name}) for name in names]


def with_patterns_expanded(config: Config, base: Path) -> Config:
    """Put the tables that a pattern matches in its place, each with the pattern's options."""
    config = config.model_copy(deep=True)
    parts: list[Grid | Variant | Separation] = [*(config.separation or [])]
    if config.grid:
        parts += config.grid.with_variants
    for part in parts:
        section = "separation" if isinstance(part, Separation) else "grid"
        if part.tasks:
            part.tasks = [
                each
                for entry in part.tasks
                for each in (
                    [entry] if entry.name in config.files else _matches(entry, base, section)
                )
            ]
    return config
