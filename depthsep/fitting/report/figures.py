"""The figures in the report of `fit`. They are drawn from its JSON files, and are not public."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.figures.sheet import Sheet
from analysis.figures.style import COLUMN, GREY, PAGE, colour, key, log_axis, styled
from analysis.figures.text import escaped, title
from analysis.store.files import Json
from depthsep.fitting.metrics import METRICS, shown
from trainables.words import layers, metric_name

_BASELINE_LINES = {"boosting": "--", "linear": ":", "constant": "-."}
_MARKED = (0.01, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
_MOST_COLUMNS = 20
_RING: Json = {"marker": "o", "fillstyle": "none", "color": "black", "linestyle": ""}


def _shortened(name: str, most: int) -> str:
    return escaped(name if len(name) <= most else f"{name[: most - 1]}…")


@styled
def score_by_size(candidates: pd.DataFrame, model: Json) -> Figure:
    sheet = Sheet((0.75 * PAGE, 2.9))
    axes, entries = sheet.panel(), []
    for depth in sorted(set(candidates["hidden_layers"].astype(int))):
        rows = candidates[candidates["hidden_layers"] == depth]
        look: Json = {"color": colour(depth), "marker": "o"}
        axes.plot(rows["params"], rows["val_score"], **look)
        entries.append(key(layers(depth), **look))
    axes.plot(model["params"], model["val_score"], markersize=11, **_RING)
    axes.vlines(
        model["params"], *(model["val_interval"] or [np.nan] * 2), color="black", linewidth=0.8
    )
    entries.append(key("saved, with its 95% interval", markersize=8, **_RING))
    # A baseline that is far worse would squeeze the networks together, so it is only listed.
    low, high = axes.get_ylim()
    for name, scores in model["baselines"].items():
        score, line = scores["val_score"], _BASELINE_LINES[name]
        label = f"{name}: {shown(score, model['metric'])}"
        near = score is not None and low - (high - low) <= score <= high + (high - low)
        if near or (score is not None and name == "boosting"):
            axes.axhline(score, color=GREY, linewidth=1, linestyle=line)
            entries.append(key(label, linestyle=line))
        elif score is not None:
            entries.append(key(f"{label}, off the scale", linestyle=""))
    better = "lower" if METRICS[model["metric"]].is_loss else "higher"
    axes.set(
        xlabel="parameters",
        ylabel=f"validation {metric_name(model['metric'])} ({better} is better)",
    )
    log_axis(axes.xaxis)
    return sheet.finish(entries, columns=3)


@styled
def residuals(errors: Json, target: str) -> Figure:
    sheet = Sheet((0.75 * PAGE, 2.6))
    axes, predicted = sheet.panel(), np.array(errors["predicted"])
    axes.axhline(0, color=GREY, linewidth=1)
    axes.scatter(
        predicted, errors["truth"] - predicted, s=8, color=colour(2), alpha=0.5, linewidths=0
    )
    axes.set(xlabel=title(f"predicted {target}", 70), ylabel="actual minus predicted")
    return sheet.finish()


@styled
def confusion(errors: Json) -> Figure:
    counts = np.array(errors["confusion"])
    names = [_shortened(name, 20) for name in errors["classes"]]
    side = COLUMN + 0.12 * max(0, len(names) - 4)
    sheet = Sheet((side, 0.9 * side))
    axes, shares = sheet.panel(), counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        ink = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=ink, size="small")
    axes.set_xticks(range(len(names)), names)
    if max(map(len, names)) > 3:
        for label in axes.get_xticklabels():
            label.set(rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="predicted", ylabel="actual")
    axes.grid(False)
    return sheet.finish()


@styled
def precision_recall(table: pd.DataFrame, in_use: float) -> Figure:
    sheet = Sheet((COLUMN, 2.9))
    axes = sheet.panel()
    axes.plot(table["recall"], table["precision"], color=colour(2))
    near = table.iloc[(table["threshold"] - in_use).abs().argmin()]
    axes.plot(near["recall"], near["precision"], markersize=9, **_RING)
    labelled = [near[["recall", "precision"]].to_numpy()]
    for threshold, precision, recall in table[table["threshold"].isin(_MARKED)].to_numpy():
        if min(np.hypot(*(np.array([recall, precision]) - each)) for each in labelled) > 0.1:
            labelled.append(np.array([recall, precision]))
            axes.plot(recall, precision, "o", color=colour(2), ms=3)
            axes.annotate(
                f"{threshold:g}",
                (recall, precision),
                (-4, -9),
                textcoords="offset points",
                ha="right",
                size="small",
            )
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.04), ylim=(0, 1.04))
    return sheet.finish([key(f"the threshold in use, {in_use:.3g}", markersize=8, **_RING)])


@styled
def importance(losses: Json, metric: str) -> Figure:
    names = list(losses)[:_MOST_COLUMNS]
    sheet = Sheet((0.75 * PAGE, 0.7 + 0.18 * len(names)))
    axes = sheet.panel()
    axes.barh(range(len(names)), [losses[name] for name in names], color=colour(2))
    axes.set_yticks(range(len(names)), [_shortened(name, 30) for name in names])
    more = f" (the top {len(names)} of {len(losses)})" if len(losses) > len(names) else ""
    axes.set(xlabel=f"{metric_name(metric)} lost by shuffling{more}", ylim=(len(names) - 0.5, -0.5))
    axes.grid(axis="y", visible=False)
    return sheet.finish()
