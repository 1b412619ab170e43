"""Each depth against the best of its condition: paired by seed, ranked on validation."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from analysis import inference
from analysis.inference import LEVEL, MIN_SEEDS
from analysis.tables.grid import BROKE_DOWN, CONDITION, cut_short_cells, in_order, overlap
from trainables.collapse import NEAR_CHANCE

AS_GOOD = 0.01
"""A score this close to another is as good as it."""

EXACT_TIE = 1e-12
"""Means that differ by less do so only through rounding."""

SHOWN_AS_GOOD = ("best", "as good as any")
CUT_SHORT = "cut short"
"""The standing of a depth that is still learning, in a study that was free to choose its epochs."""

COLUMNS = [
    *CONDITION,
    "hidden_layers",
    "metric",
    "seeds",
    "val_score",
    "test_score",
    "leader",
    "in_best_set",
    "standing",
    "p_value",
    "regret",
    "regret_low",
    "regret_high",
    "worst_seed",
    "unseen_failure_rate",
    "within_epochs",
]


def scored(runs: pd.DataFrame) -> pd.DataFrame:
    """A failed run is missing. One that broke down scores 0, or the condition's worst if less."""
    runs, columns = in_order(runs), ["val_score", "test_score"]
    runs = runs[runs["status"] != "failed"]
    if runs[columns].isna().any(axis=None):
        worst = runs.groupby(CONDITION)[columns].transform("min").fillna(0).clip(upper=0)
        runs[columns] = runs[columns].fillna(worst)
    return runs


