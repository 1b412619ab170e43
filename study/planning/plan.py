"""From a config to the searches that carry it out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from analysis.labels import Label
from analysis.store.files import Json
from study.config.files import parse_config
from study.config.labels import check_labels
from study.config.named_files import file_names, find, with_home_hidden
from study.config.rerun import Rerun
from study.config.schema import Config, Theory
from study.planning import grid, separation
from study.planning.patterns import with_patterns_expanded
from study.planning.samples import possible_sizes
from study.planning.searches import Search, single_run
from study.planning.seeds import split_seeds
from study.planning.variants import variants
from trainables.config.isolation import Origin
from trainables.config.models import look_up_penalised_model
from trainables.config.table_tasks import with_samples
from trainables.config.task import Task
from trainables.config.tasks import (
    certifiable_profile,
    check_distinct,
    check_inner_product,
    look_up,
)
from trainables.data.tasks.sources import Sources
from trainables.errors import InputError, prefixed
from trainables.job import Job
from trainables.settings import Compute, compute_for
from trainables.specs import TheorySpec
from trainables.words import shared_labels

MAX_RUNS = 1_000_000
_WORKER_BYTES = 5e8
"""What a worker takes before it trains anything."""


@dataclass(frozen=True)
class Plan:
    """What a study may run. It has no state, so it can be carried out any number of times."""

    config: Json
    rerun: Rerun
    compute: Compute
    tasks: Sequence[Task]
    searches: Sequence[Search]
    has_users_code: bool = False
    keep_weights: bool | None = True
    """As in a config. Only True keeps every λ's, and trains a stored run again for its weights."""

    @property
    def sources(self) -> Sources:
        return {digest: source for task in self.tasks for digest, source in task.sources.items()}

    @property
    def files(self) -> list[Path]:
        return [path for task in self.tasks for path in task.files]

    @property
    def tables(self) -> Json:
        """How each table was read, and what was done to it."""
        said = ("notes", "actions", "warnings")
        return {t.label: {key: t.table.summary[key] for key in said} for t in self.tasks if t.table}

    def check_memory(self, available: float, where: str) -> float:
        """Refuse a run that cannot fit, and return the bytes that a worker needs."""
        largest = max(self.searches, key=lambda search: search.memory)
        needed = _WORKER_BYTES + largest.memory
        if needed > available:
            raise InputError(
                f"{largest.description} needs about {needed / 1e9:,.1f} GB of memory, but "
                f"{where} has {available / 1e9:,.1f} GB. Lower its budget, width, inputs or "
                "samples."
            )
        return needed


def _check_size(config: Config) -> None:
    runs = sum(map(separation.count_runs, config.separation or []))
    runs += grid.count_runs(config.grid) if config.grid else 0
    if runs > MAX_RUNS:
        raise InputError(
            f"This config expands to {runs:,} runs, and the limit is {MAX_RUNS:,}. "
            "Shorten its lists, or split it over several folders."
        )


FoundTasks = dict[tuple[int | None, str], list[Task]]
"""The tasks of each entry, by its separation block's number (None for the grid) and its JSON."""


def _look_up_all(config: Config, origin: Origin) -> FoundTasks:
    """Variants share their tasks, so a table is read, and a function checked, only once."""
    found: FoundTasks = {}
    if config.grid:
        with prefixed("grid."):
            seeds = split_seeds(config.grid)
            entries = [entry for variant in variants(config.grid) for entry in variant.grid.tasks]
            for name, entry in {entry.model_dump_json(): entry for entry in entries}.items():
                found[None, name] = look_up(entry, origin, split_seeds=seeds)
    for number, block in enumerate(config.separation or []):
        seeds = block.seeds if block.split == "per_seed" else []
        for entry in block.tasks:
            with prefixed("separation."):
                found[number, entry.model_dump_json()] = look_up(entry, origin, block.dims, seeds)
    return found


def _told_apart(found: FoundTasks) -> FoundTasks:
    """Give tables their long labels where different tasks would share a name."""
    shared = shared_labels((t.label, t.long_label) for tasks in found.values() for t in tasks)

    def labelled(task: Task) -> Task:
        if task.long_label and task.label in shared:
            return replace(task, label=task.long_label)
        return task

    return {place: [*map(labelled, tasks)] for place, tasks in found.items()}


def _checked_labels(
    config: Config, tasks: Sequence[Task], other_labels: set[str]
) -> dict[str, Label]:
    """Return the config's `labels`, in which a table may also go by its long label."""
    short = {task.long_label: task.label for task in tasks}
    labels = {short.get(name, name): label for name, label in (config.labels or {}).items()}
    named = variants(config.grid) if config.grid else []
    names = {task.label for task in tasks} | other_labels
    names |= {name for variant in named for name in (variant.label, variant.family)}
    check_labels(labels, names)
    return labels


def _theory_tasks(theory: Theory, origin: Origin) -> list[Task]:
    with prefixed("theory."):
        with prefixed("tasks: "):
            for entry in theory.tasks:
                check_inner_product(entry)
        tasks = [task for entry in theory.tasks for task in look_up(entry, origin, theory.dims)]
        check_distinct(tasks)
    return tasks


def _theory_search(task: Task, epsilon: float) -> Search:
    with prefixed("theory.tasks: "):
        d = certifiable_profile(task).d
    labels = {"table": "theory", "task": task.label, "d": d, "epsilon": epsilon} | task.facts
    job = Job(TheorySpec(task=task.ref, d=d, epsilon=epsilon), labels, seconds=0.1)
    return single_run(f"theory {task.label} d={d}", job, memory=1e8)


def make_plan(config: Config, base: Path, device: str = "cpu") -> Plan:
    """`base` is the folder that the config's paths start from."""
    config = parse_config(with_home_hidden(with_patterns_expanded(config, base).given()))
    stored, given = config.resolved(), config.given()
    _check_size(config)
    compute = compute_for(config.engine, device)
    names = file_names(given)
    origin = Origin(base, time_limit=config.time_limit, elsewhere=find(names, config.files, base))
    found = _told_apart(_look_up_all(config, origin))
    tasks: list[Task] = []
    searches: list[Search] = []
    if config.grid:
        with prefixed("grid."):
            tasks, searches = grid.plan_grid(
                config.grid, lambda entry: found[None, entry.model_dump_json()][0], compute, origin
            )
    other_labels: set[str] = set()
    for number, block in enumerate(config.separation or []):
        own = [task for entry in block.tasks for task in found[number, entry.model_dump_json()]]
        with prefixed("separation."):
            check_distinct(own)
            model = look_up_penalised_model(block.model, own, block.hidden_layers, origin)
        for task in own:
            tasks.append(with_samples(task, block.seeds, possible_sizes(block)))
            searches += separation.searches(block, tasks[-1], model, compute, origin)
            other_labels |= {block.label_of(task, noise) for noise in block.noise}
    if config.theory:
        targets = _theory_tasks(config.theory, origin)
        searches += [_theory_search(task, config.theory.epsilon) for task in targets]
        other_labels |= {task.label for task in targets}
    if config.labels:
        stored["labels"] = _checked_labels(config, tasks, other_labels)
    rerun = Rerun(given, {name: origin.path(name) for name in names})
    return Plan(stored, rerun, compute, tasks, searches, origin.has_code, config.keep_weights)
