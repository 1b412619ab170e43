"""The budget paper's claims, put to the runs of one `settings`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr

from analysis.inference import LEVEL, MIN_SEEDS, mean_interval
from analysis.tables.grid import cut_short_cells
from analysis.tables.standings import rests_on_epochs, scored, within
from trainables.words import compact, number, with_interval

PARITY, REGRESSION = "sparse_parity", "smooth_regression"
HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "undecided"

_PARITY_THRESHOLD = 0.85
_FITTED_LOSS = 0.1


class Claim(NamedTuple):
    claim: str
    published: str
    ours: str
    verdict: str


def verdict(holds: object, fails: object, seeds: int) -> str:
    if seeds < MIN_SEEDS or bool(holds) == bool(fails):
        return UNDECIDED
    return HOLDS if holds else FAILS


def _unless_cut_short(claim: Claim, behind: pd.DataFrame) -> Claim:
    """Weaken a claim whose verdict rests on how poorly the runs `behind` did."""
    cut = cut_short_cells(behind)
    said = claim.verdict if cut["fixed_epochs"].all() else UNDECIDED
    return claim._replace(ours=claim.ours + within(cut["max_epochs"]), verdict=said)


def _best_set(standings: pd.DataFrame) -> Iterator[Claim]:
    conditions = standings.groupby(["task", "budget"])["in_best_set"]
    ranked = (conditions.transform("size") > 1) & conditions.transform("any")
    two = standings[ranked & (standings["hidden_layers"] == 2)]
    if two.empty:
        return
    inside = two["in_best_set"].sum()
    shown = two["standing"].isin(["best", "as good as any"]).sum()
    epochs = pd.Series([rests_on_epochs(rows) for _, rows in standings.groupby(["task", "budget"])])
    needed = 5 / 6 * len(two) - 1e-9
    yield Claim(
        "2 hidden layers are in the best set",
        "5 of 6 conditions",
        f"unbeaten in {inside} of {len(two)}, shown to be as good as any in {shown}"
        + within(epochs),
        verdict(shown >= needed, inside < needed, two["seeds"].min()),
    )


def _one_and_two(runs: pd.DataFrame, task: str, column: str) -> pd.DataFrame:
    """Columns 1 and 2 (hidden layers), for each budget and seed that has both."""
    rows = runs[(runs["task_name"] == task) & (runs["status"] != "failed")]
    wide = rows.pivot(index=["budget", "seed"], columns="hidden_layers", values=column)
    return wide.reindex(columns=[1, 2]).dropna()


def _by_budget(differences: pd.Series) -> tuple[pd.DataFrame, int]:
    """Intervals that hold together for all budgets, and the fewest seeds behind one."""
    groups = differences.groupby("budget")
    rows = {budget: mean_interval(values, LEVEL / groups.ngroups) for budget, values in groups}
    return pd.DataFrame(rows, ["mean", "low", "high"]).T, int(groups.size().min())


def _listed(intervals: pd.DataFrame) -> str:
    return "; ".join(f"{compact(b)}: {with_interval(*row)}" for b, *row in intervals.itertuples())


def _speed(runs: pd.DataFrame) -> Iterator[Claim]:
    never = runs["epochs_to_threshold"].isna()
    runs = runs.assign(wait=runs["epochs_to_threshold"].fillna(runs["epochs"].astype(float)))
    waits = _one_and_two(runs, PARITY, "wait")
    if waits.empty:
        return
    # Where a depth never got there its wait is only a lower bound, which can settle one side only.
    censored = _one_and_two(runs.assign(never=never.astype(float)), PARITY, "never").any()
    logs, seeds = _by_budget((waits[1] / waits[2]).apply(np.log))
    ratios = logs.apply(np.exp)
    ours = _listed(ratios) + (" (some runs never reached the threshold)" if censored.any() else "")
    low = pd.Series(0.0, ratios.index) if censored[2] else ratios["low"]
    high = pd.Series(np.inf, ratios.index) if censored[1] else ratios["high"]
    yield Claim(
        "On parity, 2 hidden layers converge faster than 1",
        "4.3×, 5.2× and 11.3× at equal budgets",
        ours,
        verdict((low > 1).all(), (high < 1).any(), seeds),
    )
    yield Claim(
        "That speed-up reaches 19.9×",
        "19.9×",
        f"at most {number(ratios['mean'].max())}× at equal budgets",
        verdict((low >= 19.9).any(), (high < 19.9).all() and 50_000 in ratios.index, seeds),
    )


def _deep_parity(runs: pd.DataFrame) -> Iterator[Claim]:
    deep = runs[(runs["task_name"] == PARITY) & (runs["status"] != "failed")]
    deep = deep.query("hidden_layers == 8 and budget == 5000")
    if deep.empty:
        return
    mean, low, high = mean_interval(deep["test_score"].fillna(0.5))
    fails = Claim(
        "8 hidden layers at 5K fail on parity",
        "accuracy 0.639",
        f"accuracy {with_interval(mean, low, high)}, against a threshold of {_PARITY_THRESHOLD}",
        verdict(high < _PARITY_THRESHOLD, low > _PARITY_THRESHOLD, len(deep)),
    )
    yield _unless_cut_short(fails, deep) if mean < _PARITY_THRESHOLD else fails
    bad = deep[~(deep["test_score"] >= _PARITY_THRESHOLD)]
    fitted = int(
        ((bad["train_score"] >= _PARITY_THRESHOLD) | (bad["final_train_loss"] < _FITTED_LOSS)).sum()
    )
    # Sign tests: the chance of so many fitted runs, and of so few, if each were a coin toss.
    most_fit, few_fit = bdtr(len(bad) - fitted, len(bad), 0.5), bdtr(fitted, len(bad), 0.5)
    yield Claim(
        "That failure is one of unstable optimisation",
        "stated, not measured",
        f"{len(bad)} of {len(deep)} runs failed, and {fitted} of those fitted their training data",
        verdict(few_fit < LEVEL, most_fit < LEVEL, len(bad)),
    )


def _regression(runs: pd.DataFrame) -> Iterator[Claim]:
    test = _one_and_two(scored(runs), REGRESSION, "test_score")
    if test.empty:
        return
    gains, seeds = _by_budget(test[2] - test[1])
    claim = Claim(
        "On regression, 2 hidden layers beat 1",
        "R² higher by 0.077, 0.044 and 0.043",
        _listed(gains),
        verdict((gains["low"] > 0).all(), (gains["high"] < 0).any(), seeds),
    )
    behind = runs["budget"].map(gains["mean"].gt(0).map({True: 1, False: 2}))
    is_behind = (runs["task_name"] == REGRESSION) & (runs["hidden_layers"] == behind)
    yield _unless_cut_short(claim, runs[is_behind])


def budget_claims(runs: pd.DataFrame, standings: pd.DataFrame) -> list[Claim]:
    return [*_best_set(standings), *_speed(runs), *_deep_parity(runs), *_regression(runs)]