def by_seed(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Lay out one condition's scores by seed and depth. `pivot` would be ten times slower."""
    seeds, row = np.unique(rows["seed"].to_numpy(), return_inverse=True)
    depths, place = np.unique(rows["hidden_layers"].to_numpy(), return_inverse=True)
    scores = np.full((len(seeds), len(depths)), np.nan)
    scores[row, place] = rows[column].to_numpy(float)
    return pd.DataFrame(
        scores, pd.Index(seeds, name="seed"), pd.Index(depths, name="hidden_layers")
    )


def mean_over_budgets(rows: pd.DataFrame, column: str) -> pd.Series:
    """Average a column over the budgets, for each seed that has them all."""
    return rows.pivot_table(column, "seed", "budget").dropna().mean(axis=1)


def gap_interval(
    gaps: pd.Series, runs: pd.DataFrame, level: float = LEVEL
) -> tuple[float, float, float]:
    """The mean of differences between scores of these `runs`, and its interval."""
    mean, low, high = inference.mean_interval(gaps, level, overlap(runs))
    reach = 1 if runs["metric"].iloc[0] == "accuracy" else np.inf
    return mean, float(np.maximum(low, -reach)), float(np.minimum(high, reach))


def regret_interval(regrets: pd.Series, runs: pd.DataFrame) -> tuple[float, float, float]:
    """The mean of each seed's regret, and its interval. A leader's own has none."""
    if not regrets.dropna().any():
        return (0.0 if regrets.count() else np.nan), np.nan, np.nan
    return gap_interval(regrets, runs, LEVEL / runs["looks"].max())


def score_step(runs: pd.DataFrame) -> float:
    """The least by which two validation scores of these runs can differ."""
    return 1 / float(runs["val_samples"].min()) if runs["metric"].iloc[0] == "accuracy" else 0.0


def on_top(table: pd.DataFrame) -> pd.Series:
    """Mark the rows of `standings` that are a condition's leader, or that tie exactly for that."""
    contending = table["val_score"].where(table["in_best_set"].astype(bool)).astype(float)
    best = contending.groupby([table[name] for name in CONDITION]).transform("max")
    return contending >= best - EXACT_TIE


def _near_chance(runs: pd.DataFrame) -> pd.Series:
    """Mark the runs whose validation score shows no learning."""
    classes = pd.Series(runs.get("outputs", 2), runs.index).fillna(2).astype(float)
    return runs["val_score"] < (1 / classes).where(runs["metric"] == "accuracy", 0) + NEAR_CHANCE


def _unstable(rows: pd.DataFrame) -> pd.Series:
    """Mark the depths that always broke down, or did so more often than another.

    Where no run learns, as on noise, a collapse loses nothing and decides nothing.
    """
    broken, depths = rows["status"].isin(BROKE_DOWN), rows["hidden_layers"]
    harmed = rows["status"] == "diverged" if _near_chance(rows).all() else broken
    rate = harmed.groupby(depths).mean()
    return (rate > rate.min()) | broken.groupby(depths).all()


def _evidence(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each depth of one condition, before any correction for their number."""
    val, metric, looks = by_seed(rows, "val_score"), rows["metric"].iloc[0], rows["looks"].max()
    unstable = _unstable(rows)
    step = score_step(rows)
    pairs = inference.paired_differences(val.to_numpy(float), step, overlap(rows))
    if metric == "accuracy":  # two ways to show it, which share the error rate
        level = LEVEL / looks / 2
        to_perfect = inference.distance_to_one(val.to_numpy(float), step, level, overlap(rows))
        shortfall = np.fmin(inference.shortfalls(*pairs, level), to_perfect)
    else:
        shortfall = inference.shortfalls(*pairs, LEVEL / looks)
    return pd.DataFrame(
        {
            "metric": metric,
            "seeds": val.count(),
            "unstable": unstable,
            "as_good": shortfall <= AS_GOOD,
            "comparable": pairs[2].min(axis=1) >= MIN_SEEDS,
            "p_value": looks * inference.p_of_being_best(*pairs, rivals=~unstable.to_numpy()),
        }
    )


def _standings_of_condition(evidence: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    val, test = by_seed(rows, "val_score"), by_seed(rows, "test_score")
    unstable, beaten = evidence["unstable"].to_numpy(), evidence["p_value"].to_numpy() < LEVEL
    if (beaten | unstable).all():  # on different seeds, each can lose to another
        beaten[:] = False
    cut = cut_short_cells(rows)
    unfinished = evidence.index.isin(cut["hidden_layers"][~cut["fixed_epochs"]]) & ~unstable
    beaten &= ~unfinished
    in_best_set = ~beaten & ~unstable
    as_good = evidence["as_good"] & (not unfinished.any())  # or that one may yet pull ahead
    # Seeds may have been added for the contenders alone.
    complete = val.notna().to_numpy()[:, in_best_set].all(axis=1)
    shared = complete if complete.any() else ~complete
    val_score = val[shared].mean().to_numpy()
    top = in_best_set & (val_score >= val_score[in_best_set].max(initial=-np.inf) - EXACT_TIE)
    leading = test[test.columns[top]][shared].mean(axis=1)
    regrets = [regret_interval(leading - test[h], rows) for h in test]
    diverged = (rows["status"] == "diverged").groupby(rows["hidden_layers"]).any()
    standing = np.select(
        [unstable, beaten, ~evidence["comparable"], in_best_set.sum() == 1, as_good, unfinished],
        [np.where(diverged, *BROKE_DOWN), "beaten", "too few seeds", *SHOWN_AS_GOOD, CUT_SHORT],
        "not separated",
    )
    return pd.DataFrame(
        {
            **{name: rows[name].iloc[0] for name in CONDITION},
            **{name: evidence[name] for name in ("metric", "seeds", "p_value")},
            **dict(
                zip(("regret", "regret_low", "regret_high"), np.transpose(regrets), strict=True)
            ),
            "hidden_layers": evidence.index,
            "val_score": val_score,
            "test_score": test[shared].mean(),
            "leader": top & (top.sum() == 1),
            "in_best_set": in_best_set,
            "standing": standing,
            "worst_seed": test.min(),
            "unseen_failure_rate": inference.unseen_failure_rate(evidence["seeds"]),
            "within_epochs": cut.groupby("hidden_layers")["max_epochs"]
            .max()
            .reindex(evidence.index)
            .astype(float),
        }
    )


def standings(runs: pd.DataFrame, cells_in_study: int = 0) -> pd.DataFrame:
    """`cells_in_study` counts the cells that share the error rate, if `runs` are only some."""
    conditions = [rows for _, rows in scored(runs).groupby(CONDITION)]
    if not conditions:
        return pd.DataFrame(columns=COLUMNS)
    evidence = pd.concat(dict(enumerate(map(_evidence, conditions))))
    elsewhere = np.ones(max(0, cells_in_study - len(evidence)))
    adjusted = inference.holm(np.concatenate([evidence["p_value"], elsewhere]))
    evidence["p_value"] = adjusted[: len(evidence)]
    judged = [_standings_of_condition(evidence.xs(n), rows) for n, rows in enumerate(conditions)]  # type: ignore[arg-type]
    return pd.concat(judged, ignore_index=True)[COLUMNS]


def decision(of_depths: Iterable[str]) -> str:
    """What the standings of one condition's depths amount to."""
    words = list(of_depths)
    if "best" in words:
        return "winner"
    return "tie" if words.count("as good as any") > 1 else "open"


def rests_on_epochs(rows: pd.DataFrame) -> float:
    """The epochs within which one condition's standings hold, if a rival was cut short."""
    rivals = rows[~rows["standing"].isin(["best", *BROKE_DOWN])]
    return float(rivals["within_epochs"].max())


def epoch_span(epochs: pd.Series) -> str:
    """Such as "200 to 600 epochs", or nothing if no cell was cut short."""
    limits = [f"{limit:,.0f}" for limit in sorted(set(epochs.dropna()))]
    if not limits:
        return ""
    return f"{limits[0]} epochs" if len(limits) == 1 else f"{limits[0]} to {limits[-1]} epochs"


def within(epochs: pd.Series) -> str:
    """The words that end a statement which rests on cells that were cut short at these epochs."""
    span = epoch_span(epochs)
    return f", within {span}" if span else ""
