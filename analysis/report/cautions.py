"""What could make an answer false: runs that are missing, and training that fell short."""

from collections.abc import Iterator

import pandas as pd

from analysis.path_signs import Points, best_at_an_end, stuck_near
from analysis.rules import CELL
from analysis.store.files import Json
from analysis.store.loading import Results
from analysis.tables.complexity import LEARNED, UNDERFIT, learners
from analysis.tables.grid import BROKE_DOWN
from analysis.tables.targets import with_papers_objective
from trainables.words import counted, depth, series

_MOST_TASKS = 5
_CONSTANT = 0.9
"""A network with this much training error is all but constant, and a larger λ changes nothing."""


def gaps(results: Results) -> Iterator[str]:
    """What is missing, and what went wrong."""
    frames = results.run_tables
    statuses = pd.concat([frame["status"] for frame in frames])
    if len(results.missing):
        planned = sum(manifest["planned_runs"] for manifest in results.manifests)
        kinds = results.missing.value_counts(["table", "reason"]).sort_index().reset_index()
        parts = series(f"{n:,} {table} {reason}" for table, reason, n in kinds.itertuples(False))
        yield (
            f"This study is partial: {len(statuses):,} of up to {counted(planned, 'run')} are "
            f"stored. Missing so far: {parts}. Run the same command again to finish it."
        )
    # Tuning tries rates that are too high, and among the narrow networks of fit a few always die.
    if "fit" not in results.manifests[0]["config"]:
        unscored = id(results.tuning), id(results.shorter_runs)
        scored = pd.concat([frame["status"] for frame in frames if id(frame) not in unscored])
        for status in BROKE_DOWN:
            if count := (scored == status).sum():
                yield f"{count:,} of {counted(len(scored), 'run')} {status}."
    if count := (statuses == "failed").sum():
        yield f"{count:,} of {counted(len(statuses), 'run')} failed."
    if count := (statuses == "stopped").sum():
        yield f"Tune stopped {count:,} of {counted(len(statuses), 'run')}, which no table counts."


def boxes(images: dict[str, Json]) -> Iterator[str]:
    if missing := sorted({char for image in images.values() for char in image["boxes"]}):
        shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in missing[:20])
        yield (
            f"Some figures show boxes in place of {shown}, which no installed font has, or which "
            "share a line with maths. Install one (Noto Sans CJK has Chinese, Japanese and Korean) "
            "and run `depthsep report`."
        )


def _tasks(rows: pd.DataFrame) -> str:
    tasks = sorted(set(rows["task"]))
    return series(tasks) if len(tasks) <= _MOST_TASKS else counted(len(tasks), "task")


def of_cells(cautions: pd.DataFrame) -> Iterator[str]:
    """Sum up the grid's table of `cautions`."""
    if len(cautions):
        listed = "; ".join(
            f"{counted(len(rows), 'cell')} {caution}, on {_tasks(rows)}"
            for caution, rows in cautions.groupby("caution")
        )
        yield f"Read with care: {listed}. A cell is one depth at one budget (tables/cautions.csv)."


def shared_splits(runs: pd.DataFrame) -> Iterator[str]:
    """Name the tables whose intervals leave out the luck of their rows. `runs` may be a path."""
    of_tables = runs[runs["task_name"] == "table"]
    one_split = of_tables["split_overlap"].isna()
    shared = {
        "one split": one_split,
        "the test file": of_tables["test_file"].fillna(False) & ~one_split,
    }
    for what, applies in shared.items():
        if of_tables["seed"][applies].nunique() > 1:
            yield (
                f"All seeds share {what} of {_tasks(of_tables[applies])}. "
                "Intervals and verdicts hold for those very rows, and others could reverse them."
            )


def _where(cells: pd.DataFrame, of: pd.DataFrame) -> str:
    depths = series(map(depth, sorted(set(cells["hidden_layers"]))))
    return f"{len(cells):,} of {counted(len(of), 'case')} ({depths} on {_tasks(cells)})"


def _points(path: pd.DataFrame, cells: pd.DataFrame, column: str) -> list[Points]:
    """Each λ with its value in this column, for each of the `cells`."""
    paths = path[path["status"] == "ok"].groupby(list(CELL))
    places = cells[list(CELL)].itertuples(index=False, name=None)
    return [paths.get_group(place)[["lam", column]].to_numpy().tolist() for place in places]


def at_an_end(path: pd.DataFrame, cells: pd.DataFrame) -> Iterator[str]:
    ends = path.groupby(list(CELL))["lam"].agg(least="min", largest="max").reset_index()
    chosen = cells.merge(ends).query(f"train_error < {_CONSTANT}")
    pressing = [*map(best_at_an_end, _points(path, chosen, "val_loss"))]
    chosen = chosen[chosen["lam"] == pd.Series(pressing, chosen.index, float)]
    for end in ("least", "largest"):
        if len(found := chosen[chosen["lam"] == chosen[end]]):
            yield (
                f"The chosen λ is the {end} that was tried in {_where(found, cells)}, so a better "
                "one may lie beyond. Widen `lambda_range` or `lambdas`."
            )


def _local_minima(path: pd.DataFrame, cells: pd.DataFrame) -> Iterator[str]:
    missed = cells[(cells["outcome"] != LEARNED) & (cells["hidden_layers"] > 1)].dropna(
        subset="lam"
    )
    apart = map(stuck_near, missed["lam"], _points(path, missed, "objective"))
    if len(stuck := missed.loc[[lam is not None for lam in apart]]):
        yield (
            f"Descent met poor local minima near the chosen λ, and missed ε, in "
            f"{_where(stuck, cells)}. The samples may not be to blame: raise `training.steps`, "
            "`training.lr` or `restarts`."
        )


def _unfitted(path: pd.DataFrame, cells: pd.DataFrame) -> Iterator[str]:
    solvable = cells["task"].isin(with_papers_objective(path)["task"])  # by the convex solver
    shallow = cells[solvable & (cells["solver"] != "convex")].query("hidden_layers == 1")
    convex = path.query("solver == 'convex'")[["task", "d", "samples", "seed"]].drop_duplicates()
    marked = shallow.merge(convex, how="left", indicator="tried")
    stuck = marked[(marked["outcome"] == UNDERFIT) & (marked["tried"] == "left_only")]
    if len(stuck):
        yield (
            f"Depth 2 could not fit its training rows in {len(stuck):,} of "
            f"{counted(len(shallow), 'case')} (on {series(stuck['task'].unique()[:3])}), and "
            "those are no evidence of separation. To tell a weak solver from a weak depth, set "
            "`solver: convex` (up to a few thousand samples), lower the least λ, or raise "
            "`training.width` and `training.steps`."
        )


def of_paths(path: pd.DataFrame, cells: pd.DataFrame) -> Iterator[str]:
    """`cells` are the path's outcomes."""
    yield from _unfitted(path, cells)
    yield from at_an_end(learners(path), learners(cells))
    yield from _local_minima(learners(path), learners(cells))
