"""Both papers' claims, with verdicts computed from the results."""

from collections.abc import Iterator

import pandas as pd

from analysis.store.migration import upgraded_runs
from analysis.tables.budget_claims import FAILS, HOLDS, UNDECIDED, Claim, budget_claims, verdict
from analysis.tables.comparison import best_sets
from analysis.tables.complexity import sample_ratios
from analysis.tables.grid import CONDITION, in_order
from analysis.tables.targets import teacher_tasks
from analysis.tables.theory import cost_bounds, cost_exponent, crossing
from analysis.words import number

SEPARATED = 2
"""Depth 2 must fit and still fail with this multiple of depth 3's samples, in every seed."""
_ABOUT_AS_FEW = 4


def _separation(task: str, start: str, rows: pd.DataFrame) -> Claim:
    best = rows.sort_values(["depth2_fails_at_low", "depth2_fails_at", "d"]).iloc[-1]
    hardest = rows.iloc[-1]
    if best["depth2_fails_at"] > 0:
        ours = (
            f"at d = {best['d']}, depth 2 fits and fails at {number(best['depth2_fails_at'])}× "
            "depth 3's samples"
        )
    else:
        ours = (
            f"depth 3 learned in {rows['depth3_learned'].sum()} of {rows['seeds'].sum()} cases, "
            f"depth 2 in {rows['depth2_learned'].sum()}"
        )
    return Claim(
        f"Depth 3 learns {task} from fewer samples ({start} start)",
        "Theorem 5.1: polynomial against exponential in d, for f_d",
        ours,
        verdict(
            best["depth2_fails_at_low"] >= SEPARATED,
            hardest["depth3_over_depth2_low"] > 1,
            rows["seeds"].min(),
        ),
    )


def _no_reverse(task: str, rows: pd.DataFrame) -> Claim:
    ratios = rows["depth3_over_depth2"]
    return Claim(
        f"Depth 3 needs about as few samples as depth 2 on {task}",
        f"Theorem 5.2: polynomially related (read here as within {_ABOUT_AS_FEW}×)",
        "; ".join(
            f"d = {d}: "
            + ("a threshold lies outside the sizes tried" if pd.isna(r) else f"{number(r)}×")
            for d, r in zip(rows["d"], ratios, strict=True)
        ),
        verdict(
            (ratios <= _ABOUT_AS_FEW).all(),
            (rows[["depth3_over_depth2", "depth3_fails_at"]] > _ABOUT_AS_FEW).to_numpy().any(),
            rows["seeds"].min(),
        ),
    )


def _budget_claims(runs: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    """The paper made its claims of its own tasks and protocol, so only such runs judge them."""
    runs, standings = in_order(upgraded_runs(runs)), best_sets(runs)
    for settings, part in runs[runs["as_published"]].groupby("settings"):
        conditions = part[CONDITION].drop_duplicates()
        for claim in budget_claims(part, standings.merge(conditions)):
            yield "budget", settings, *claim


def _sample_claims(path: pd.DataFrame, epsilon: float) -> Iterator[Claim]:
    teachers = teacher_tasks(path)
    for _, rows in sample_ratios(path, epsilon).groupby(["task", "start"]):
        task, start = rows["task"].iloc[0], rows["start"].iloc[0]
        yield _no_reverse(task, rows) if task in teachers else _separation(task, start, rows)


def _cost_claims(bounds: pd.DataFrame) -> Iterator[Claim]:
    if bounds.empty:
        return
    d, exponent = crossing(bounds), cost_exponent(bounds)
    yield Claim(
        "f_d costs more at depth 2 than at depth 3",
        "Lemmas A.4 and A.11: for large d",
        f"from d = {d}" if d else f"not shown up to d = {bounds['d'].max()}",
        HOLDS if d else UNDECIDED,
    )
    if len(bounds) >= 3:
        yield Claim(
            "The depth-3 cost grows no faster than d to the 5/2",
            "exponent 2.5",
            f"fitted exponent {exponent:.2f}",
            HOLDS if exponent <= 2.5 else FAILS,
        )


def claims(
    runs: pd.DataFrame | None = None,
    path: pd.DataFrame | None = None,
    theory: pd.DataFrame | None = None,
    epsilon: float = 0.1,
) -> pd.DataFrame:
    """Each claim that these results bear on. docs/method.md gives the test behind each verdict.

    Args:
        runs: `results.runs`. Only the rows that are `as_published` count.
        path: `results.path`, or some of its rows.
        theory: `results.theory`.
        epsilon: The relative test error that counts as learning.

    Returns:
        A row for each `claim`, with its `paper`, the `settings` that it was put to, what was
        `published`, what is `ours`, and the `verdict`: holds, does not hold or undecided.

    Example:
        >>> table = analysis.tables.claims(results.runs, results.path, results.theory)
    """
    rows: list[tuple[object, ...]] = []
    if runs is not None:
        rows += _budget_claims(runs)
    if path is not None:
        rows += [("norm", "", *claim) for claim in _sample_claims(path, epsilon)]
    if theory is not None:
        rows += [("norm", "", *claim) for claim in _cost_claims(cost_bounds(theory))]
    return pd.DataFrame(rows, columns=["paper", "settings", *Claim._fields])
