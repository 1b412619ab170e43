"""A table as a task: its protocol, its split for each seed, and its smaller versions."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from trainables.config.entries import TaskEntry
from trainables.config.isolation import Origin
from trainables.config.table_training import table_training
from trainables.config.task import Task, task_label
from trainables.data.arrays import Dataset
from trainables.data.tabular import public_tables
from trainables.data.tabular.options import TableOptions
from trainables.data.tabular.public_tables import OPENML, SUITE
from trainables.data.tasks.sources import digest
from trainables.errors import InputError
from trainables.settings import TaskRef

if TYPE_CHECKING:
    import pandas as pd

    from trainables.data.tabular.prepare import PreparedTable, TypedRows

log = logging.getLogger("depthsep")

MOST_SPLIT_VALUES = 500_000_000
"""Each split is an encoded copy of its table. This many values take 2 GB."""
ORIGINS_OVERLAP = 0.5
"""The overlap of splits by time. `benchmarks.error_rates` checks that it suffices."""
_COMPRESSED = (".gz", ".bz2", ".xz", ".zip", ".zst")


def table_task(label: str, data: Dataset, target_scale: float) -> Task:
    test_std = None if data.test.has_classes else target_scale * float(data.test.y.std(dtype=float))
    return Task(
        label,
        TaskRef(name="table", digest=digest("", data.train, data.val, data.test)),
        table_training(data, {}),
        data.inputs,
        data.outputs,
        floats_a_row=data.inputs,
        d=data.inputs,
        source=data,
        most_samples=len(data.train),
        target_scale=target_scale,
        facts={"test_std": test_std},
    )


def _encoded(table: "PreparedTable", rows: "TypedRows", label: str) -> Task:
    from trainables.data.tabular.prepare import encode_split  # pandas takes a while to import

    data, encoder = encode_split(table, rows)
    return table_task(label, data, encoder.target_scale)


def _rows_of(task: Task, seed: int | None) -> "TypedRows":
    """A seed's split of a table, before it is encoded. None is the fixed split."""
    from trainables.data.tabular.prepare import split_again

    assert task.table
    return split_again(task.table, seed if task.splits else None)


def _with_splits(task: Task, splits: dict[int, Task], overlap: float) -> Task:
    """`overlap` is that of the seeds' splits, as `analysis.inference` takes it."""
    if not splits or not isinstance(task.source, Dataset):
        return task
    data = task.source
    shared = {
        "table_digest": digest("split for each seed", data.train, data.val, data.test),
        "split_overlap": overlap,
    }
    described = {
        seed: replace(each, facts=task.facts | each.facts | shared) for seed, each in splits.items()
    }
    return replace(task, splits=described)


def _overlap(table: "PreparedTable", kept: float = 1.0) -> float:
    """The rows that a seed scores over the others, if it keeps this share of its scored rows."""
    if table.rows.typed.roles.time:
        return ORIGINS_OVERLAP
    share = kept * (1 / 4 if table.rows.test_is_apart else 1 / 5)
    return share / (1 - share)


def _some_rows(rows: "pd.DataFrame", count: int) -> "pd.DataFrame":
    """Pick some rows, in such a way that a smaller pick is part of every larger one."""
    return rows.iloc[np.sort(np.random.default_rng(0).permutation(len(rows))[:count])]


def _cut(task: Task, seed: int | None, sizes: tuple[int, int, int]) -> Task:
    """The rows are cut first, or the encoder would learn from more of them than the network."""
    assert task.table
    rows = _rows_of(task, seed)
    train, val, test = map(_some_rows, (rows.train, rows.val, rows.test), sizes)
    smaller = _encoded(task.table, replace(rows, train=train, val=val, test=test), task.label)
    facts = task.facts | smaller.facts
    return replace(
        smaller, files=task.files, long_label=task.long_label, table=task.table, facts=facts
    )


def fewest_samples(task: Task) -> int | None:
    """The training rows that every seed has. Groups and origins in time make the seeds differ."""
    return min((each.most_samples or 0 for each in task.splits.values()), default=task.most_samples)


