"""The norm paper's results in sentences. Every one is computed from a table."""

from collections.abc import Iterator

import pandas as pd

from analysis import tables
from analysis.inference import MIN_SEEDS
from analysis.rules import LEARNER
from analysis.tables.floors import clearest_sizes, measured_thresholds, sample_exponent, separates
from analysis.tables.ratios import PAIR, paired_seeds
from analysis.tables.targets import teacher_tasks
from analysis.tables.theory import cost_exponent, crossing
from trainables.words import (
    by_solver,
    counted,
    depth,
    learner,
    lower_bound,
    multiple_of_samples,
    number,
    series,
    upper_bound,
)

_MOST_SENTENCES = 8
_TOO_FEW_SEEDS = f"To tell the depths apart takes {MIN_SEEDS} seeds or more."
_NOT_LIKE_FOR_LIKE = (
    "That is not like for like: the start does the learning, and depth 2 is given no such help."
)


def _rival(pair: pd.Series) -> str:
    name = "the depth-2 oracle" if pair["shallow_layers"] == 1 else depth(pair["shallow_layers"])
    return name + by_solver(pair["shallow_solver"])


def _origin(row: pd.Series) -> str:
    start = "" if row["start"] == "random" else f" from the {row['start']} start"
    return start + by_solver(row["solver"])


def _ratios(rows: pd.DataFrame) -> str:
    pairs = rows.dropna(subset="deep_over_shallow")[["d", "deep_over_shallow"]]
    return series(f"{number(ratio)}× (d = {d})" for d, ratio in pairs.itertuples(False))


def _which_networks(path: pd.DataFrame, ratio: pd.Series, epsilon: float) -> str:
    """The network that fitted and the one that tested best, in the seed that gave the median."""
    path = path[(path["task"] == ratio["task"]) & (path["d"] == ratio["d"])]
    seeds = paired_seeds(path, epsilon)
    same_pair = (seeds[PAIR] == ratio[PAIR]).all(axis=1)
    seed = seeds[same_pair & (seeds["fails_at"] == ratio["shallow_fails_at"])].iloc[0]
    rows = path[
        (path["seed"] == seed["seed"])
        & (path["samples"] == seed["overfit_shallow"])
        & (path["hidden_layers"] == seed["shallow_layers"])
        & (path["start"] == "random")
        & (path["solver"] == seed["shallow_solver"])
    ]
    cell = tables.outcomes(rows, epsilon).iloc[0]
    closest = (
        f"On {cell['samples']:,} samples (seed {cell['seed']}), its closest fit, at λ = "
        f"{number(cell['fit_lam'])}, has a training error of {number(cell['least_train_error'])} "
        f"and a test error of {number(cell['fit_relative_error'])}"
    )
    if cell["lam"] == cell["fit_lam"]:
        return f"{closest}, and is also its pick."
    return (
        f"{closest}; its pick, at λ = {number(cell['lam'])}, has {number(cell['train_error'])} "
        f"and {number(cell['relative_error'])}."
    )


def _comparison(path: pd.DataFrame, rows: pd.DataFrame, epsilon: float, is_teacher: bool) -> str:
    first = rows.iloc[0]
    deep, rival = depth(first["deep_layers"]), _rival(first)
    fewest, most = rows["seeds"].min(), rows["seeds"].max()
    seeds = ("" if fewest == most else f"{fewest} to ") + counted(most, "seed")
    subject = f"On {first['task']} ({seeds}), {deep}{_origin(first)}"
    learned = rows[rows["deep_learned"] > rows["seeds"] / 2]
    if learned.empty:
        ours, theirs, cases = rows[["deep_learned", "shallow_learned", "seeds"]].sum()
        return (
            f"{subject} reached ε in {ours} of {counted(cases, 'case')}, and {rival} in {theirs}."
        )
    on_top = f"up to {number(learned['val_samples'].max())} validation rows on top of its samples"
    parts = [f"{subject} learned at d = {series(learned['d'])}, with {on_top}."]
    rows, learned = (each[each["seeds"] >= MIN_SEEDS] for each in (rows, learned))
    if learned.empty:
        return f"{parts[0]} {_TOO_FEW_SEEDS}"
    if ratios := _ratios(rows):
        parts.append(f"It needed {ratios} the samples that {rival} did.")
    best = learned.sort_values(["shallow_fails_at", "d"]).iloc[-1]
    if best["shallow_fails_at"] >= 1 and not is_teacher:
        samples = multiple_of_samples(best["shallow_fails_at"], deep)
        parts.append(f"At d = {best['d']} {rival} fitted its data and still failed with {samples}.")
        parts.append(_which_networks(path, best, epsilon))
    elif not ratios and (learned["shallow_learned"] > learned["seeds"] / 2).all():
        parts.append(f"{rival.capitalize()} learned too, from the sizes tried.")
    elif not ratios:
        parts.append(f"{rival.capitalize()} missed ε, but nothing shows that it lacked samples.")
    return " ".join(parts)


