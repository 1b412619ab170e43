"""The answers under a norm penalty. Each reads one table, and says no more than it."""

import math
from collections.abc import Collection

import pandas as pd

from analysis import rules
from analysis.inference import MIN_SEEDS
from analysis.rules import LEARNER
from analysis.tables.complexity import LEARNED, OVERFIT, UNDERFIT
from analysis.tables.floors import clearest_sizes, separates
from analysis.tables.growth import EXPONENTIAL, POWER, PROVED, UNDECIDED
from analysis.tables.theory import crossing
from trainables.words import by_solver, counted, depth, learner, lower_bound, number

SIZE = ["task", "d", "samples"]
_MOST_CURVES = 3
_COMPETITIVE = (
    "A depth-2 network of any width is competitive if its penalised loss, at some λ > 0, is no "
    "worse than that of one built to memorise the rows"
)
_TOO_FEW_SEEDS = f" To tell the depths apart takes {MIN_SEEDS} seeds or more."


def _seeds(row: pd.Series) -> str:
    return f"(medians; {row['separated']} of {counted(row['seeds'], 'seed')} separate)"


def clearest_certified(
    table: pd.DataFrame, epsilon: float = 0.1, papers: Collection[str] = ()
) -> pd.Series:
    """Choose the row of `tables.certified` to speak of: the largest d at which most seeds separate.

    Only from a random start do the depths get the same treatment, so that comes first, and among
    such separations one on f_d, whose labels are `papers`.
    """
    rows = clearest_sizes(table).assign(holds=separates, fair=table["start"] == "random")
    rows["learned"] = rows["holds"] | (rows["relative_error"] <= epsilon)
    rows["low_floor"] = rows["error_floor"] <= epsilon
    rows["papers"] = rows["holds"] & rows["fair"] & rows["task"].isin(papers)
    return rows.sort_values(["holds", "learned", "fair", "papers", "d", "error_floor"]).iloc[-1]


def certified(row: pd.Series) -> str:
    """State what `clearest_certified` found."""
    deep = learner(row["hidden_layers"])
    fails = "every competitive depth-2 network provably fails"
    if row["holds"] and row["fair"]:
        claim = f"{deep} learns where {fails}, from the same rows and penalty"
    elif row["holds"]:
        claim = f"a network of {deep} can be found where {fails}"
    elif row["learned"] and row["low_floor"]:
        claim = f"{deep} learns, but depth 2's floor is too low to certify a separation"
    else:
        claim = "no separation is certified"
    floor = f"and its error is then at least {lower_bound(row['error_floor'])}"
    if row["error_floor"] == 0:
        floor = "but memorising these rows is too cheap to put a floor under its error"
    text = (
        f"On {row['task']} at d = {row['d']}, {claim}. Trained from a {row['start']} start"
        f"{by_solver(row['solver'])} on {row['samples']:,} samples, "
        f"{depth(row['hidden_layers'])} has a test error of {number(row['relative_error'])}, where "
        f"a constant has 1. {_COMPETITIVE}, {floor} {_seeds(row)}."
    )
    return text + (_TOO_FEW_SEEDS if row["seeds"] < MIN_SEEDS else "")


def floors(certificates: pd.DataFrame, epsilon: float) -> str:
    """For a study with no deeper network to set beside its certificates."""
    missed = (certificates["error_floor"] > epsilon).sum()
    return (
        f"Every competitive depth-2 network provably misses ε = {epsilon:g} for {missed:,} of "
        f"{counted(len(certificates), 'sample')} drawn. {_COMPETITIVE}."
    )


def _depth_2_learns_from(outcomes: pd.DataFrame, cell: pd.Series) -> float:
    """The next size at which most seeds of depth 2 learned the cell's target, or NaN."""
    same = outcomes[(outcomes["task"] == cell["task"]) & (outcomes["d"] == cell["d"])]
    larger = same[(same["hidden_layers"] == 1) & (same["samples"] > cell["samples"])]
    first = larger[larger["outcome"] == LEARNED].groupby("seed")["samples"].min()
    most = cell["seeds"] // 2 + 1
    return float(first.nsmallest(most).max()) if len(first) >= most else math.nan


def clearest_cell(outcomes: pd.DataFrame) -> pd.Series | None:
    """Find where most seeds of a deeper network learned from a random start, and depth 2 failed."""
    cells = outcomes.query("start == 'random'")
    pairs = cells.query("hidden_layers > 1").merge(
        cells.query("hidden_layers == 1"), on=[*SIZE, "seed"], suffixes=("", "_shallow")
    )
    learned = pairs["outcome_shallow"] == LEARNED
    by_any_solver = learned.groupby([pairs[name] for name in (*SIZE, "seed")]).transform("any")
    only_fitted = (pairs["outcome_shallow"] == OVERFIT) & ~by_any_solver
    pairs["separated"] = (pairs["outcome"] == LEARNED) & only_fitted
    table = pairs.groupby([*SIZE, "hidden_layers", "solver", "solver_shallow"], as_index=False).agg(
        seeds=("seed", "size"),
        separated=("separated", "sum"),
        deep=("relative_error", "median"),
        shallow=("relative_error_shallow", "median"),
    )
    table = table.assign(share=table["separated"] / table["seeds"]).loc[separates]
    if table.empty:
        return None
    cell = table.sort_values(["share", "shallow"]).iloc[-1].copy()
    cell["shallow_learns_from"] = _depth_2_learns_from(cells, cell)
    return cell


