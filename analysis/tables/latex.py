"""The grid's scores as a paper sets them: conditions by depths, with the best in bold."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from analysis import rules
from analysis.formats import RULES, latex_formula, latex_words
from analysis.labels import label_names, labelled, typeset
from analysis.store.migration import with_variants
from analysis.store.trials import best_trials
from analysis.tables.grid import CELL, CONDITION, in_order, overlap, scores, setups_in_order
from analysis.tables.standings import epoch_span, on_top, standings
from trainables.words import metric_name, setup_label

_PAGE, _GAP, _LETTER, _LEAST_NAME, _LEAST_BODY = 36.8, 0.9, 0.5, 6.0, 14.0
"""Widths in ems of the small font: the text of an `article`, and the parts of a table."""
_NEAR_ONE = 0.99
"""A task on which R² passes this gets a fourth decimal."""
_MORE_RULES = r"\providecommand{\cmidrule}{\cline}\providecommand{\addlinespace}{}"
_STAR, _DAGGER = r"$^*$", r"$^\dagger$"
_WIDENED = (
    "Where seeds split one data set, intervals are widened for their overlap (Nadeau and Bengio, "
    "2003)."
)
_BREAK = re.compile(r"\\_|[/=:]|(?<=\w)(?=\()")
"""After these, a name without spaces may go on in the next line."""
_OF_A_PATH = ["task", "hidden_layers", "seed", "status", "metric", "width", "val_samples"]
_SCORES = ["train_score", "val_score", "test_score"]


def _as_runs(path: pd.DataFrame) -> pd.DataFrame:
    """Each depth's validation choice from a random start, with its samples as the budget."""
    path, cell = path[path["start"] == "random"], ["task", "d", "samples", "hidden_layers", "seed"]
    picks = rules.validation_choice(path, by=cell)
    if "test_score" not in picks or picks["test_score"].isna().any():
        raise ValueError(
            "This path has runs without a `test_score`, which early releases did not store. Run "
            "the study again, or see `analysis.tables.outcomes`."
        )
    # A path with no finished run says why.
    rows = pd.concat([picks, path.sort_values("status", ascending=False)]).drop_duplicates(cell)
    return rows[[*_OF_A_PATH, *_SCORES, "split_overlap"]].assign(
        task=rows["task"] + ", d = " + rows["d"].astype("str"),
        settings="",
        budget=rows["samples"],
        params=np.nan,
    )


