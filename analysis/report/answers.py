"""The plain statements that open a study's report. Every one is computed from a table."""

import pandas as pd

from analysis.inference import MIN_SEEDS
from analysis.report import budget_findings
from analysis.rules import LEARNER
from analysis.tables.complexity import LEARNED, OVERFIT
from analysis.tables.floors import clearest_sizes, separates
from analysis.tables.variants import leads
from trainables.words import (
    NO_VARIANT,
    by_solver,
    counted,
    depth,
    layers,
    learner,
    lower_bound,
    metric_name,
    number,
    plain_settings,
    series,
)

CELL = ["task", "d", "samples"]


def _how_the_lead_changes(table: pd.DataFrame) -> str:
    """The row is chosen on validation, and reported on test."""
    row = table.iloc[table["val_change"].argmin()]
    first, other = (
        budget_findings.signed(*row[[name, f"{name}_low", f"{name}_high"]])
        for name in ("first_lead", "lead")
    )
    cause = "How the networks start" if row["other_start"] else "How they are built or trained"
    against, way = row["against"], row["way"]
    if row["variant"] == NO_VARIANT:
        against, way = plain_settings(against), plain_settings(way)
    verdict = "matters" if row["differs"] else "made no clear difference"
    return (
        f"{cause} {verdict}: on {row['task']}, the lead of {layers(row['hidden_layers'])} over "
        f"{row['rival']} in {metric_name(row['metric'])} is {first} in “{against}”, "
        f"and {other} in “{way}”."
    )


def budget(runs: pd.DataFrame, setups: budget_findings.Comparisons) -> tuple[str, pd.DataFrame]:
    """Which depth is safest in the first variant, and the table of what others make of its lead."""
    if not setups:
        return "Under a parameter budget, no run finished.", pd.DataFrame()
    (variant, settings), compared = next(iter(setups.items()))
    standings, _, decisions = compared
    where = f" {budget_findings.setup_phrase(variant, settings)}" if len(setups) > 1 else ""
    opening = f"Under a parameter budget{where}"
    if reason := budget_findings.no_comparison(standings, decisions):
        return f"{opening}, {reason}", pd.DataFrame()
    safest = budget_findings.by_regret(standings)[0]
    limits = budget_findings.limits_of_seeds(runs, compared)
    tally = " ".join([budget_findings.tally(decisions), *limits])
    if reason := budget_findings.no_leader(standings):
        return f"{opening}, {reason} {tally}", pd.DataFrame()
    if decisions["seeds"].max() < MIN_SEEDS or (decisions["decision"] == "open").all():
        verdict = (
            f"no depth is shown to be the best. The network with {layers(safest)} leads on "
            "validation, perhaps by chance"
        )
    else:
        verdict = (
            f"the safest network has {layers(safest)}: on average, it is the least behind the "
            "best depth on validation"
        )
    text = f"{opening}, {verdict}. {tally}"
    table = leads(runs, safest, (variant, settings))
    return f"{text} {_how_the_lead_changes(table)}" if len(table) else text, table


def certified(table: pd.DataFrame) -> str | None:
    """`table` is `tables.certified`. It speaks of the largest d at which most seeds separate.

    Only from a random start do the depths get the same treatment, so that comes first.
    """
    shown = clearest_sizes(table).loc[separates]
    if shown.empty:
        return None
    ranked = shown.assign(fair=shown["start"] == "random")
    row = ranked.sort_values(["fair", "d", "error_floor"]).iloc[-1]
    alike, deep, shallow = ["task", *LEARNER], learner(row["hidden_layers"]), learner(1)
    others = shown[(shown[alike] == row[alike]).all(axis=1) & (shown["d"] != row["d"])]["d"]
    claim = f"{deep} learns where {shallow} provably cannot, from the same rows and penalty"
    if not row["fair"]:
        claim = f"a network of {deep} can be found where the penalty provably leaves {shallow} none"
    return (
        f"On {row['task']}, {claim}. With {row['samples']:,} samples at d = {row['d']}, "
        f"{depth(row['hidden_layers'])} from a {row['start']} start has a test error of "
        f"{number(row['relative_error'])}, where a constant has 1. Every depth-2 network that a "
        f"penalty on the weights can select, at any width, has at least "
        f"{lower_bound(row['error_floor'])} (medians; {row['separated']} of "
        f"{counted(row['seeds'], 'seed')} separate)."
        + (f" They separate at d = {series(others)} too." if len(others) else "")
    )


def clearest_cell(outcomes: pd.DataFrame) -> pd.Series | None:
    """Find where most seeds of a deeper network learned from a random start, and depth 2 failed."""
    cells = outcomes.query("start == 'random'")
    pairs = cells.query("hidden_layers > 1").merge(
        cells.query("hidden_layers == 1"), on=[*CELL, "seed"], suffixes=("", "_shallow")
    )
    learned = pairs["outcome_shallow"] == LEARNED
    by_any_solver = learned.groupby([pairs[name] for name in (*CELL, "seed")]).transform("any")
    only_fitted = (pairs["outcome_shallow"] == OVERFIT) & ~by_any_solver
    pairs["separated"] = (pairs["outcome"] == LEARNED) & only_fitted
    table = pairs.groupby([*CELL, "hidden_layers", "solver", "solver_shallow"], as_index=False).agg(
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
        f"(medians; {cell['separated']} of {counted(cell['seeds'], 'seed')} separate)."
    )
