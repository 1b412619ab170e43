"""The searches of a config's `grid` section."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, product
from pathlib import Path

from study.config.entries import TaskEntry
from study.config.grid import Grid, Tuning
from study.planning.cells import Cell
from study.planning.halving import Rungs
from study.planning.model_sizes import Place, look_up_model, sizes_for
from study.planning.searches import Job, Search, Steps, single_run, together
from study.planning.seeds import SeedPlan, score, seed_batches
from study.planning.table_tasks import with_rows
from study.planning.task import Task
from study.planning.tasks import check_distinct
from study.planning.tuning import tune
from study.planning.variants import Variant, count_cells, variants
from trainables.engines.choose import able_to_run
from trainables.errors import InputError
from trainables.models.base import Model, Shape, Size
from trainables.models.mlp import Mlp
from trainables.models.predictors import MOST_CLASSES_FOR_TREES
from trainables.optimizers.catalogue import optimizer_named
from trainables.settings import Compute, Training
from trainables.specs import BoostingSpec, GridSpec
from trainables.words import series

log = logging.getLogger("depthsep")


@dataclass(frozen=True)
class Context:
    """What a grid takes from the rest of the config."""

    find_task: Callable[[TaskEntry], Task]
    compute: Compute
    keep_weights: bool = False
    base: Path = Path()
    time_limit: float | None = None


def _scorings(grid: Grid) -> int:
    """Count how often a cell is scored: untuned, tuned, or both."""
    return 2 if grid.tune and grid.tune.compare else 1


def count_runs(grid: Grid) -> int:
    def a_cell(own: Grid) -> int:
        tuning = Rungs.of(own.tune).most_runs if own.tune else 0
        return tuning + _scorings(own) * (grid.max_seeds or len(grid.seeds))

    return sum(cells * a_cell(own) for own, cells in count_cells(grid))


def _training(task: Task, variant: Variant, size: Size) -> Training:
    given = dict(variant.training)
    flops = given.pop("flops", None)
    optimizer = optimizer_named(given.get("optimizer", task.protocol.optimizer))
    if optimizer.needs_all_rows:
        given["batch_size"] = None
    training = task.protocol.model_copy(update={**optimizer.defaults, **given})
    if flops is None:
        return training
    drawn_rows = training.train_rows - training.train_rows // 5
    an_epoch = 6 * size.parameters * (task.most_samples or drawn_rows)
    if flops < an_epoch:
        raise InputError(
            f"grid.training.flops: one epoch of {size.parameters:,} parameters on {task.label} "
            f"takes {an_epoch:.3g}. Raise flops, or lower the budget."
        )
    epochs = int(flops // an_epoch)
    return training.model_copy(
        update={"max_epochs": epochs, "patience": given.get("patience", epochs)}
    )


def _places(task: Task, grid: Grid, model: Model) -> list[Place]:
    if depth := model.own_depth():
        shape = Shape(task.inputs, task.outputs, depth)
        return [(shape, model.parameters(shape, 0))]
    pairs = product(grid.budgets, grid.hidden_layers)
    return [(Shape(task.inputs, task.outputs, layers), budget) for budget, layers in pairs]


def _cells(task: Task, variant: Variant, whole: Grid, context: Context) -> Iterator[Cell]:
    grid, model = variant.grid, look_up_model(variant.grid.model, context.base)
    labels = {
        "task": task.label,
        "variant": variant.label,
        "variant_family": variant.family,
        "variant_number": variant.number,
        "flops": variant.training.get("flops"),
    }
    # The paper's claims are put to each named variant, if all that they share is the paper's.
    shared = task.protocol.model_dump() | variant.shared_training
    shares_papers = "flops" not in shared and Training.model_validate(shared) == task.protocol
    plain = not whole.model.is_custom and look_up_model(whole.model, context.base) == Mlp()
    sizes = sizes_for(model, _places(task, grid, model), grid.rounding, context.time_limit)
    for (shape, budget), size in sizes.items():
        if size.width == 0:
            raise InputError(
                f"grid.budgets: {budget} is too small for {shape.hidden_layers} hidden layers on "
                f"{task.label}, which need {size.parameters} parameters or more. Raise the budget "
                "or lower hidden_layers."
            )
        training = _training(task, variant, size)
        spec = GridSpec(
            task=task.ref,
            hidden_layers=shape.hidden_layers,
            budget=budget,
            rounding=grid.rounding,
            seed=0,
            training=training,
            model=model,
            fresh_rows=0 if task.source else grid.fresh_rows,
            keep_weights=context.keep_weights,
            compute=able_to_run(training.optimizer, model.compute(context.compute)),
        )
        scored = {
            "settings": "protocol" if (training, model) == (task.protocol, Mlp()) else "custom",
            "as_published": task.in_budget_paper and shares_papers and plain,
            "looks": len(seed_batches(grid)),
        }
        yield Cell(task, spec, size, labels, scored)


def _conditions(cells: Sequence[Cell]) -> list[list[int]]:
    """The positions of the cells that share each budget."""
    positions: dict[int, list[int]] = {}
    for position, cell in enumerate(cells):
        positions.setdefault(cell.spec.budget, []).append(position)
    return list(positions.values())


def _search(
    description: str,
    begin: Callable[[], Steps[object]],
    cells: Sequence[Cell],
    seeds: SeedPlan,
    tuning: Tuning | None = None,
) -> Search:
    a_seed = [cell.scored_job(seeds.batches[0][0]) for cell in cells]
    runs, seconds = seeds.most * len(a_seed), seeds.most * sum(job.seconds for job in a_seed)
    if tuning:
        rungs = Rungs.of(tuning)
        runs += rungs.most_runs * len(cells)
        seconds += sum(map(rungs.seconds, cells))
    return Search(description, begin, runs, seconds, max(cell.memory for cell in cells))


def _untuned_searches(cells: Sequence[Cell], seeds: SeedPlan) -> Iterator[Search]:
    if len(seeds.batches) == 1:
        for cell, seed in product(cells, seeds.batches[0]):
            yield single_run(f"{cell.description} seed={seed}", cell.scored_job(seed), cell.memory)
        return
    for positions in _conditions(cells):
        depths = [cells[position] for position in positions]
        description = f"{depths[0].group} budget={depths[0].spec.budget}"
        begin = partial(score, depths, [None] * len(depths), seeds)
        yield _search(description, begin, depths, seeds)


def _tune_and_score(cells: Sequence[Cell], tuning: Tuning, seeds: SeedPlan) -> Steps[None]:
    choices = yield from tune(cells, tuning)
    yield from together(
        [
            score([cells[n] for n in positions], [choices[n] for n in positions], seeds)
            for positions in _conditions(cells)
        ]
    )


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


def plan_grid(grid: Grid, context: Context) -> tuple[list[Task], list[Search]]:
    """The tasks that a grid uses, and its searches."""
    scored_cells = sum(cells * _scorings(own) for own, cells in count_cells(grid))
    seeds = SeedPlan(seed_batches(grid), scored_cells)
    tasks: list[Task] = []
    searches: list[Search] = []
    for variant in variants(grid):
        rows = variant.training.get("train_rows"), variant.training.get("test_rows")
        own_tasks = [with_rows(context.find_task(entry), *rows) for entry in variant.grid.tasks]
        check_distinct(own_tasks, "grid")
        tasks += own_tasks
        for task in own_tasks:
            cells, tuning = list(_cells(task, variant, grid, context)), variant.grid.tune
            if tuning:
                begin = partial(_tune_and_score, cells, tuning, seeds)
                searches.append(_search(f"{cells[0].group} tuned", begin, cells, seeds, tuning))
            if tuning is None or tuning.compare:
                searches += _untuned_searches(cells, seeds)
            searches += _boosting_searches(task, variant, seeds)
    if grid.fresh_rows and (labels := sorted({task.label for task in tasks if task.source})):
        log.warning(
            "grid.fresh_rows is for built-in tasks. It does nothing for %s.", series(labels)
        )
    return tasks, searches
