"""Both papers' claims, with verdicts computed from the results."""

from collections.abc import Iterator

import pandas as pd

from analysis.inference import MIN_SEEDS
from analysis.rules import LEARNER
from analysis.store.migration import upgraded_runs
from analysis.tables.budget_claims import (
    FAILS,
    HOLDS,
    UNDECIDED,
    Claim,
    budget_claims,
    verdict,
)
from analysis.tables.comparison import best_sets
from analysis.tables.floors import certified, clearest_sizes
from analysis.tables.grid import CONDITION, in_order, refuse_unlike
from analysis.tables.ratios import PAIR, depth_ratios
from analysis.tables.targets import teacher_tasks, with_papers_objective
from analysis.tables.theory import cost_bounds, cost_exponent, crossing
from trainables.words import by_solver, depth, multiple_of_samples, number, series

SEPARATED = 2
"""Depth 2 must fit and still fail with this multiple of depth 3's samples, in every seed."""
_ABOUT_AS_FEW = 4
_NO_THEOREM = "no theorem covers these depths"


def _depths(rows: pd.DataFrame) -> tuple[str, str]:
    first = rows.iloc[0]
    shallow = depth(first["shallow_layers"]) + by_solver(first["shallow_solver"])
    return shallow, depth(first["deep_layers"]) + by_solver(first["solver"])


def _on_top(val_samples: float) -> str:
    return "" if pd.isna(val_samples) else f" (up to {number(val_samples)} validation rows on top)"


def _separation(rows: pd.DataFrame) -> Claim:
    best = rows.sort_values(["shallow_fails_at_low", "shallow_fails_at", "d"]).iloc[-1]
    hardest, (shallow, deep) = rows.iloc[-1], _depths(rows)
    if best["shallow_fails_at"] > 0:
        samples = multiple_of_samples(best["shallow_fails_at"], deep) + _on_top(best["val_samples"])
        ours = f"at d = {best['d']}, {shallow} fits and fails with {samples}"
        if best["shallow_fails_at_low"] < SEPARATED:
            ours += f"; to hold, the claim needs {SEPARATED}× in every seed"
    else:
        ours = (
            f"{deep} learned in {rows['deep_learned'].sum()} of {rows['seeds'].sum()} cases, "
            f"{shallow} in {rows['shallow_learned'].sum()}"
        )
    is_papers_pair = (best["shallow_layers"], best["deep_layers"]) == (1, 2)
    rival = "" if shallow == depth(1) and is_papers_pair else f" than {shallow}"
    return Claim(
        f"{deep.capitalize()} learns {best['task']} from fewer samples{rival} "
        f"({best['start']} start)",
        "Theorem 5.1: polynomial against exponential in d, for f_d"
        if is_papers_pair
        else _NO_THEOREM,
        ours,
        verdict(
            best["shallow_fails_at_low"] >= SEPARATED,
            hardest["deep_over_shallow_low"] > 1,
            rows["seeds"].min(),
        ),
    )


def _no_reverse(rows: pd.DataFrame) -> Claim:
    ratios, (shallow, deep) = rows["deep_over_shallow"], _depths(rows)
    source = (
        "Theorem 5.2: polynomially related" if rows["deep_layers"].iloc[0] == 2 else _NO_THEOREM
    )
    each_d = "; ".join(
        f"d = {d}: "
        + ("a threshold lies outside the sizes tried" if pd.isna(r) else f"{number(r)}×")
        for d, r in zip(rows["d"], ratios, strict=True)
    )
    return Claim(
        f"{deep.capitalize()} needs about as few samples as {shallow} on {rows['task'].iloc[0]}",
        f"{source} (read here as within {_ABOUT_AS_FEW}×)",
        each_d + _on_top(rows["val_samples"].max()),
        verdict(
            (ratios <= _ABOUT_AS_FEW).all(),
            (rows[["deep_over_shallow", "deep_fails_at"]] > _ABOUT_AS_FEW).to_numpy().any(),
            rows["seeds"].min(),
        ),
    )


