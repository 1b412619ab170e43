"""The searches of a config's `grid` section."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, product

from study.config.grid import Grid, Tuning
from study.planning.halving import Rungs
from study.planning.searches import Search, Steps, single_run, together
from study.planning.seeds import SeedPlan, epochs_factors, score, seed_batches
from study.planning.tuning import tune
from study.planning.variants import Variant, count_cells, variants
from trainables.config import budgeted
from trainables.config.budgeted import Cell
from trainables.config.entries import TaskEntry
from trainables.config.isolation import Origin
from trainables.config.models import look_up_model
from trainables.config.table_tasks import with_rows
from trainables.config.task import Task
from trainables.config.tasks import check_distinct
from trainables.job import Job
from trainables.models.mlp import Mlp
from trainables.models.predictors import MOST_CLASSES_FOR_TREES
from trainables.settings import Compute, Training
from trainables.specs import BoostingSpec
from trainables.words import NO_VARIANT, series

log = logging.getLogger("depthsep")

_SETS_THE_EPOCHS = {"max_epochs", "patience", "flops"}
"""With one of these, a condition is not trained again. Nor is a table, which stops by itself."""


def _scorings(grid: Grid) -> int:
    """Count how often a cell is scored: untuned, tuned, or both."""
    return 2 if grid.tune and grid.tune.compare else 1


def count_runs(grid: Grid) -> int:
    def a_cell(own: Grid) -> int:
        tuning = Rungs.of(own.tune).most_runs if own.tune else 0
        return tuning + _scorings(own) * (grid.max_seeds or len(grid.seeds))

    return sum(cells * a_cell(own) for own, cells in count_cells(grid))


def _cells(
    task: Task, variant: Variant, whole: Grid, compute: Compute, origin: Origin
) -> list[Cell]:
    # The paper's claims are put to each named variant, if all that they share is the paper's.
    shared = task.protocol.model_dump() | variant.shared_training
    shares_papers = "flops" not in shared and Training.model_validate(shared) == task.protocol
    plain = not whole.model.is_custom and look_up_model(whole.model, origin) == Mlp()
    labels = {
        "variant": variant.label,
        "variant_family": variant.family,
        "variant_number": variant.number,
        "as_published": task.in_budget_paper and shares_papers and plain,
        "looks": len(seed_batches(whole)),
        "epochs_factor": None if _SETS_THE_EPOCHS & set(variant.training) or task.table else 1,
    }
    grid = variant.grid
    axes = grid.hidden_layers, grid.budgets
    cells = budgeted.cells(task, grid, variant.training, *axes, compute, origin)
    return [replace(cell, labels=cell.labels | labels) for cell in cells]


def _untuned(cell: Cell) -> Cell:
    """On its own task and model, and under its protocol, the paper has fixed the epochs."""
    if cell.task.in_budget_paper and cell.labels["settings"] == "protocol":
        return replace(cell, labels=cell.labels | {"epochs_factor": None})
    return cell


def _group(cell: Cell) -> str:
    """The name of the cell's task and variant."""
    variant = cell.labels["variant"]
    return f"grid {cell.task.label}" + ("" if variant == NO_VARIANT else f" [{variant}]")


def _conditions(cells: Sequence[Cell]) -> list[list[Cell]]:
    """The cells that share each budget."""
    by_budget: dict[int, list[Cell]] = {}
    for cell in cells:
        by_budget.setdefault(cell.spec.budget, []).append(cell)
    return list(by_budget.values())


def _search(
    description: str,
    begin: Callable[[], Steps[object]],
    cells: Sequence[Cell],
    seeds: SeedPlan,
    tuning: Tuning | None = None,
) -> Search:
    a_seed = [cell.job(seeds.batches[0][0]) for cell in cells]
    seconds = seeds.most * sum(job.seconds for job in a_seed)  # most need no longer training
    runs = seeds.most * sum(
        len(own) * len(epochs_factors(own, seeds)) for own in _conditions(cells)
    )
    if tuning:
        rungs = Rungs.of(tuning)
        runs += rungs.most_runs * len(cells)
        seconds += sum(map(rungs.seconds, cells))
    return Search(description, begin, runs, seconds, max(cell.memory for cell in cells))


def _untuned_searches(cells: Sequence[Cell], seeds: SeedPlan) -> Iterator[Search]:
    for depths in _conditions([*map(_untuned, cells)]):
        if len(seeds.batches) > 1 or len(epochs_factors(depths, seeds)) > 1:
            description = f"{_group(depths[0])} budget={depths[0].spec.budget}"
            yield _search(description, partial(score, depths, seeds), depths, seeds)
            continue
        for cell, seed in product(depths, seeds.batches[0]):
            size = f"hidden_layers={cell.spec.hidden_layers} budget={cell.spec.budget}"
            description = f"{_group(cell)} {size} width={cell.size.width} seed={seed}"
            yield single_run(description, cell.job(seed), cell.memory)


def _tune_and_score(cells: Sequence[Cell], tuning: Tuning, seeds: SeedPlan) -> Steps[None]:
    tuned = yield from tune(cells, tuning)
    yield from together([score(depths, seeds) for depths in _conditions(tuned)])


def _boosting_searches(task: Task, variant: Variant, seeds: SeedPlan) -> Iterator[Search]:
    """Default boosting on each seed's split of a table, to give the networks' scores a scale."""
    if task.most_samples is None or task.outputs > MOST_CLASSES_FOR_TREES:
        return
    values = (task.protocol.train_rows + task.protocol.test_rows) * task.inputs
    for seed in chain(*seeds.batches):
        split = task.for_seed(seed)
        labels = {"table": "baselines", "task": task.label, "variant": variant.label, "seed": seed}
        seconds = (0.1 + 1e-6 * values) * (task.outputs if task.outputs > 2 else 1)
        job = Job(BoostingSpec(task=split.ref), labels | split.facts, seconds)
        yield single_run(f"boosting {task.label} seed={seed}", job, memory=24 * values)


def plan_grid(
    grid: Grid, find_task: Callable[[TaskEntry], Task], compute: Compute, origin: Origin
) -> tuple[list[Task], list[Search]]:
    """The tasks that a grid uses, and its searches."""
    scored_cells = sum(cells * _scorings(own) for own, cells in count_cells(grid))
    seeds = SeedPlan(seed_batches(grid), scored_cells)
    tasks: list[Task] = []
    searches: list[Search] = []
    for variant in variants(grid):
        rows = variant.training.get("train_rows"), variant.training.get("test_rows")
        own_tasks = [with_rows(find_task(entry), *rows) for entry in variant.grid.tasks]
        check_distinct(own_tasks)
        tasks += own_tasks
        for task in own_tasks:
            cells, tuning = _cells(task, variant, grid, compute, origin), variant.grid.tune
            if tuning:
                begin = partial(_tune_and_score, cells, tuning, seeds)
                searches.append(_search(f"{_group(cells[0])} tuned", begin, cells, seeds, tuning))
            if tuning is None or tuning.compare:
                searches += _untuned_searches(cells, seeds)
            searches += _boosting_searches(task, variant, seeds)
    if grid.fresh_rows and (labels := sorted({task.label for task in tasks if task.source})):
        log.warning(
            "grid.fresh_rows is for built-in tasks. It does nothing for %s.", series(labels)
        )
    return tasks, searches
