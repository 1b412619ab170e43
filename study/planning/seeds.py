"""Scoring one condition's depths: longer while one is cut short, on more seeds while it is open."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, islice

from analysis.inference import MIN_SEEDS
from analysis.store.files import Json
from study.config.grid import Grid
from study.planning.searches import Steps
from trainables.collapse import cut_short, judged
from trainables.config.budgeted import Cell
from trainables.job import Job
from trainables.specs import GridSpec

TUNING_SEED = 2**32 - 1
"""Tuning has seeds of its own, from this one down, so that no scored seed is favoured."""
EPOCHS_FACTORS = (1, 3, 9)
"""The multiples of its epochs and patience with which a condition may be trained, in turn."""


def tuning_seeds(count: int) -> list[int]:
    return [TUNING_SEED - number for number in range(count)]


@dataclass(frozen=True)
class SeedPlan:
    batches: list[list[int]]
    """The config's seeds, and then those that may be added: each time as many as there are."""
    cells_in_study: int
    """The study's error rate is shared among this many."""

    @property
    def most(self) -> int:
        return sum(map(len, self.batches))


def seed_batches(grid: Grid) -> list[list[int]]:
    taken = {*grid.seeds, TUNING_SEED}
    unused = (seed for seed in count() if seed not in taken)
    batches, total = [grid.seeds], len(grid.seeds)
    while total < (grid.max_seeds or 0):
        batches.append(list(islice(unused, min(total, (grid.max_seeds or 0) - total))))
        total += len(batches[-1])
    return batches


def split_seeds(grid: Grid) -> list[int]:
    """The seeds that split a table in their own way: all that the grid could use, or none."""
    if grid.split == "fixed":
        return []
    tuned = max((part.tune.seeds for part in grid.with_variants if part.tune), default=0)
    return [*chain(*seed_batches(grid)), *tuning_seeds(tuned)]


def epochs_factors(cells: Sequence[Cell], plan: SeedPlan) -> Sequence[int]:
    """The factors that one condition may get. Without a verdict there is nothing to secure."""
    has_verdict = len(cells) > 1 and len(plan.batches[0]) >= MIN_SEEDS
    is_free = cells[0].labels["epochs_factor"] is not None
    return EPOCHS_FACTORS if has_verdict and is_free else EPOCHS_FACTORS[:1]


def _longer(cell: Cell, factor: int) -> Cell:
    """Each length is another look at the answer, so they share the error rate."""
    training = cell.spec.training
    length = {"max_epochs": factor * training.max_epochs, "patience": factor * training.patience}
    labels = {"epochs_factor": factor, "looks": cell.labels["looks"] * len(EPOCHS_FACTORS)}
    return replace(cell.changed(length), labels=cell.labels | labels)


def _row(job: Job, result: Json) -> Json:
    """As much of the run's row in the tables as its standing needs."""
    assert isinstance(job.spec, GridSpec)
    training, result = job.spec.training, judged(result)
    asked = {"fresh_rows": job.spec.fresh_rows, "max_epochs": training.max_epochs}
    return job.labels | asked | result | {"cut_short": cut_short(result, training.checkpoint)}


def _is_unfinished(rows: list[Json], plan: SeedPlan) -> bool:
    """Whether longer training could change the verdict."""
    if not any(row["cut_short"] and row["epochs_factor"] for row in rows):
        return False
    import pandas as pd  # slow to import, and training need not wait for it

    from analysis.tables.standings import CUT_SHORT, standings

    # A win that spares the longer runs must hold at this length's share of the error rate.
    runs = pd.DataFrame(rows).assign(looks=len(plan.batches) * len(EPOCHS_FACTORS))
    return CUT_SHORT in set(standings(runs, plan.cells_in_study)["standing"])


def _still_open(rows: list[Json], plan: SeedPlan) -> set[int]:
    """The depths that need more seeds: none, once there is a winner or a tie."""
    import pandas as pd

    from analysis.tables.standings import decision, standings

    if all(row["status"] == "failed" for row in rows):
        return set()
    table = standings(pd.DataFrame(rows), plan.cells_in_study)
    contenders = table["hidden_layers"][table["in_best_set"].astype(bool)]
    return set(contenders) if decision(table["standing"]) == "open" else set()


def _score_at_one_length(cells: Sequence[Cell], plan: SeedPlan) -> Steps[bool]:
    """Return whether the training was long enough. If it was not, more seeds would not help."""
    rows: list[Json] = []
    for number, seeds in enumerate(plan.batches):
        if number > 0:
            depths = _still_open(rows, plan)
            cells = [cell for cell in cells if cell.spec.hidden_layers in depths]
        if not cells:
            break
        jobs = [cell.job(seed) for cell in cells for seed in seeds]
        rows += map(_row, jobs, (yield jobs))
        if _is_unfinished(rows, plan):
            return False
    return True


def score(cells: Sequence[Cell], plan: SeedPlan) -> Steps[None]:
    """`cells` are the depths of one condition."""
    for factor in epochs_factors(cells, plan):
        at_length = cells if factor == 1 else [_longer(cell, factor) for cell in cells]
        if (yield from _score_at_one_length(at_length, plan)):
            return
