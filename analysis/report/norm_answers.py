"""The answers under a norm penalty. Each reads one table, and says no more than it."""

import pandas as pd

from analysis.inference import MIN_SEEDS
from analysis.rules import LEARNER
from analysis.tables.complexity import LEARNED, OVERFIT, UNDERFIT
from analysis.tables.floors import clearest_sizes, sample_exponent, separates
from analysis.tables.theory import crossing
from trainables.words import by_solver, counted, depth, learner, lower_bound, number

SIZE = ["task", "d", "samples"]
_TOO_FEW_SEEDS = f" To tell the depths apart takes {MIN_SEEDS} seeds or more."


def _seeds(row: pd.Series) -> str:
    return f"(medians; {row['separated']} of {counted(row['seeds'], 'seed')} separate)"


def clearest_certified(table: pd.DataFrame) -> pd.Series:
    """Choose the row of `tables.certified` to speak of: the largest d at which most seeds separate.

    Only from a random start do the depths get the same treatment, so that comes first.
    """
    rows = clearest_sizes(table).assign(holds=separates, fair=table["start"] == "random")
    return rows.sort_values(["holds", "fair", "d", "error_floor"]).iloc[-1]


def certified(row: pd.Series) -> str:
    """State what `clearest_certified` found."""
    deep, shallow = learner(row["hidden_layers"]), learner(1)
    if not row["holds"]:
        claim = "no separation is certified"
    elif row["fair"]:
        claim = f"{deep} learns where {shallow} provably cannot, from the same rows and penalty"
    else:
        claim = f"a network of {deep} can be found where the penalty provably leaves {shallow} none"
    text = (
        f"On {row['task']}, {claim}. With {row['samples']:,} samples at d = {row['d']}, "
        f"{depth(row['hidden_layers'])} from a {row['start']} start has a test error of "
        f"{number(row['relative_error'])}, where a constant has 1. Every depth-2 network that a "
        f"penalty on the weights can select, at any width, has at least "
        f"{lower_bound(row['error_floor'])} {_seeds(row)}."
    )
    return text + (_TOO_FEW_SEEDS if row["seeds"] < MIN_SEEDS else "")


def floors(certificates: pd.DataFrame, epsilon: float) -> str:
    """For a study with no deeper network to set beside its certificates."""
    missed = (certificates["error_floor"] > epsilon).sum()
    return (
        f"The whole depth-2 frontier is certified to miss ε = {epsilon:g} for {missed:,} of "
        f"{counted(len(certificates), 'sample')} drawn."
    )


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
    return table.sort_values(["share", "shallow"]).iloc[-1] if len(table) else None


def separation(cell: pd.Series) -> str:
    """State what `clearest_cell` found. Only descent on both sides is ordinary training."""
    opening = f"On {cell['task']}, the depths separate."
    if cell["solver"] == cell["solver_shallow"] == "descent":
        opening = f"Training both depths from a random start separates them on {cell['task']}."
    return (
        f"{opening} With {cell['samples']:,} samples at d = {cell['d']}, "
        f"{learner(cell['hidden_layers'], solver=cell['solver'])} has a test error of "
        f"{number(cell['deep'])}. Depth 2{by_solver(cell['solver_shallow'])} fits its training "
        f"rows, but its test error is {number(cell['shallow'])} even at its best penalty λ "
        f"{_seeds(cell)}."
    )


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


def growth(thresholds: pd.DataFrame) -> str:
    """`thresholds` are the measured ones that were bracketed, at two d or more."""
    first, last = thresholds.iloc[0], thresholds.iloc[-1]
    return (
        f"The samples that depth 3 needed for f_d, from a {first['start']} start, grow with "
        f"exponent {sample_exponent(thresholds):.2f}: from {first['samples']:,} at "
        f"d = {first['d']} to {last['samples']:,} at d = {last['d']}."
    )


def cost_gap(bounds: pd.DataFrame) -> str:
    gap = f"the bounds do not separate the depths up to d = {bounds['d'].max()}"
    if d := crossing(bounds, "r2_sharp") or crossing(bounds):
        gap = f"any depth-2 network costs more than a depth-3 one from d = {d}"
    return f"For the norm paper's target f_d, {gap}."