def _strength(rows: pd.DataFrame) -> tuple[bool, float]:
    """How strong one pair's evidence of separation is."""
    return max(zip(rows["seeds"] >= MIN_SEEDS, rows["shallow_fails_at"], strict=True))


def separation(
    path: pd.DataFrame, ratios: pd.DataFrame, needed: pd.DataFrame, epsilon: float
) -> list[str]:
    """A sentence for each pair of depths in `ratios`, and for each learner that has no partner."""
    pairs, teachers = [rows for _, rows in ratios.groupby(PAIR)], teacher_tasks(path)
    pairs.sort(key=_strength, reverse=True)
    sentences = [
        _comparison(path, rows, epsilon, rows["task"].iloc[0] in teachers)
        for rows in pairs[:_MOST_SENTENCES]
    ]
    unpaired = needed[~needed["task"].isin(ratios["task"])].groupby(["task", *LEARNER])
    for _, rows in unpaired:
        first, reached = rows.iloc[0], rows["d"][rows["bound"] != "more than"]
        outcome = f"learned at d = {series(reached)}" if len(reached) else "missed ε in most seeds"
        subject = learner(first["hidden_layers"]) + _origin(first)
        sentences.append(f"On {first['task']}, {subject} {outcome}.")
    more = len(pairs) + unpaired.ngroups - _MOST_SENTENCES
    if more > 0:
        sentences[_MOST_SENTENCES:] = [f"The tables have {counted(more, 'more comparison')}."]
    return sentences


def theta_picks(choices: pd.DataFrame) -> Iterator[str]:
    """Say where the θ rule picks the memoriser. `choices` is the table of `start_choices`."""
    for task, rows in choices.query("rule == 'θ'").groupby("task"):
        memorised = rows.query("start == 'memoriser'")
        if len(memorised):
            yield (
                f"On {task}, the θ rule picks the memoriser, with a test error of at least "
                f"{lower_bound(memorised['relative_error_low'].min())}, in "
                f"{memorised['seeds'].sum()} of the {counted(rows['seeds'].sum(), 'case')} in "
                f"which it had a choice of starts (at d = {series(memorised['d'].unique())}): no "
                "start that learns fits as cheaply."
            )


def theta_change(costs: pd.DataFrame, epsilon: float) -> Iterator[str]:
    """Say from what size the θ rule's pick learns. `costs` is the table of `theta_costs`."""
    for (task, d), rows in costs.groupby(["task", "d"]):
        sizes = rows.groupby("samples")[["learns", "cheapest"]].sum()
        failing = sizes.index[sizes["learns"] < sizes["cheapest"]]
        if len(sizes) < 2 or failing.empty:
            continue
        shown = sizes.loc[failing.max() :][:2]
        outcomes = series(
            f"in {learns} of {counted(seeds, 'seed')} with {samples:,} samples"
            for samples, learns, seeds in shown.itertuples()
        )
        text = (
            f"On {task} at d = {d}, among the networks found, the θ rule's pick learns {outcomes}."
        )
        last = rows[rows["samples"] == sizes.index[-1]]
        dearer = last["cost"][last["relative_error"] <= epsilon]
        if len(dearer) and not last["learns"].any():
            cheapest, learning = number(last["cost"].min()), number(dearer.min())
            text += f" It costs {cheapest} there, and a network that learns {learning} (medians)."
        yield text


