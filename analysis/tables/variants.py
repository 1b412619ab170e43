"""Tables of what each variant changes, compared with the first."""

from typing import Any

import pandas as pd

from analysis.inference import LEVEL, MIN_SEEDS, mean_interval
from analysis.tables.grid import overlap
from analysis.tables.standings import gap_interval, scored
from trainables.words import setup_name


def _beside_first(runs: pd.DataFrame, is_first: pd.Series) -> pd.DataFrame:
    """Join each run to its counterpart in the first variant, whose columns end in `_first`."""
    pair = ["task", "budget", "hidden_layers", "seed"]
    return runs[~is_first].merge(runs[is_first], on=pair, suffixes=("", "_first"))


def _mean_over_budgets(rows: pd.DataFrame, column: str) -> pd.Series:
    """Average a column over the budgets, for each seed that has them all."""
    return rows.pivot_table(column, "seed", "budget").dropna().mean(axis=1)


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
    is_first = untuned["variant"] == untuned.groupby("task")["variant"].transform("first")
    pairs, rows = _beside_first(untuned, is_first), list[tuple[Any, ...]]()
    pairs["change"] = pairs["test_score"] - pairs["test_score_first"]
    groups = pairs.groupby(["task", "variant_number", "variant", "hidden_layers"])
    for (task, _, variant, layers), part in groups:
        changes = _mean_over_budgets(part, "change")
        against, metric = part["variant_first"].iloc[0], part["metric"].iloc[0]
        interval = gap_interval(changes, part)
        rows.append((task, variant, layers, against, metric, len(changes), *interval))
    place = ["task", "variant", "hidden_layers", "against", "metric", "seeds"]
    return pd.DataFrame(
        rows, columns=[*place, "score_change", "score_change_low", "score_change_high"]
    )


def lead_by_seed(pairs: pd.DataFrame, column: str, depth: int, rival: int) -> pd.Series:
    """Compute by how much `depth` beats `rival` in each seed, over the budgets that both have."""
    scores = pairs.pivot(index=["seed", "budget"], columns="hidden_layers", values=column)
    gaps = (scores[depth] - scores[rival]).dropna().reset_index(name="gap")
    return _mean_over_budgets(gaps, "gap")


def _lead_row(pairs: pd.DataFrame, depth: int, level: float) -> dict[str, Any] | None:
    """`pairs` are one task's runs in one setup, each beside its counterpart in the first."""
    rivals = sorted(set(pairs["hidden_layers"]) - {depth})
    if depth not in set(pairs["hidden_layers"]):
        return None
    on_val = pd.Series(
        {h: lead_by_seed(pairs, "val_score", depth, h).mean() for h in rivals}
    ).dropna()
    if on_val.empty:
        return None
    rival, one = int(on_val.sort_values(kind="stable").index[0]), pairs.iloc[0]
    first, other = (
        lead_by_seed(pairs, name, depth, rival) for name in ("test_score_first", "test_score")
    )
    _, low, high = mean_interval(other - first, level, overlap(pairs))
    row = {"task": one["task"], "metric": one["metric"], "hidden_layers": depth, "rival": rival}
    row |= {"seeds": len(first), "against": setup_name(one["variant_first"], one["settings_first"])}
    for name, values in (("first_lead", first), ("lead", other)):
        ends = gap_interval(values, pairs)
        row |= dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))
    return row | {
        "variant": one["variant"],
        "way": setup_name(one["variant"], one["settings"]),
        "differs": len(first) >= MIN_SEEDS and (low > 0 or high < 0),
        "other_start": bool(pairs["init"].ne(pairs["init_first"]).fillna(False).all()),
        "val_change": on_val[rival] - lead_by_seed(pairs, "val_score_first", depth, rival).mean(),
    }


def leads(runs: pd.DataFrame, depth: int, first: tuple[str, str]) -> pd.DataFrame:
    """The lead of `depth` over its closest rival in each other setup, beside that in the `first`.

    A setup is a variant with its settings. Runs are paired by seed and budget, and the rival is
    chosen on validation. `differs` holds its error rate over all tasks, setups and rivals.
    """
    runs = scored(runs)
    is_first = (runs[["variant", "settings"]] == list(first)).all(axis=1)
    pairs = _beside_first(runs, is_first)
    groups = [rows for _, rows in pairs.groupby(["task", "variant_number", "variant", "settings"])]
    level = LEVEL / max(1, sum(rows["hidden_layers"].nunique() - 1 for rows in groups))
    return pd.DataFrame([row for rows in groups if (row := _lead_row(rows, depth, level))])
