"""From a config to the searches that carry it out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis.errors import InputError
from analysis.store.files import Json
from study.config.entries import TaskEntry
from study.config.labels import check_labels
from study.config.schema import Config, Separation, Theory
from study.planning import grid, separation
from study.planning.searches import Job, Search, single_run
from study.planning.tasks import Task, check_distinct, look_up
from study.planning.variants import variants
from trainables.data.tasks.sources import Sources
from trainables.data.user_code import UserCode
from trainables.settings import Compute, EngineName
from trainables.specs import TheorySpec

MAX_RUNS = 1_000_000
_WORKER_BYTES = 5e8
"""What a worker takes before it trains anything."""


@dataclass(frozen=True)
class Plan:
    """What a study may run. It has no state, so it can be carried out any number of times."""

    config: Json
    compute: Compute
    tasks: Sequence[Task]
    searches: Sequence[Search]
    has_users_code: bool = False
    older_format: int | None = None
    """The results format that the study began in, if it keeps that format's defaults."""

    @property
    def sources(self) -> Sources:
        return {t.ref.digest: t.source for t in self.tasks if t.ref.digest and t.source}

    @property
    def files(self) -> list[Path]:
        return [path for task in self.tasks for path in task.files]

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


def compute_for(engine: EngineName, device: str) -> Compute:
    if device not in ("cpu", "cuda"):
        raise InputError(f"--device: {device!r} is not supported. Use cpu or cuda.")
    if device == "cuda":
        return Compute(engine="stacked", device="cuda")
    return Compute(engine=engine)


def _check_size(config: Config) -> None:
    runs = sum(map(separation.count_runs, config.separation or []))
    runs += grid.count_runs(config.grid) if config.grid else 0
    if runs > MAX_RUNS:
        raise InputError(
            f"This config expands to {runs:,} runs, and the limit is {MAX_RUNS:,}. "
            "Shorten its lists, or split it over several folders."
        )


def _task_finder(base: Path, seconds: float | None) -> Callable[[TaskEntry], Task]:
    """Variants share their tasks, so a table is read, and a function checked, only once."""
    found: dict[str, Task] = {}

    def find(entry: TaskEntry) -> Task:
        key = entry.model_dump_json()
        if key not in found:
            (found[key],) = look_up(entry, base, seconds=seconds)
        return found[key]

    return find


def _separation_tasks(block: Separation, base: Path, seconds: float | None) -> list[Task]:
    tasks = [task for entry in block.tasks for task in look_up(entry, base, block.dims, seconds)]
    check_distinct(tasks, "separation")
    return tasks


def _theory_searches(theory: Theory, older_format: int | None) -> Iterator[Search]:
    for d in theory.dims:
        labels = {"table": "theory", "d": d, "epsilon": theory.epsilon}
        spec = TheorySpec(
            d=d, epsilon=theory.epsilon, sharp=older_format != 1, from_norms=not older_format
        )
        job = Job(spec, labels, seconds=0.1)
        yield single_run(f"theory d={d}", job, memory=1e8)


def make_plan(
    config: Config, base: Path, device: str = "cpu", older_format: int | None = None
) -> Plan:
    """`base` is the folder that the config's paths start from."""
    _check_size(config)
    compute = compute_for(config.engine, device)
    tasks: list[Task] = []
    searches: list[Search] = []
    if config.grid:
        find_task = _task_finder(base, config.time_limit)
        context = grid.Context(find_task, compute, config.keep_weights, base, config.time_limit)
        tasks, searches = grid.plan_grid(config.grid, context)
    for block in config.separation or []:
        for task in _separation_tasks(block, base, config.time_limit):
            tasks.append(task)
            searches += separation.searches(
                block, task, compute, config.keep_weights, bool(older_format)
            )
    if config.theory:
        searches += _theory_searches(config.theory, older_format)
    if config.labels:
        named = variants(config.grid) if config.grid else []
        names = {task.label for task in tasks}
        names |= {name for variant in named for name in (variant.label, variant.family)}
        check_labels(config.labels, names)
    own_tasks = any(isinstance(task.source, UserCode) for task in tasks)
    own_models = config.grid is not None and config.grid.has_custom_model
    return Plan(config.resolved(), compute, tasks, searches, own_tasks or own_models, older_format)