def with_rows(task: Task, train_rows: int | None, test_rows: int | None) -> Task:
    """A table cut down to these numbers of rows. Other tasks draw as many as they are asked for."""
    data, whole = task.source, task.protocol
    if not (task.table and isinstance(data, Dataset)) or (train_rows is None and test_rows is None):
        return task
    wanted = {
        "train_rows": train_rows or whole.train_rows,
        "test_rows": test_rows or whole.test_rows,
    }
    for key, rows in wanted.items():
        if rows > getattr(whole, key):
            raise InputError(
                f"training.{key}: {task.label} has only {getattr(whole, key):,} such rows."
            )
    val_rows = max(2, wanted["train_rows"] * len(data.val) // whole.train_rows)
    sizes = wanted["train_rows"] - val_rows, val_rows, wanted["test_rows"]
    if train_rows and sizes[0] > (fewest := fewest_samples(task) or 0):
        most = fewest * whole.train_rows // len(data.train) - 1
        raise InputError(
            f"training.train_rows: some seeds' splits of {task.label} have too few rows for "
            f"{train_rows:,}. Use {most:,} at most, or `split: fixed`."
        )
    splits = {seed: _cut(task, seed, sizes) for seed in task.splits}
    kept = max(val_rows / len(data.val), wanted["test_rows"] / len(data.test))
    smaller = _with_splits(_cut(task, None, sizes), splits, _overlap(task.table, kept))
    # The protocol's own rows are still the whole table's, so that fewer count as a change.
    protocol = smaller.protocol.model_copy(update={key: getattr(whole, key) for key in wanted})
    return replace(smaller, protocol=protocol)


def _check_copies(table: "PreparedTable", copies: int, remedy: str) -> None:
    values = sum(part.x.size for part in vars(table.data).values())
    if copies * values > MOST_SPLIT_VALUES:
        raise InputError(f"{copies:,} encoded copies of the table would take over 2 GB. {remedy}")


def with_samples(task: Task, seeds: Sequence[int], sizes: Collection[int]) -> Task:
    """A table with a version for each seed and each of these numbers of training rows."""
    if task.table is None or not sizes:
        return task
    _check_copies(task.table, len(seeds) * len(sizes), "Use fewer seeds or sample sizes.")
    versions = {}
    for seed in seeds:
        rows, whole = _rows_of(task, seed), task.for_seed(seed)
        # A seed's smaller samples are part of its larger ones.
        order = np.random.default_rng([seed, 1]).permutation(len(rows.train))
        for size in (size for size in sizes if size < len(order)):
            part = _encoded(
                task.table, replace(rows, train=rows.train.iloc[order[:size]]), task.label
            )
            facts = {"table_digest": whole.ref.digest} | whole.facts | part.facts
            versions[seed, size] = replace(part, facts=facts)
    return replace(task, samples=versions)


def _seed_splits(table: "PreparedTable", label: str, seeds: Sequence[int]) -> dict[int, Task]:
    from trainables.data.tabular.prepare import split_again

    remedy = "With `split: fixed` all seeds share one split, and verdicts hold for its rows alone."
    _check_copies(table, len(seeds), f"Use fewer seeds. {remedy}")
    try:
        return {seed: _encoded(table, split_again(table, seed), label) for seed in seeds}
    except InputError as error:
        raise InputError(f"it cannot be split anew for each seed. {error} {remedy}") from None


def _file_label(path: Path) -> str:
    """A file's name without its folder and its extension."""
    if path.is_dir():
        return path.resolve().name
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).stem


def _locate(entry: TaskEntry, origin: Origin) -> tuple[Path, str, dict[str, Any]]:
    """Find the table's rows, its name, and the options that come with it."""
    if entry.name.startswith(SUITE):
        name = entry.name.removeprefix(SUITE)
        table = public_tables.suite_table(name)
        is_usual = str(entry.given.get("target", table.target)) == table.target
        options: dict[str, Any] = {"target": table.target, "kind": table.kind} if is_usual else {}
        path = public_tables.fetch_suite_table(table)
        log.info("The suite's table %s is from %s.", name, table.credit)
        return path, name, options | {"drop": table.drop, "categorical": table.categorical}
    if entry.name.startswith(OPENML):
        from trainables.data.tabular.openml import fetch_openml_table  # it imports pandas

        target = str(entry.given.get("target", "")) or None
        found = fetch_openml_table(entry.name.removeprefix(OPENML), target)
        return (
            found.path,
            found.name,
            {"target": found.target, "kind": found.kind, "drop": found.drop},
        )
    path = origin.path(entry.name)
    return path, _file_label(path), {}


def read_table_task(entry: TaskEntry, origin: Origin, split_seeds: Sequence[int]) -> Task:
    from trainables.data.tabular.prepare import prepare

    source, label, own_options = _locate(entry, origin)
    options = TableOptions.from_flags(**own_options | entry.given)
    for key in ("drop", "categorical"):  # a user's columns add to the table's own
        if entry.given.get(key) and own_options.get(key):
            setattr(options, key, [*own_options[key], *getattr(options, key)])
    if options.weight:
        raise InputError("weight is for fit. A study counts all rows alike.")
    test = options.test and str(origin.path(options.test))
    table = prepare(source, options.model_copy(update={"test": test}))
    if not entry.name.startswith(SUITE) or entry.given:  # how the suite is read is known
        table.log()
    given = options.model_dump(exclude_none=True) | {"target": table.encoder.target}
    task = replace(
        table_task(label, table.data, table.encoder.target_scale),
        files=tuple(table.files),
        long_label=task_label(entry.name, given),
        table=table,
    )
    about = {"whole_table": task.ref.digest, "test_file": table.rows.test_is_apart}
    task = replace(task, facts=task.facts | about)
    return _with_splits(task, _seed_splits(table, label, split_seeds), _overlap(table))
