"""A table as a task: its protocol, its split for each seed, and its smaller versions."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from analysis.errors import InputError
from study.config.entries import TaskEntry
from study.planning.table_names import file_label
from study.planning.task import Task, task_label
from study.tabular import public_tables
from study.tabular.options import TableOptions
from study.tabular.public_tables import OPENML, SUITE
from trainables.data.arrays import Dataset, Split
from trainables.data.tasks.sources import digest
from trainables.settings import TaskRef, Training

if TYPE_CHECKING:
    from study.tabular.prepare import PreparedTable
    from study.tabular.reading import Source

log = logging.getLogger("depthsep")

MOST_SPLIT_VALUES = 500_000_000
"""Each split is an encoded copy of its table. This many values take 2 GB."""


def _protocol(data: Dataset) -> Training:
    """Minibatch training, with about the same number of steps whatever the table's size."""
    rows = len(data.train)
    batch_size = 64 if rows <= 2000 else 128 if rows <= 20_000 else 512
    epochs = int(np.clip(6000 * batch_size // rows, 10, 400))
    return Training(
        lr=1e-2,
        weight_decay=1e-2,
        max_epochs=epochs,
        patience=epochs // 2,
        batch_size=batch_size,
        checkpoint="loss",
        train_rows=rows + len(data.val),
        test_rows=len(data.test),
    )


def table_task(label: str, data: Dataset, target_scale: float) -> Task:
    test_std = None if data.test.has_classes else target_scale * float(data.test.y.std(dtype=float))
    return Task(
        label,
        TaskRef(name="table", digest=digest("", data.train, data.val, data.test)),
        _protocol(data),
        data.inputs,
        data.outputs,
        floats_a_row=data.inputs,
        d=data.inputs,
        source=data,
        most_samples=len(data.train),
        target_scale=target_scale,
        facts={"test_std": test_std},
    )


def _with_splits(task: Task, splits: dict[int, Task], scored_share: float) -> Task:
    """`scored_share` is the share of the table's rows on which a seed is validated or tested."""
    if not splits or not isinstance(task.source, Dataset):
        return task
    data = task.source
    shared = {
        "table_digest": digest("split for each seed", data.train, data.val, data.test),
        "split_overlap": scored_share / (1 - scored_share),
    }
    described = {
        seed: replace(each, facts=task.facts | each.facts | shared) for seed, each in splits.items()
    }
    return replace(task, splits=described, scored_share=scored_share)


def _some_rows(split: Split, count: int) -> Split:
    """Pick some rows, in such a way that a smaller pick is part of every larger one."""
    return split[np.sort(np.random.default_rng(0).permutation(len(split))[:count])]


def _cut(task: Task, sizes: tuple[int, int, int]) -> Task:
    data = task.source
    assert isinstance(data, Dataset)
    part = Dataset(*map(_some_rows, (data.train, data.val, data.test), sizes))
    smaller = table_task(task.label, part, task.target_scale)
    facts = task.facts | smaller.facts
    return replace(smaller, files=task.files, long_label=task.long_label, facts=facts)


def warn_of_short_splits(task: Task, training_rows: int) -> None:
    """Groups stay whole, so a seed's split may have fewer training rows than the fixed one."""
    fewest = min((each.most_samples or 0 for each in task.splits.values()), default=training_rows)
    if fewest < training_rows:
        log.warning(
            f"Warning: some seeds train on fewer rows of {task.label} than the {training_rows:,} "
            f"asked for, as their splits have as few as {fewest:,}."
        )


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
    sizes = wanted["train_rows"] - val_rows, val_rows, wanted["test_rows"]
    if train_rows:
        warn_of_short_splits(task, sizes[0])
    splits = {seed: _cut(each, sizes) for seed, each in task.splits.items()}
    kept = max(val_rows / len(data.val), wanted["test_rows"] / len(data.test))
    smaller = _with_splits(_cut(task, sizes), splits, kept * task.scored_share)
    # The protocol's own rows are still the whole table's, so that fewer count as a change.
    protocol = smaller.protocol.model_copy(update={key: getattr(whole, key) for key in wanted})
    return replace(smaller, protocol=protocol)


def _seed_splits(table: "PreparedTable", label: str, seeds: Sequence[int]) -> dict[int, Task]:
    """Split the table for each seed. Return nothing if the seeds have to share one split."""
    from study.tabular.prepare import split_again

    if not seeds or table.rows.typed.roles.time:
        return {}
    values = sum(part.x.size for part in vars(table.data).values())
    try:
        if len(seeds) * values > MOST_SPLIT_VALUES:
            raise InputError(f"{len(seeds):,} copies of it would take over 2 GB.")
        pairs = zip(seeds, split_again(table, seeds), strict=True)
        return {seed: table_task(label, data, how.target_scale) for seed, (data, how) in pairs}
    except InputError as error:
        log.warning(
            "Warning: all seeds share one split of %s, as in `split: fixed`. %s", label, error
        )
        return {}


def _locate(entry: TaskEntry, base: Path) -> "tuple[Source, str, dict[str, Any]]":
    """Find the table's rows, its name, and the options that come with it."""
    if entry.name.startswith(SUITE):
        name = entry.name.removeprefix(SUITE)
        table = public_tables.suite_table(name)
        is_usual = str(entry.given.get("target", table.target)) == table.target
        options: dict[str, Any] = {"target": table.target, "kind": table.kind} if is_usual else {}
        path = public_tables.fetch_suite_table(table)
        log.info("The suite's table %s is from %s.", name, table.credit)
        return path, name, options | {"drop": table.drop}
    if entry.name.startswith(OPENML):
        target = str(entry.given.get("target", "")) or None
        found = public_tables.fetch_openml_table(entry.name.removeprefix(OPENML), target)
        return found.frame, found.name, {"target": found.target, "kind": found.kind}
    path = base / Path(entry.name).expanduser()
    return path, file_label(path), {}


def read_table_task(entry: TaskEntry, base: Path, split_seeds: Sequence[int]) -> Task:
    from study.tabular.prepare import prepare  # pandas takes a while to import

    source, label, own_options = _locate(entry, base)
    options = TableOptions.from_flags(**own_options | entry.given)
    if options.weight:
        raise InputError("weight is for fit. A study counts all rows alike.")
    table = prepare(source, options, base=base)
    if not entry.name.startswith(SUITE) or entry.given:  # how the suite is read is known
        table.log()
    given = options.model_dump(exclude_none=True) | {"target": table.encoder.target}
    task = replace(
        table_task(label, table.data, table.encoder.target_scale),
        files=tuple(table.files),
        long_label=task_label(entry.name, given),
    )
    about = {"whole_table": task.ref.digest, "test_file": table.rows.test_is_apart}
    task = replace(task, facts=task.facts | about)
    scored_share = 1 / 4 if table.rows.test_is_apart else 1 / 5
    return _with_splits(task, _seed_splits(table, label, split_seeds), scored_share)