def _certified_claims(table: pd.DataFrame) -> Iterator[Claim]:
    """A low floor proves nothing either way, so such a claim can only hold or stay undecided."""
    for _, rows in clearest_sizes(table).groupby(["task", *LEARNER]):
        first, repeated = rows.iloc[0], rows[rows["seeds"] >= MIN_SEEDS]
        deep = depth(first["hidden_layers"]) + by_solver(first["solver"])
        shown = repeated[repeated["separated"] == repeated["seeds"]]
        ours = (
            f"in every seed at d = {series(shown['d'])}" if len(shown) else "at no d in every seed"
        )
        yield Claim(
            f"{deep.capitalize()} learns {first['task']} from samples on which the whole depth-2 "
            f"frontier fails ({first['start']} start)",
            "Theorem 5.1, for f_d and large d",
            ours if len(repeated) else f"no d has {MIN_SEEDS} seeds",
            HOLDS if len(shown) else UNDECIDED,
        )


def _budget_claims(runs: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    """The paper made its claims of its own tasks and protocol, so only such runs judge them."""
    runs, standings = in_order(upgraded_runs(runs)), best_sets(runs)
    runs = runs[runs["list_claims"]]
    refuse_unlike(runs.assign(task=runs["task_name"]))  # claims go by name, not label
    for (_, variant, settings), part in runs.groupby(["variant_number", "variant", "settings"]):
        conditions = part[CONDITION].drop_duplicates()
        for claim in budget_claims(part, standings.merge(conditions)):
            if not part["as_published"].all():
                ours = f"{claim.ours}, but not under the paper's training"
                claim = claim._replace(ours=ours, verdict=UNDECIDED)
            yield "budget", variant, settings, *claim


def _sample_claims(path: pd.DataFrame, epsilon: float) -> Iterator[Claim]:
    teachers = teacher_tasks(path)
    for _, rows in depth_ratios(with_papers_objective(path), epsilon).groupby(PAIR):
        yield _no_reverse(rows) if rows["task"].iloc[0] in teachers else _separation(rows)


def _cost_claims(bounds: pd.DataFrame) -> Iterator[Claim]:
    if bounds.empty:
        return
    d, exponent = crossing(bounds), cost_exponent(bounds)
    sharp = crossing(bounds, "r2_sharp")
    shown = [f"from d = {d}" if d else f"not shown up to d = {bounds['d'].max()}"]
    if sharp:
        shown = [f"by the error floor, from d = {sharp}", f"by Lemma A.5, {shown[0]}"]
    yield Claim(
        "f_d costs more at depth 2 than at depth 3",
        "Lemmas A.4 and A.11: for large d",
        "; ".join(shown),
        HOLDS if d or sharp else UNDECIDED,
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
    certificates: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Each claim of the two papers that these results bear on, with its verdict.

    The method pages give the test behind each verdict.

    Args:
        runs: `results.runs`. Only the rows that are `as_published` can settle a claim.
        path: `results.path`, or some of its rows.
        theory: `results.theory`.
        epsilon: The relative test error that counts as learning.
        certificates: `results.certificates`.

    Returns:
        A row for each `claim`, with its `paper`, the `variant` and `settings` that it was put to,
        what was `published`, what is `ours`, and the `verdict`: holds, does not hold or
        undecided.

    Example:
        >>> table = analysis.tables.claims(results.runs, results.path, results.theory)
    """
    rows: list[tuple[object, ...]] = []
    if runs is not None:
        rows += _budget_claims(runs)
    if path is not None:
        rows += [("norm", "", "", *claim) for claim in _sample_claims(path, epsilon)]
    if path is not None and certificates is not None:
        table = certified(path, certificates, epsilon)
        rows += [("norm", "", "", *claim) for claim in _certified_claims(table)]
    if theory is not None:
        rows += [("norm", "", "", *claim) for claim in _cost_claims(cost_bounds(theory))]
    return pd.DataFrame(rows, columns=["paper", "variant", "settings", *Claim._fields])