def certified(table: pd.DataFrame, certificates: pd.DataFrame, epsilon: float) -> Iterator[str]:
    """`table` sets deeper learners beside the `certificates`."""
    for _, rows in clearest_sizes(table).groupby(["task", *LEARNER]):
        first, shown = rows.iloc[0], rows.loc[separates]
        subject = f"On {first['task']}, {depth(first['hidden_layers'])}{_origin(first)}"
        if rows["seeds"].max() < MIN_SEEDS:
            last = rows.iloc[-1]
            yield (
                f"{subject} has a test error of {number(last['relative_error'])} with "
                f"{last['samples']:,} samples at d = {last['d']}, where depth 2's floor is "
                f"{lower_bound(last['error_floor'])} ({counted(last['seeds'], 'seed')}). "
                + _TOO_FEW_SEEDS
            )
            continue
        if shown.empty:
            yield (
                f"{subject} did not, in most of {MIN_SEEDS} seeds or more, reach ε on a sample "
                "whose floor is above ε."
            )
            continue
        sizes = series(
            f"{row['samples']:,} at d = {row['d']} "
            f"({row['separated']} of {counted(row['seeds'], 'seed')})"
            for _, row in shown.iterrows()
        )
        yield (
            f"{subject} reached ε from samples on which every depth-2 network of the frontier, at "
            f"any width, has an error of at least {lower_bound(shown['error_floor_low'].min())}: "
            f"{sizes}." + ("" if first["start"] == "random" else f" {_NOT_LIKE_FOR_LIKE}")
        )
    for task, rows in certificates[~certificates["task"].isin(table["task"])].groupby("task"):
        yield (
            f"On {task}, the whole depth-2 frontier is certified to miss ε for "
            f"{(rows['error_floor'] > epsilon).sum():,} of {counted(len(rows), 'sample')} drawn."
        )


def _from(d: int | None, bounds: pd.DataFrame) -> str:
    return f"from d = {d}" if d else f"at no d up to {bounds['d'].max()}"


def theory(bounds: pd.DataFrame) -> Iterator[str]:
    if bounds.empty:
        return
    papers, sharp = crossing(bounds), crossing(bounds, "r2_sharp")
    if sharp:
        gap = f"any depth-2 network costs more than a depth-3 one from d = {sharp}"
        gap += f" (by the paper's own bound, {_from(papers, bounds)})"
    elif papers:
        gap = f"any depth-2 network costs more than a depth-3 one from d = {papers}"
    else:
        gap = f"the bounds do not separate the depths up to d = {bounds['d'].max()}"
    growth = f"; the depth-3 cost grows with exponent {cost_exponent(bounds):.2f} (the paper: 2.5)"
    yield f"For the norm paper's target f_d, {gap}{growth if len(bounds) > 1 else ''}."
    if bounds["samples_sharp"].notna().any():
        d = crossing(bounds, "samples_sharp", "samples_theta")
        row = bounds[bounds["d"] == (d or bounds["d"].max())].iloc[0]
        yield (
            f"At d = {int(row['d'])}, {upper_bound(row['samples_theta'])} samples are provably "
            "enough for the θ rule at depth 3, and depth 2 needs over "
            f"{lower_bound(row['samples_sharp'])}. Of the dimensions computed, the first number is "
            f"the smaller {_from(d, bounds)}."
        )


def growth(path: pd.DataFrame, epsilon: float) -> Iterator[str]:
    needed = measured_thresholds(path, epsilon).query("bound == 'about'")
    if needed["d"].nunique() > 1:
        first, last = needed.iloc[0], needed.iloc[-1]
        yield (
            f"The samples that depth 3{_origin(first)} needed for f_d grow with exponent "
            f"{sample_exponent(needed):.2f}, from {first['samples']:,} at d = {first['d']} to "
            f"{last['samples']:,} at d = {last['d']}."
        )
