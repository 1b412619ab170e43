"""From a config to the searches that carry it out."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from analysis.errors import InputError
from analysis.store.files import Json
from study.config.schema import Config, Separation, Theory
from study.planning import grid as grid_plan
from study.planning import separation as separation_plan
from study.planning.searches import Job, Search, just
from study.planning.tasks import Task, is_table, look_up
from trainables.data import Dataset
from trainables.specs import Compute, TheorySpec

MAX_RUNS = 1_000_000


@dataclass
class Plan:
    config: Json
    compute: Compute
    searches: list[Search] = field(default_factory=list)
    sources: dict[str, str | Dataset] = field(default_factory=dict)

    def ship(self, task: Task) -> Task:
        if task.ref.digest and task.source:
            self.sources[task.ref.digest] = task.source
        return task

    def check_memory(self, available: float, where: str) -> float:
        """Refuse a run that cannot fit, and return the bytes that the largest needs."""
        largest = max(self.searches, key=lambda search: search.memory)
        if largest.memory > available:
            raise InputError(
                f"{largest.description} needs about {largest.memory / 1e9:,.1f} GB of memory, but "
                f"{where} has {available / 1e9:,.1f} GB. Lower its budget, width or samples."
            )
        return largest.memory


def compute_for(config: Config, device: str) -> Compute:
    if device not in ("cpu", "cuda"):
        raise InputError(f"--device: {device!r} is not supported. Use cpu or cuda.")
    if device == "cuda":
        return Compute(engine="stacked", device="cuda")
    return Compute(engine=config.engine)


def _check_size(config: Config) -> None:
    runs = sum(map(separation_plan.count_runs, config.separation or []))
    runs += grid_plan.count_runs(config.grid) if config.grid else 0
    if runs > MAX_RUNS:
        raise InputError(
            f"This config expands to {runs:,} runs, and the limit is {MAX_RUNS:,}. "
            "Shorten its lists, or split it over several folders."
        )


def _check_distinct(tasks: list[tuple[str, int | None]], section: str) -> None:
    for (label, _), count in Counter(tasks).items():
        if count > 1:
            raise InputError(f"{section}.tasks: {label} is repeated. List each task once.")


def _add_separation(plan: Plan, block: Separation, base: Path) -> None:
    seen: list[tuple[str, int | None]] = []
    for entry in block.tasks:
        for d in block.dims[:1] if is_table(entry) else block.dims:
            task = plan.ship(look_up(entry, base, "separation", d))
            size = task.inputs if is_table(entry) else d
            seen.append((task.label, size))
            plan.searches += separation_plan.separation_searches(block, task, size, plan.compute)
    _check_distinct(seen, "separation")


def _theory_search(theory: Theory, d: int) -> Search:
    spec = TheorySpec(d=d, epsilon=theory.epsilon)
    job = Job(spec, {"table": "theory", "d": d, "epsilon": theory.epsilon}, 0.1)
    return Search(f"theory d={d}", just([job]), 1, job.seconds, 6e8)


def make_plan(config: Config, base: Path, device: str = "cpu") -> Plan:
    """`base` is the folder that the config's paths start from."""
    _check_size(config)
    plan = Plan(config.resolved(), compute_for(config, device))
    if config.grid:
        tasks = [plan.ship(look_up(entry, base, "grid")) for entry in config.grid.tasks]
        _check_distinct([(task.label, None) for task in tasks], "grid")
        plan.searches += grid_plan.grid_searches(config.grid, tasks, plan.compute)
    for block in config.separation or []:
        _add_separation(plan, block, base)
    if config.theory:
        plan.searches += [_theory_search(config.theory, d) for d in config.theory.dims]
    return plan
