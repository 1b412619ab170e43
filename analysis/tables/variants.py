"""What a variant changes, and what should make a reader doubt a cell."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import pandas as pd

from analysis.inference import LEVEL, MIN_SEEDS, mean_interval
from analysis.store.migration import with_variants
from analysis.tables.grid import CELL, in_order
from analysis.tables.standings import AS_GOOD, scored
from analysis.words import compact, counted, way_name

_RISE = 0.002
"""Of the validation score, over the last quarter of a run, that counts as improving."""

Caution = tuple[Any, ...]


def variant_effects(runs: pd.DataFrame) -> pd.DataFrame:
    """How much each variant changes the test score of each depth, against the first variant.

    Untuned runs are paired by seed and budget. A seed's mean over the budgets is one observation.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `variant` and `hidden_layers`, with the variant that it is set
        `against`, `metric`, `seeds`, and the mean `score_change` with its 95% interval, from
        `score_change_low` to `score_change_high`.

    Example:
        >>> table = analysis.tables.variant_effects(results.runs)
    """
    untuned = scored(runs).query("settings != 'tuned'").sort_values(["variant_number", "variant"])
    pair, rows = ["task", "budget", "hidden_layers", "seed"], list[tuple[Any, ...]]()
    is_first = untuned["variant"] == untuned.groupby("task")["variant"].transform("first")
    pairs = untuned[~is_first].merge(untuned[is_first], on=pair, suffixes=("", "_first"))
    pairs["change"] = pairs["test_score"] - pairs["test_score_first"]
    for (task, _, variant, layers), part in pairs.groupby(
        ["task", "variant_number", "variant", "hidden_layers"]
    ):
        changes = part.pivot_table("change", "seed", "budget").dropna().mean(axis=1)
        against, metric = part["variant_first"].iloc[0], part["metric"].iloc[0]
        reach = 1 if metric == "accuracy" else float("inf")
        interval = pd.Series(mean_interval(changes)).clip(-reach, reach)
        rows.append((task, variant, layers, against, metric, len(changes), *interval))
    place = ["task", "variant", "hidden_layers", "against", "metric", "seeds"]
    return pd.DataFrame(
        rows, columns=[*place, "score_change", "score_change_low", "score_change_high"]
    )


def _lead(pairs: pd.DataFrame, column: str, depth: int, rival: int) -> pd.Series:
    """For each seed: by how much `depth` beats `rival`, over the budgets that both have."""
    scores = pairs.pivot(index=["seed", "budget"], columns="hidden_layers", values=column)
    gaps = (scores[depth] - scores[rival]).dropna().reset_index(name="gap")
    return gaps.pivot(index="seed", columns="budget", values="gap").dropna().mean(axis=1)


def _lead_row(pairs: pd.DataFrame, depth: int, level: float) -> dict[str, Any] | None:
    """`pairs` are one task's runs in one way, each beside its like in the first way."""
    rivals = sorted(set(pairs["hidden_layers"]) - {depth})
    if depth not in set(pairs["hidden_layers"]):
        return None
    on_val = pd.Series({h: _lead(pairs, "val_score", depth, h).mean() for h in rivals}).dropna()
    if on_val.empty:
        return None
    rival, one = int(on_val.sort_values(kind="stable").index[0]), pairs.iloc[0]
    first, other = (_lead(pairs, name, depth, rival) for name in ("test_score_first", "test_score"))
    _, low, high = mean_interval(other - first, level)
    row = {"task": one["task"], "metric": one["metric"], "hidden_layers": depth, "rival": rival}
    row |= {"seeds": len(first), "against": way_name(one["variant_first"], one["settings_first"])}
    reach = 1 if one["metric"] == "accuracy" else float("inf")
    for name, values in (("first_lead", first), ("lead", other)):
        ends = pd.Series(mean_interval(values)).clip(-reach, reach)
        row |= dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))
    return row | {
        "variant": one["variant"],
        "way": way_name(one["variant"], one["settings"]),
        "differs": len(first) >= MIN_SEEDS and (low > 0 or high < 0),
        "other_start": bool(pairs["init"].ne(pairs["init_first"]).fillna(False).all()),
        "val_change": on_val[rival] - _lead(pairs, "val_score_first", depth, rival).mean(),
    }


