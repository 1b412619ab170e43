"""The paragraph on a grid with several setups: where depth pays, and what that depends on."""

from collections.abc import Iterator

import pandas as pd

from analysis.inference import MIN_SEEDS
from analysis.report.budget_answers import gain, gain_within, share, signed, some
from analysis.tables.by_task import COSTS, PAYS
from analysis.tables.contrasts import LENGTHS
from analysis.tables.factors import (
    NO,
    UNDECIDED,
    YES,
    by_question,
    factor_name,
    question_name,
    rises,
)
from analysis.tables.ranks import MANY_TASKS
from trainables.words import counted, metric_name, series, setup_label

_MOST_QUESTIONS = 5


def _on(rows: pd.DataFrame, whole: pd.DataFrame) -> str:
    """Name the tasks of `rows`, as briefly as the `whole` study allows."""
    names, tasks = list(rows["task"].unique()), whole["task"].nunique()
    if tasks == 1:
        return ""
    return f" on all {tasks} tasks" if len(names) == tasks > 2 else f" on {some(names)}"


def _factors(effects: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each factor with its name and rows. Each pair of named variants is one."""
    for factor, rows in effects.groupby("factor", sort=False):
        if factor == "variant":
            yield from ((question_name(part), part) for part in by_question(rows))
        else:
            yield factor_name(str(factor)), rows


def _ranking(effects: pd.DataFrame) -> Iterator[str]:
    changes, holds, undecided = [], [], []
    for name, rows in _factors(effects):
        swaps, unsure = (rows[rows["ranking_depends"] == each] for each in (YES, UNDECIDED))
        if len(swaps):
            where = _on(swaps, effects).strip()
            changes.append(f"{name} ({where})" if where else name)
        elif unsure.empty:
            holds.append(name)
        else:
            count, tasks = unsure["task"].nunique(), rows["task"].nunique()
            undecided.append(f"{name} (for {count} of {tasks} tasks)" if count < tasks else name)
    if changes:
        yield f"The ranking of depths depends on {series(changes)}."
    if holds:
        subject = "it" if changes else "the ranking of depths"
        yield f"To within the margin, {subject} does not depend on {some(holds, 'or')}."
    if undecided:
        yield f"It is undecided whether the ranking of depths depends on {some(undecided, 'or')}."


def _where(gains: pd.DataFrame) -> str:
    """On which tasks more layers do better or worse, in all their setups or in some."""
    parts, several = [], gains["task"].duplicated().any()
    for verdict, word in ((PAYS, "better"), (COSTS, "worse")):
        found = gains["depth"] == verdict
        always = found.groupby(gains["task"]).transform("all")
        count = f"{found.sum()} of {len(found)}" if gains["task"].nunique() == 1 else "some"
        groups = {"every setup": gains[always], f"{count} setups": gains[found & ~always]}
        places = [
            (f" in {how}" if several else "") + _on(rows, gains)
            for how, rows in groups.items()
            if len(rows)
        ]
        if places:
            parts.append(word + ", and".join(places))
    if not parts:
        return "more layers are not shown to do better or worse"
    return f"more layers clearly do {'; they do '.join(parts)}"


def _where_it_pays(gains: pd.DataFrame, equal_flops: pd.DataFrame, budgets: bool) -> Iterator[str]:
    clear = gains[gains["depth"].isin([PAYS, COSTS])]
    cut = " (some of that only within the epochs given)" if clear["within_epochs"].count() else ""
    mean = " on average over the budgets," if budgets else ""
    yield f"At equal parameters,{mean} {_where(gains)}{cut}."
    place = ["task", "variant", "settings", "depth"]
    if gains[place].to_numpy().tolist() == equal_flops[place].to_numpy().tolist():
        yield "The same holds at equal arithmetic, on validation."
    else:
        yield from at_equal_flops(equal_flops)
    if len(pays := gains[gains["depth"] == PAYS]):
        row = pays.iloc[pays["error_removed"].argmax()]
        yield (
            f"Depth removes the most error on {row['task']} in "
            f"“{setup_label(row['variant'], row['settings'])}”, where {row['deeper']} layers "
            "change "
            f"{metric_name(row['metric'])} by {gain(row)}{gain_within(row)}."
        )


def at_equal_flops(gains: pd.DataFrame) -> Iterator[str]:
    """`gains` are the rows of `gains_at_equal_flops`."""
    if (gains["seeds"] >= MIN_SEEDS).any():
        yield f"At equal arithmetic, on validation, {_where(gains)}."


def _beside_boosting(gains: pd.DataFrame) -> Iterator[str]:
    """Give the scores of a table or two a scale."""

    def span(scores: pd.Series) -> str:
        return " to ".join(dict.fromkeys(f"{end:.3f}" for end in (scores.min(), scores.max())))

    if gains["task"].nunique() < MANY_TASKS:
        for task, rows in gains.dropna(subset="boosting_test_score").groupby("task"):
            yield (
                f"On {task}, the mean test {metric_name(rows['metric'].iloc[0])} is "
                f"{span(rows['test_score'])} with the fewest layers, and default gradient boosting "
                f"scores {span(rows['boosting_test_score'])}."
            )


def _largest_change(rows: pd.DataFrame) -> str:
    row = rows.iloc[rows["change"].abs().argmax()]
    text = f"a change of {signed(row, 'change')}" + (f" on {row['task']}" if len(rows) > 1 else "")
    shares = [f"{side}_error_removed" for side in ("before", "after")]
    if row[shares].notna().all():
        text += "; its share of the error goes from " + " to ".join(share(row, s) for s in shares)
    return text


def _dependence(rows: pd.DataFrame, effects: pd.DataFrame) -> str:
    """What one factor does to the gain, if it does something on some task."""
    parts, clear = [], rows[rows["gain_depends"] == YES]
    for word, part in (
        ("grows", clear[clear["change"] > 0]),
        ("shrinks", clear[clear["change"] < 0]),
    ):
        if len(part):
            parts.append(f"{word}{_on(part, effects)} ({_largest_change(part)})")
    for outcome, words in ((NO, "stays within the margin"), (UNDECIDED, "is undecided")):
        if count := (rows["gain_depends"] == outcome).sum():
            parts.append(f"{words} on {counted(count, 'task')}")
    others = sorted({name for names in rows["along_with"] for name in names.split(", ") if name})
    also = f", along with {series(others)}" if others and rows["factor"].iloc[0] != "tuning" else ""
    return f"With {question_name(rows)}{also}, depth's gain {series(parts)}."


def _no_dependence(questions: list[pd.DataFrame]) -> Iterator[str]:
    steady = [question_name(rows) for rows in questions if (rows["gain_depends"] == NO).all()]
    others = [name for name in map(question_name, questions) if name not in steady]
    if steady:
        yield f"Depth's gain stays within the margin with {some(steady)}."
    if others:
        yield f"No change of the gain is shown, or ruled out, with {some(others, 'or')}."


def _capacity_or_speed(effects: pd.DataFrame) -> Iterator[str]:
    rows = effects[effects["factor"].isin(LENGTHS) & rises(effects)]
    goes = (rows["gain_depends"] == YES) & (rows["change"] < 0) & (rows["before_gain"] > 0)
    if goes.any():
        yield f"So some or all of the gain is speed{_on(rows[goes], effects)}."
    if len(stays := rows[rows["after_depth"] == PAYS]):
        learning = stays[stays["within_epochs"].notna()]
        caveat = f", though the fewest layers were still learning{_on(learning, effects)}"
        yield (
            f"With the longest training depth still pays{_on(stays, effects)}, which points to "
            f"capacity{caveat if len(learning) else ''}."
        )


def _sentences(
    effects: pd.DataFrame, gains: pd.DataFrame, equal_flops: pd.DataFrame
) -> Iterator[str]:
    if gains["seeds"].max() < MIN_SEEDS:
        yield f"It takes {MIN_SEEDS} seeds or more to say where depth pays, and what changes that."
        return
    yield from _ranking(effects)
    yield from _where_it_pays(gains, equal_flops, "budget" in set(effects["factor"]))
    questions = by_question(effects)
    clear = [rows for rows in questions if (rows["gain_depends"] == YES).any()]
    yield from (_dependence(rows, effects) for rows in clear[:_MOST_QUESTIONS])
    if more := [*map(question_name, clear[_MOST_QUESTIONS:])]:
        yield f"On some task the gain also changes with {some(more)}."
    yield from _no_dependence([rows for rows in questions if (rows["gain_depends"] != YES).all()])
    yield from _capacity_or_speed(effects)


def across_factors(effects: pd.DataFrame, gains: pd.DataFrame, equal_flops: pd.DataFrame) -> str:
    """The frames are `factor_effects`, `depth_gains` and `gains_at_equal_flops`."""
    text = " ".join([*_sentences(effects, gains, equal_flops), *_beside_boosting(gains)])
    return f"Under a parameter budget, {text[0].lower()}{text[1:]}"
