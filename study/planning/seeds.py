"""Scoring one condition's depths, with more seeds for as long as the answer is open."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count, islice

from analysis.store.files import Json
from study.config.grid import Grid
from study.planning.searches import Steps
from trainables.collapse import judged
from trainables.config.budgeted import Cell

TUNING_SEED = 2**32 - 1
"""Tuning has seeds of its own, from this one down, so that no scored seed is favoured."""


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


def _still_open(rows: list[Json], plan: SeedPlan) -> set[int]:
    """The depths that need more seeds."""
    import pandas as pd

    from analysis.tables.standings import open_depths

    return open_depths(pd.DataFrame(rows), plan.cells_in_study)


def score(cells: Sequence[Cell], plan: SeedPlan) -> Steps[None]:
    """`cells` are the depths of one condition."""
    rows: list[Json] = []
    for number, seeds in enumerate(plan.batches):
        if number > 0:
            depths = _still_open(rows, plan)
            cells = [cell for cell in cells if cell.spec.hidden_layers in depths]
        if not cells:
            return
        jobs = [cell.job(seed) for cell in cells for seed in seeds]
        results = map(judged, (yield jobs))
        fresh = {"fresh_rows": cells[0].spec.fresh_rows}
        rows += [job.labels | fresh | result for job, result in zip(jobs, results, strict=True)]