def leads(runs: pd.DataFrame, depth: int, first: tuple[str, str]) -> pd.DataFrame:
    """The lead of `depth` over its closest rival in each other way, beside that in the `first`.

    A way is a variant and its settings. Runs are paired by seed and budget, and the rival is
    chosen on validation. `differs` holds its error rate over all tasks, ways and rivals.
    """
    runs = scored(runs)
    is_first = (runs[["variant", "settings"]] == list(first)).all(axis=1)
    pair = ["task", "budget", "hidden_layers", "seed"]
    pairs = runs[~is_first].merge(runs[is_first], on=pair, suffixes=("", "_first"))
    groups = [rows for _, rows in pairs.groupby(["task", "variant_number", "variant", "settings"])]
    level = LEVEL / max(1, sum(rows["hidden_layers"].nunique() - 1 for rows in groups))
    return pd.DataFrame([row for rows in groups if (row := _lead_row(rows, depth, level))])


def _on_edge(runs: pd.DataFrame) -> Iterator[Caution]:
    if "on_edge" not in runs:
        return
    for place, rows in runs.dropna(subset="on_edge").groupby(CELL):
        yield (
            *place,
            "tuned to the edge of a range",
            f"{rows['on_edge'].iloc[0]}: widen tune.ranges",
        )


def _beaten_by_less(runs: pd.DataFrame) -> Iterator[Caution]:
    for (*group, layers), rows in scored(runs).groupby(
        ["task", "variant", "settings", "hidden_layers"]
    ):
        val = rows.pivot(index="seed", columns="budget", values="val_score")
        losses: dict[Any, str] = {}
        for smaller, larger in combinations(val.columns, 2):
            gain, low, _ = mean_interval(val[smaller] - val[larger])
            if gain > AS_GOOD and low > 0:
                losses.setdefault(
                    larger, f"{compact(float(smaller))} is {gain:.3f} better on validation"
                )
        for budget, detail in losses.items():
            yield *group, budget, layers, "beaten by a smaller budget", detail


def _last_quarter(curves: pd.DataFrame) -> pd.DataFrame:
    """For each run: how its validation score and its training loss ended."""
    run = [*CELL, "seed"]
    curves = with_variants(curves).sort_values("epoch")
    last_epoch = curves.groupby(run, observed=True)["epoch"].transform("max")
    end = curves.groupby(run, observed=True).last()
    before = curves[curves["epoch"] <= 0.75 * last_epoch].groupby(run, observed=True).last()
    trend = {
        "rise": end["val_score"] - before["val_score"],
        "loss_kept": end["train_loss"] / before["train_loss"],
        "last_score": end["val_score"],
    }
    return pd.DataFrame(trend).reset_index().astype(dict.fromkeys(CELL[:3], "str"))


def _cut_short(runs: pd.DataFrame, curves: pd.DataFrame) -> Iterator[Caution]:
    ended = runs[runs["status"] == "ok"].merge(_last_quarter(curves))
    capped = ended["hit_epoch_cap"].astype(bool)
    peaked_late = ended["best_epoch"] >= 0.9 * ended["epochs"]
    # One that patience stopped has not beaten its best for long, but it may be climbing back, or
    # still be fitting its training rows on a plateau near chance.
    on_plateau = ended["epochs_to_threshold"].isna() & (ended["train_score"] < 0.8)
    recovering = (ended["rise"] > _RISE) | (on_plateau & (ended["loss_kept"] < 0.95))
    reasons = {
        "cut short by max_epochs": capped & peaked_late & (ended["rise"] > _RISE),
        "cut short by patience": ~capped & recovering & (ended["val_score"] < 1 - AS_GOOD),
    }
    for reason, hit in reasons.items():
        for place, flags in hit.groupby([ended[name] for name in CELL]):
            if flags.any():
                yield (
                    *place,
                    reason,
                    f"{flags.sum()} of {counted(len(flags), 'run')} still improving",
                )


def cautions(runs: pd.DataFrame, curves: pd.DataFrame | None = None) -> pd.DataFrame:
    """Signs that a cell's score says more about its training than about its depth.

    Args:
        runs: `results.runs`, or some of its rows.
        curves: `results.curves`. Without it, runs that were cut short are not looked for.

    Returns:
        A row for each `task`, `variant`, `settings`, `budget` and `hidden_layers` and each
        `caution` that applies to it, with the `detail`.

    Example:
        >>> table = analysis.tables.cautions(results.runs, results.curves)
    """
    runs = in_order(runs)
    found = [*_on_edge(runs), *_beaten_by_less(runs)]
    if curves is not None and len(curves):
        found += _cut_short(runs, curves)
    table = pd.DataFrame(found, columns=[*CELL, "caution", "detail"])
    return table.sort_values(["caution", *CELL], ignore_index=True)