def _cells(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell, in the conditions that have a run which no scheduler stopped."""
    ranks = standings(runs)
    ranks = ranks[[*CELL, "within_epochs"]].assign(
        bold=on_top(ranks), star=ranks["standing"] == "best"
    )
    asked = runs.assign(fault=runs["status"].where(runs["status"] != "ok"))
    cells = asked.groupby(CELL, as_index=False).agg(
        asked=("seed", "size"), fault=("fault", lambda faults: faults.mode().min())
    )
    scored = scores(runs)
    cells = cells.merge(scored[CONDITION].drop_duplicates()).merge(scored, "left")
    cells = cells.merge(ranks, "left")
    contested = cells.groupby(CONDITION)["bold"].transform("count") > 1
    for mark in ("bold", "star"):
        cells[mark] = cells[mark].eq(True) & contested & cells["test_score"].notna()
    cells["star"] &= cells["seeds"].notna().groupby([cells[c] for c in CONDITION]).transform("all")
    fine = (cells["metric"] == "r2") & (cells["test_score"] > _NEAR_ONE)
    cells["decimals"] = 3 + fine.groupby(cells["task"]).transform("any")
    mean = cells["test_score"]  # an interval is clipped to the scores that are possible
    cells["half"] = np.maximum(mean - cells["test_score_low"], cells["test_score_high"] - mean)
    cells["dagger"] = mean.notna() & (cells["seeds"] < cells["asked"])
    return cells


def _figures(cell: pd.Series) -> tuple[str, str]:
    """The mean and half of its interval, which is never rounded to nothing."""
    size = np.nanmax([abs(cell["test_score"]), cell["half"], 1])
    decimals = max(0, cell["decimals"] - int(np.log10(size)))
    mean = f"{round(cell['test_score'], decimals) + 0.0:.{decimals}f}"
    half = max(cell["half"], 0.1**decimals) if cell["half"] > 0 else cell["half"]
    return mean, "" if np.isnan(half) else f"{half:.{decimals}f}"


def _set_cell(cell: pd.Series) -> tuple[str, float]:
    """A cell's LaTeX, and about its width."""
    if np.isnan(cell["test_score"]):
        return rf"\textit{{{cell['fault']}}}", 4.2
    mean, half = _figures(cell)
    text = mean.replace("-", "$-$")
    text = rf"\textbf{{{text}}}" if cell["bold"] else text
    text += rf"{{\scriptsize$\pm${half}}}" if half else ""
    if marks := _STAR * cell["star"] + _DAGGER * cell["dagger"]:
        text += rf"\rlap{{{marks}}}"
    return text, 0.53 * len(mean) + 0.4 * (mean[0] == "-") + (0.42 * len(half) + 0.5) * bool(half)


def _name(text: str, may_wrap: bool = False) -> str:
    def breakable(words: str) -> str:
        return _BREAK.sub(r"\g<0>\\allowbreak{}", latex_words(words))

    return typeset(" ".join(text.split()), breakable if may_wrap else latex_words, latex_formula)


def _width(texts: Iterable[str]) -> float:
    """About the width of the longest, in which a command such as a Greek letter counts twice."""
    shown = (re.sub(r"\\[a-zA-Z]+", "xx", _name(text)) for text in texts)
    letters = (re.sub(r"[\\${}^]", "", text) for text in shown)
    return _LETTER * max(len(text) + 0.6 * len(re.findall("[A-Zmw=+%&]", text)) for text in letters)


def _stub(rows: pd.DataFrame, size: str, room: float) -> tuple[pd.Series, pd.DataFrame]:
    """Name each condition: by a heading across the table, or none, and by the first columns."""
    names = pd.DataFrame({"task": rows["name"], size: rows["budget"].map("{:,}".format)})
    if rows["setup"].nunique() > 1:
        names.insert(1, "variant", rows["setup"])
    elif _width(rows["name"]) + _width([size]) + _GAP <= room:
        tasks = rows["name"].mask(rows["name"].duplicated(), "")
        return pd.Series("", rows.index), names.assign(task=tasks)
    # There is room for one column, and it should leave the fewest headings.
    kept = min(names.columns[::-1], key=lambda name: len(names.drop(columns=name).value_counts()))
    others = names.assign(**{size: names[size] + f" {size}"}).drop(columns=kept)
    return others.agg(", ".join, axis=1), names[[kept]]


def _in_natural_order(names: pd.Series) -> pd.Series:
    """A key by which d = 8 comes before d = 16."""
    return names.astype("str").str.replace(r"\d+", lambda n: n[0].zfill(12), regex=True)


def _conditions(cells: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each line of the table, with the `name` of its task and of its `setup`."""
    order = pd.DataFrame(setups_in_order(runs), columns=["variant", "settings"]).reset_index()
    rows = cells[CONDITION].drop_duplicates().merge(order)
    rows = rows.sort_values(["task", "index", "budget"], key=_in_natural_order, ignore_index=True)
    metrics = cells.dropna(subset="metric").groupby("task")["metric"].first().map(metric_name)
    metrics = metrics.replace("accuracy", "acc.")
    units = rows["task"].map(" (" + metrics + ")").fillna("") if metrics.nunique() > 1 else ""
    setups = [*map(setup_label, rows["variant"], rows["settings"])]
    return rows.assign(name=rows["task"] + units, setup=setups)


def _note(cells: pd.DataFrame, tuned: str, splits_overlap: bool) -> str:
    seeds = cells["seeds"][cells["test_score"].notna()].astype(int)
    least, most = min(seeds, default=0), max(seeds, default=0)
    span = f"{least} to {most}" if least < most else most
    cut_short = epoch_span(cells["within_epochs"].astype(float))
    sentences = {
        rf"Mean $\pm$ 95\% interval over {span} seeds.": most > 1,
        _WIDENED: most > 1 and splits_overlap,
        "One seed each, so no intervals.": most == 1,
        tuned: bool(tuned),
        "Bold: the best depth on validation.": cells["bold"].any(),
        f"{_STAR}Shown to beat every other depth in its row.": cells["star"].any(),
        f"{_DAGGER}Without the seeds that did not finish.": cells["dagger"].any(),
        f"Some depths were still improving after {cut_short}.": bool(cut_short),
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)


def _line(*cells: str) -> str:
    return " & ".join(cells) + r" \\"


def _header(stub: list[str], depths: list[str], score: str) -> list[str]:
    above = rf"\multicolumn{{{len(depths)}}}{{c}}{{test {score}, by hidden layers}}"
    rule = rf"\cmidrule{{{len(stub) + 1}-{len(stub) + len(depths)}}}"
    return [_line(*[""] * len(stub), above), rule, _line(*stub, *depths)]


def _heading(text: str, columns: int, width: float) -> str:
    wraps = _width([text]) > width
    kind, ragged = (f"p{{{width:.1f}em}}", r"\raggedright") if wraps else ("l", "")
    return _line(rf"\multicolumn{{{columns}}}{{{kind}}}{{{ragged}\textit{{{_name(text, wraps)}}}}}")


def _tabular(cells: pd.DataFrame, rows: pd.DataFrame, size: str) -> list[str]:
    cells[["text", "ems"]] = cells.apply(_set_cell, axis=1, result_type="expand")
    body = cells.pivot(index=CONDITION, columns="hidden_layers", values="text")
    body = body.reindex(pd.MultiIndex.from_frame(rows[CONDITION])).fillna("--")
    used = max(float((cells.groupby("hidden_layers")["ems"].max() + _GAP).sum()), _LEAST_BODY)
    room = max(_PAGE - used - _GAP, _LEAST_NAME)
    headings, stub = _stub(rows, size, room)
    wraps = size not in stub and _width(stub.iloc[:, 0]) > room
    kinds = f"p{{{room:.1f}em}}" if wraps else "".join("r" if c == size else "l" for c in stub)
    ragged = r"\raggedright\hangindent=1em " if wraps else ""
    metrics = cells["metric"].dropna().unique()
    score = latex_words(metric_name(metrics[0])) if len(metrics) == 1 else "score"

    lines = [rf"\begin{{tabular}}{{{kinds}{'c' * body.shape[1]}}}", r"\toprule"]
    lines += [*_header([*stub], [*map(str, body)], score), r"\midrule"]
    groups, columns = headings if headings[0] else rows["task"], stub.shape[1] + body.shape[1]
    for place, (_, group) in enumerate(headings.groupby(groups, sort=False)):
        if place and not groups.is_unique:
            lines.append(r"\addlinespace")
        if heading := group.iloc[0]:
            lines.append(_heading(heading, columns, used + _LEAST_NAME - _GAP))
        for number in group.index:
            names = [_name(name, wraps) for name in stub.iloc[number]]
            lines.append(ragged + _line(*names, *body.iloc[number]))
    return [*lines, r"\bottomrule", r"\end{tabular}}%"]


def to_latex(runs: pd.DataFrame) -> str:
    """Test scores as a LaTeX table: a row for each condition, and a column for each depth.

    A cell has the mean over seeds and its 95% interval, as in `scores`. The leader of `best_sets`
    is bold: it validates best, so its test score need not be the highest. A winner also has a star.
    Where your own Tuner sampled settings, each depth has those that validate best.

    Args:
        runs: `results.runs`, or some of its rows. Or those of `results.path`: each depth then has
            the network from a random start that validates best, and samples stand for budgets.

    Returns:
        A `tabular` with a note under it, to go inside a `table`. It has booktabs' rules if the
        document loads that package.

    Raises:
        ValueError: No run finished, or a cell has runs that differ in more than their seed.

    Example:
        >>> text = analysis.tables.to_latex(results.runs)
    """
    runs, size = best_trials(runs), "parameters"
    runs, tuned = labelled(runs, label_names([runs])), ""
    if "lam" in runs:
        runs, size, tuned = _as_runs(runs), "samples", r"$\lambda$ is chosen on validation."
    elif not {"budget", "status", "test_score"} <= set(runs):
        raise ValueError("to_latex takes rows of `results.runs` or of `results.path`.")
    elif (runs["settings"] == "tuned").any():
        tuned = "Tuned settings are chosen on validation, for each depth."
    runs = with_variants(runs)
    if not (runs["status"] == "ok").any():
        raise ValueError("There are no finished runs to tabulate.")
    cells, splits_overlap = _cells(runs), overlap(in_order(runs)) > 0
    # The table is set in a box first, so that the note can be as wide as it.
    lines = [
        f"{RULES}{_MORE_RULES}%",
        r"{\small\setlength{\tabcolsep}{0.45em}\sbox0{%",
        *_tabular(cells, _conditions(cells, runs), size),
        r"\noindent\parbox{\wd0}{\usebox0\par\smallskip\footnotesize\raggedright",
        f"{_note(cells, tuned, splits_overlap)}}}}}",
    ]
    return "\n".join(lines) + "\n"
