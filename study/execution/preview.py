"""What `--dry-run` prints: a plan by its parts, on one screen however large the study is."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from analysis.store.writing import Store
from study.execution.options import Options
from study.execution.run_queue import RunQueue, SearchState
from study.execution.runner import local_workers, seconds_on_ray
from study.planning.plan import Plan
from trainables.words import NO_VARIANT, counted, duration

log = logging.getLogger("depthsep")

_LINES, _COLUMNS = 24, 100
_MOST_NOTE_LINES = {logging.INFO: 9, logging.WARNING: 13}
"""Reading tables may log many lines. Warnings still find room when mere notes no longer do."""
_NAME_COLUMNS = 60
_KINDS = {
    "grid": "grid",
    "tuning": "tuned grid",
    "baselines": "boosting",
    "path": "λ paths",
    "least_errors": "depth 2's least error",
    "theory": "theory",
}

Parts = dict[str, list[SearchState]]


class Notes(logging.Filter):
    """Lets the first few lines of the log through, and counts the rest."""

    lines = held_back = 0

    def filter(self, record: logging.LogRecord) -> bool:
        lines = sum(max(1, math.ceil(len(s) / _COLUMNS)) for s in record.getMessage().split("\n"))
        if self.lines + lines > _MOST_NOTE_LINES.get(record.levelno, _LINES):
            self.held_back += 1
            return False
        self.lines += lines
        return True


@contextmanager
def few_notes() -> Iterator[Notes]:
    notes = Notes()
    log.addFilter(notes)
    try:
        yield notes
    finally:
        log.removeFilter(notes)


def _detail(state: SearchState) -> str:
    labels = state.labels
    if labels["table"] == "path":
        return f", d = {labels['d']}"
    variant = labels.get("variant", NO_VARIANT)
    return "" if variant == NO_VARIANT else f", {variant}"


def _groupings(kind: str, states: list[SearchState]) -> list[Parts]:
    """The ways to list the searches of one kind, from the longest list to a single line."""
    detailed: Parts = defaultdict(list)
    by_task: Parts = defaultdict(list)
    for state in states:
        name = f"{kind}: {state.labels['task']}"
        detailed[name + _detail(state)].append(state)
        by_task[name].append(state)
    return [detailed, by_task, {f"{kind}: {counted(len(by_task), 'task')}": states}]


def _parts(states: Sequence[SearchState], most: int) -> Parts:
    """Shorten the longest list until all of them fit in `most` lines."""
    by_kind: Parts = defaultdict(list)
    for state in states:
        by_kind[_KINDS[state.labels["table"]]].append(state)
    ways = [_groupings(kind, own) for kind, own in by_kind.items()]
    while sum(len(each[0]) for each in ways) > max(most, len(ways)):
        max(ways, key=lambda each: len(each[0])).pop(0)
    return {name: own for each in ways for name, own in each[0].items()}


def _row(name: str, runs: str, stored: str, time: str) -> str:
    name, half = " ".join(name.split()), _NAME_COLUMNS // 2
    if len(name) > _NAME_COLUMNS:
        name = f"{name[: half - 1]}…{name[-half:]}"
    return f"{name:<{_NAME_COLUMNS}} {runs:>16} {stored:>10} {time:>10}"


def _part_row(name: str, states: list[SearchState], workers: int) -> str:
    most, asked = sum(each.most_runs for each in states), sum(each.runs for each in states)
    stored, seconds = sum(each.stored for each in states), sum(each.seconds_left for each in states)
    runs = f"up to {most:,}" if asked < most else f"{most:,}"
    return _row(name, runs, f"{stored:,}", duration(seconds / workers) if stored < most else "done")


def _totals(queue: RunQueue, workers: int) -> str:
    total, stored = queue.total_runs, queue.done_runs
    if queue.finished:
        return f"{counted(total, 'run')}, {stored:,} stored, 0 to train."
    up_to = "up to " if queue.asked_runs < total else ""
    time = f"about {duration(seconds_on_ray(queue, workers))} on {counted(workers, 'worker')}"
    runs = f"{up_to.capitalize()}{counted(total, 'run')}"
    return f"{runs}, {stored:,} stored, {up_to}{total - stored:,} to train: {time}."


def describe(plan: Plan, store: Store, options: Options, notes: Notes) -> list[str]:
    """What running the plan would do, in the lines that `notes` has left. Nothing is written."""
    workers, queue = local_workers(plan, options), RunQueue(plan, store)
    first = [_row("part", "runs", "stored", "time")]
    if notes.held_back:
        first.insert(0, f"The study itself prints {counted(notes.held_back, 'more note')}.")
    last = [_totals(queue, workers)]
    if queue.asked_runs < queue.total_runs:
        last.append("A search ends once it has its answer, often after far fewer runs.")
    parts = _parts(queue.searches, _LINES - notes.lines - len(first) - len(last))
    return [*first, *(_part_row(name, own, workers) for name, own in parts.items()), *last]
