"""Both papers' claims, with verdicts computed from the results."""

from collections.abc import Iterator

import pandas as pd

from analysis.tables.budget_claims import FAILS, HOLDS, UNDECIDED, Claim, budget_claims, verdict
from analysis.tables.comparison import best_sets
from analysis.tables.complexity import sample_ratios
from analysis.tables.grid import in_order
from analysis.tables.theory import cost_bounds, cost_exponent, crossing
from analysis.words import number

SEPARATED = 2
"""Depth 2 must fit and still fail with this multiple of depth 3's samples, in every seed."""
_ABOUT_AS_FEW = 4


def is_teacher(task: str) -> bool:
    return task.startswith(("teacher(", "teacher +")) or task == "teacher"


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


def _sample_claims(path: pd.DataFrame, epsilon: float) -> Iterator[Claim]:
    for _, rows in sample_ratios(path, epsilon).groupby(["task", "start"]):
        task, start = rows["task"].iloc[0], rows["start"].iloc[0]
        yield _no_reverse(task, rows) if is_teacher(task) else _separation(task, start, rows)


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
    """Each claim that these results bear on. docs/method.md gives the test behind each verdict."""
    rows: list[tuple[object, ...]] = []
    if runs is not None:
        standings = best_sets(runs)
        for settings, part in in_order(runs).groupby("settings"):
            found = budget_claims(part, standings[standings["settings"] == settings])
            rows += [("budget", settings, *claim) for claim in found]
    if path is not None:
        rows += [("norm", "", *claim) for claim in _sample_claims(path, epsilon)]
    if theory is not None:
        rows += [("norm", "", *claim) for claim in _cost_claims(cost_bounds(theory))]
    return pd.DataFrame(rows, columns=["paper", "settings", *Claim._fields])