def separation(cell: pd.Series) -> str:
    """State what `clearest_cell` found. Only descent on both sides is ordinary training."""
    opening = f"On {cell['task']}, the depths separate."
    if cell["solver"] == cell["solver_shallow"] == "descent":
        opening = f"Training both depths from a random start separates them on {cell['task']}."
    enough = cell["shallow_learns_from"]
    ending = "" if math.isnan(enough) else f" With {enough:,.0f} samples it learns too."
    return (
        f"{opening} With {cell['samples']:,} samples at d = {cell['d']}, "
        f"{learner(cell['hidden_layers'], solver=cell['solver'])} has a test error of "
        f"{number(cell['deep'])}. Depth 2{by_solver(cell['solver_shallow'])} fits its training "
        f"rows, but its test error is {number(cell['shallow'])} even at its best penalty λ "
        f"{_seeds(cell)}.{ending}"
    )


def _lambda(value: float) -> str:
    return f"{value:.2g}".replace("e-0", "e-")


def _where_it_misses(path: pd.DataFrame, epsilon: float) -> str:
    seeds = path["seed"].nunique()
    largest = path[path["relative_error"] <= epsilon].groupby("seed")["lam"].max()
    misses = f", and misses ε = {epsilon:g} at every λ"
    if largest.empty:
        return misses
    if len(largest) < seeds:
        return f"{misses} in {seeds - len(largest)} of {seeds} seeds"
    return f"{misses} above {_lambda(largest.max())}" if largest.max() < path["lam"].max() else ""


def _best_lambda(path: pd.DataFrame, epsilon: float) -> str:
    """`path` has the runs of one learner."""
    picks = rules.validation_choice(path)
    name, lam = learner(*picks[list(LEARNER)].iloc[0]), picks["lam"].quantile(0.5, "lower")
    return (
        f"{name[0].upper()}{name[1:]} validates best near λ = {_lambda(lam)}, with a median test "
        f"error of {number(picks['relative_error'].median())}{_where_it_misses(path, epsilon)}."
    )


def lambda_search(path: pd.DataFrame, epsilon: float) -> str:
    """Say what λ does. `path` has the finished runs of one task, d and number of samples."""
    task, d, samples = path[SIZE].iloc[0]
    opening = (
        f"On {task} at d = {d}, with {samples:,} samples and "
        f"{counted(path['seed'].nunique(), 'seed')}, the penalty λ was searched from "
        f"{_lambda(path['lam'].min())} to {_lambda(path['lam'].max())}, and Optuna chose it for "
        f"{(path['phase'] == 'guided').sum():,} of the {counted(len(path), 'run')}."
    )
    learners = [_best_lambda(rows, epsilon) for _, rows in path.groupby(list(LEARNER))]
    return " ".join([opening, *reversed(learners)])


def _need(row: pd.Series) -> str:
    name = learner(*row[list(LEARNER)])
    if row["outcome"] == UNDERFIT:
        return f"{name} could not fit {row['samples']:,} samples"
    return f"{name} needs {row['bound']} {row['samples']:,} samples"


def samples_needed(table: pd.DataFrame, epsilon: float) -> str:
    """For where no cell separates the depths. `table` has one task's `tables.samples_needed`."""
    rows = table[table["d"] == table["d"].max()]
    task, d = rows[["task", "d"]].iloc[0]
    needs = "; ".join(_need(row) for _, row in rows.iterrows())
    text = f"On {task} at d = {d}, to reach a test error of {epsilon:g}: {needs}."
    if table["hidden_layers"].nunique() == 1:
        return text
    return text + (_TOO_FEW_SEEDS if rows["seeds"].max() < MIN_SEEDS else "")


def _curve(row: pd.Series) -> str:
    power, exponential = f"d^{row['exponent']:.2f}", f"e^({row['rate']:.2f} d)"
    law = {
        POWER: f"which fits {power} better than an exponential",
        EXPONENTIAL: f"which fits {exponential} better than a power of d",
        UNDECIDED: f"which does not tell {power} from an exponential",
    }[row["better_fit"]]
    who = f"{learner(*row[list(LEARNER)])} took"
    if row["evidence"] == PROVED:
        who = "competitive depth-2 networks provably need"
    return (
        f"On {row['task']} at ε = {row['epsilon']:g}, {who} {lower_bound(row['first_samples'])} "
        f"rows at d = {row['first_d']} and {lower_bound(row['last_samples'])} at "
        f"d = {row['last_d']}, {law}."
    )


def growth(table: pd.DataFrame) -> str | None:
    """State the longest curves of `tables.sample_growth`, if there is more than one bound."""
    curves = table.query("points > 1").sort_values("points", ascending=False, kind="stable")
    proved = curves[curves["evidence"] == PROVED]
    measured = curves[curves["hidden_layers"] > 1].drop_duplicates("task")
    if measured.empty and len(proved) < 2:
        return None
    rows = pd.concat([proved[:_MOST_CURVES], measured[:_MOST_CURVES]])
    text = " ".join(_curve(row) for _, row in rows.sort_values("task", kind="stable").iterrows())
    chance = " With fewer rows than proved, such networks fail at least half the time."
    return text + (chance if len(proved) else "")


def cost_gap(bounds: pd.DataFrame) -> str:
    gap = f"the bounds do not separate the depths up to d = {bounds['d'].max()}"
    if d := crossing(bounds, "r2_sharp") or crossing(bounds):
        gap = (
            "every depth-2 network within ε costs more than our depth-3 one, at each d computed "
            f"from d = {d}"
        )
    return f"For the norm paper's target f_d, {gap}."
