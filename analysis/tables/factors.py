"""Whether depth's gain, and the ranking of depths, depend on the other factors of a grid."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from analysis import inference
from analysis.inference import LEVEL, MIN_SEEDS, Array, holm
from analysis.tables.by_task import GAIN_COLUMNS, gain_of, gain_test, gains_in, verdicts_on_depth
from analysis.tables.contrasts import NOT_SET, SIZES, contrasts
from analysis.tables.grid import overlap
from analysis.tables.standings import AS_GOOD, by_seed, gap_interval, score_step, scored
from trainables.words import series

YES, NO, UNDECIDED = "yes", "no", "undecided"
SMALL_SHARE = 0.1
"""Where little error is left, a change is small only if it is within this share of it."""

Sides = list[list[pd.DataFrame]]
"""The runs of each condition before a factor changes, and of each after it."""

_NAMES = {
    "budget": "the budget",
    "flops": "the training FLOPs",
    "init": "the start",
    "lr": "the learning rate",
    "max_epochs": "the epochs",
    "optimizer": "the optimiser",
    "train_rows": "the training rows",
    "variant": "the variant",
}
_SIDES = ("before", "after")
_COLUMNS = [
    *("task", "metric", "factor", *_SIDES, "along_with", "seeds", "hidden_layers", "deeper"),
    *(f"{side}_{name}" for side in _SIDES for name in GAIN_COLUMNS),
    *("after_depth", "within_epochs", "change", "change_low", "change_high", "margin", "p_value"),
    *("gain_depends", "ranking_depends", "swapped"),
]
_EVIDENCE = ["after_p", "unfinished", "steady", "swap_p", "same_order"]


def _mean_scores(side: list[pd.DataFrame], column: str) -> pd.DataFrame:
    """Scores by seed and depth, as means over conditions. They are empty where one lacks them."""
    first, *others = (by_seed(rows, column) for rows in side)
    mean: pd.DataFrame = sum(others, first) / len(side)
    return mean


def _both_sides(sides: Sides, column: str) -> list[pd.DataFrame]:
    """Keep only the scores that both sides have, so that every comparison is paired."""
    before, after = (_mean_scores(side, column) for side in sides)
    both = (before + after).dropna(axis=1, how="all")
    return [each.reindex_like(both).where(both.notna()) for each in (before, after)]


def _gaps(rows: list[pd.DataFrame], column: str, depths: pd.Index) -> Array:
    """For each condition, the mean score of each depth minus that of each other."""
    scores = (by_seed(each, column)[depths].to_numpy() for each in rows)
    return np.array([inference.paired_differences(each)[0] for each in scores])


def _ranking(sides: Sides, rows: pd.DataFrame, margin: float) -> dict[str, Any]:
    val, step, looks = _both_sides(sides, "val_score"), score_step(rows), rows["looks"].max()
    before, after = (inference.paired_differences(v.to_numpy(), step, overlap(rows)) for v in val)
    p_value, ahead, behind = inference.p_of_swap(before, after)
    bound, depths = inference.largest_swap(before, after, LEVEL / looks), val[0].columns
    first, second = (_gaps(side, "val_score", depths) for side in sides)
    return {
        "swap_p": p_value * looks,
        "swapped": f"{depths[behind]} overtakes {depths[ahead]}",
        # Opposite effects under the other factors may cancel in their mean.
        "same_order": bound <= margin and np.minimum(first, -second).max() <= margin,
    }


def _change(
    sides: Sides, pairs: list[pd.DataFrame], rows: pd.DataFrame, margin: float
) -> dict[str, Any]:
    changes, looks = gains_in(pairs[1]) - gains_in(pairs[0]), rows["looks"].max()
    mean, low, high = gap_interval(changes, rows)
    noise = score_step(rows), overlap(rows)
    bound = inference.largest_size(changes.to_numpy(), LEVEL / looks, *noise)
    first, second = (_gaps(side, "test_score", pairs[0].columns) for side in sides)
    return {
        "change": mean,
        "change_low": low,
        "change_high": high,
        "p_value": inference.p_of_no_difference(changes.to_numpy(), *noise) * looks,
        "steady": bound <= margin and np.abs(second - first).max() <= margin,
    }


def _effect(sides: Sides) -> dict[str, Any] | None:
    before, after = _both_sides(sides, "val_score")
    if before.shape[1] < 2:
        return None
    (shallow, *others), val = before.columns, before + after
    on_val = val[others].sub(val[shallow], axis=0).mean()
    if on_val.count() == 0:
        return None
    deeper = others[on_val.argmax()]
    pairs = [each[[shallow, deeper]].dropna() for each in _both_sides(sides, "test_score")]
    rows = pd.concat(sides[0] + sides[1])
    margin = min(AS_GOOD, SMALL_SHARE * (1 - pd.concat(pairs)[shallow].mean()))
    found = {"seeds": len(pairs[0]), "hidden_layers": shallow, "deeper": deeper, "margin": margin}
    for side, pair in zip(_SIDES, pairs, strict=True):
        found |= {f"{side}_{name}": value for name, value in gain_of(pair, rows).items()}
    found |= gain_test(pairs[1], pd.concat(sides[1]), len(others))
    found["after_p"] = found.pop("p_value")
    found |= _change(sides, pairs, rows, margin) | _ranking(sides, rows, margin)
    return found | {"p_value": found["p_value"] * len(others)}


def _effects(runs: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """`runs` are those of one task."""
    groups = runs.groupby(["variant_number", "variant", "settings", "budget"])
    conditions = [rows for _, rows in groups if rows["hidden_layers"].nunique() > 1]
    for contrast in contrasts([rows.iloc[0] for rows in conditions]):
        sides = [[conditions[n] for n in side] for side in zip(*contrast.pairs, strict=True)]
        if effect := _effect(sides):
            yield (
                {name: runs[name].iloc[0] for name in ("task", "metric")} | vars(contrast) | effect
            )


def _depends(p_values: pd.Series, within_margin: pd.Series, seeds: pd.Series) -> pd.Series:
    outcomes = [p_values < LEVEL, within_margin.astype(bool) & (seeds >= MIN_SEEDS)]
    return pd.Series(np.select(outcomes, [YES, NO], UNDECIDED), p_values.index)


def factor_effects(runs: pd.DataFrame) -> pd.DataFrame:
    """Whether depth's gain, and the ranking of depths, depend on each other factor.

    A factor is a setting in which conditions differ, the budget and tuning included. Settings that
    only ever change together are one factor. Of a budget, a length or a number of rows, the least
    is compared with the most, and of any other factor each level with each. A seed's mean over
    the other factors is one observation.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task` and `factor` with its levels `before` and `after`, and what changes
        `along_with` it. It has `metric`, `seeds`, the fewest `hidden_layers`, and the `deeper`
        depth that validates best over both levels. As in `depth_gains`, that one has
        `before_gain` from `before_gain_low` to `before_gain_high`, `before_error_removed` from
        `before_error_removed_low` to `before_error_removed_high`, `after_gain` from
        `after_gain_low` to `after_gain_high`, `after_error_removed` from `after_error_removed_low`
        to `after_error_removed_high`, and the verdict `after_depth`, which may hold only
        `within_epochs`. The gain's `change` lies between `change_low` and `change_high`, and has
        a `p_value` corrected for all depths and rows. `gain_depends` is yes, no (shown to be
        within the `margin`) or undecided. So is `ranking_depends`, which is yes if two depths
        clearly change places on validation. `swapped` names them.

    Example:
        >>> table = analysis.tables.factor_effects(results.runs)
    """
    found = [row for _, rows in scored(runs).groupby("task") for row in _effects(rows)]
    table = pd.DataFrame(found, columns=[*_COLUMNS, *_EVIDENCE])
    for name in ("p_value", "after_p", "swap_p"):
        table[name] = holm(table[name].to_numpy(float))
    table = table.assign(
        after_depth=verdicts_on_depth(table["after_gain"], table["after_p"], table["unfinished"]),
        gain_depends=_depends(table["p_value"], table["steady"], table["seeds"]),
        ranking_depends=_depends(table["swap_p"], table["same_order"], table["seeds"]),
        swapped=table["swapped"].where(table["swap_p"] < LEVEL),
    )
    # The budget comes last, as every grid has one.
    factors = sorted(table["factor"].unique(), key=lambda factor: factor == "budget")
    table = table.iloc[np.argsort([*map(factors.index, table["factor"])], kind="stable")]
    return table[_COLUMNS].reset_index(drop=True)


def rises(table: pd.DataFrame) -> pd.Series:
    """Mark the rows of `factor_effects` that go from the least of a size to the most."""
    return table["factor"].isin(SIZES) & (table[[*_SIDES]] != NOT_SET).all(axis=1)


def by_question(table: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows of `factor_effects` that put one question to each task.

    A size's levels may differ between tasks, as a table's epochs and rows do.
    """
    levels = [table[side].mask(rises(table), "") for side in _SIDES]
    return [rows for _, rows in table.groupby([table["factor"], *levels], sort=False)]


def factor_name(factor: str) -> str:
    names = factor.split(", ")
    return _NAMES.get(factor, factor) if len(names) == 1 else f"{series(names)} together"


def question_name(rows: pd.DataFrame) -> str:
    """Name one group of `by_question`."""
    first, alike = rows.iloc[0], len(rows.drop_duplicates([*_SIDES])) == 1
    before, after = first[[*_SIDES]] if alike else ("least", "most")
    return f"{factor_name(first['factor'])} ({before} → {after})"
