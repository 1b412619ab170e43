"""Keeping runs apart that several folders label alike, though they differ in more than the seed.

Folders that agree on what a label means share it. Otherwise each meaning gets a label of its own,
which names its first folder.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from analysis.labels import LABELS, as_column
from analysis.store.files import Json

log = logging.getLogger("depthsep")

Claims = Iterator[tuple[Hashable, Any]]
"""What one run says that its label means, as pairs of a topic and a value."""
Meaning = dict[Hashable, set[str]]
"""The values that the runs of a folder give for each topic."""

_NOT_SETTINGS = ("task", "seed", "keep_weights", "budget", "hidden_layers")
_LENGTH = ["max_epochs", "patience"]


def _task_claims(row: Json) -> Claims:
    yield row.get("d"), row.get("table_digest") or row["spec"]["task"]["digest"]
    if "whole_table" in row:  # a grid and a path share it, whatever rows they take
        yield "whole table", row["whole_table"]
    if row["table"] == "path":
        learner = (row[name] for name in ("d", "samples", "hidden_layers", "start", "solver"))
        yield tuple(learner), [row["spec"]["method"], row["spec"].get("model")]


def _variant_claims(row: Json) -> Claims:
    """A tuned rate, or epochs that follow from the network's size, hold only for their cell.

    Longer training holds for all depths at its budget, and for no other budget.
    """
    if row["table"] == "shorter":
        return
    factor = row.get("epochs_factor") or 1
    yield row["budget"], factor
    settings = {name: value for name, value in row["spec"].items() if name not in _NOT_SETTINGS}
    yield (row["budget"], row["hidden_layers"], row.get("trial"), row.get("rung")), settings
    searched = row.get("settings") not in ("protocol", "custom")
    own = ["lr", "weight_decay"] if searched else []
    own += _LENGTH if searched or row.get("flops") else []
    at_first = settings["training"] | {name: row[name] // factor for name in _LENGTH}
    yield "all cells", settings | {"training": at_first | dict.fromkeys(own)}


def _agree(first: Meaning, second: Meaning) -> bool:
    return all(first[topic] & second[topic] for topic in first.keys() & second.keys())


def _first_folders(rows: list[Json], claims: Callable[[Json], Claims]) -> dict[str, str]:
    """Group the folders that agree with each other, and map each to the first of its group."""
    meanings: dict[str, Meaning] = defaultdict(lambda: defaultdict(set))
    for row in rows:
        for topic, value in claims(row):
            meanings[row["loaded_from"]][topic].add(json.dumps(value, sort_keys=True))
    groups: list[list[str]] = []
    for folder, meaning in sorted(meanings.items()):
        for group in groups:
            if all(_agree(meaning, meanings[other]) for other in group):
                group.append(folder)
                break
        else:
            groups.append([folder])
    return {folder: group[0] for group in groups for folder in group}


def _relabel(
    rows: list[Json], by: list[str], labels: list[str], claims: Callable[[Json], Claims]
) -> None:
    alike = defaultdict(list)
    for row in rows:
        alike[tuple(row.get(name) for name in by)].append(row)
    for members in alike.values():
        firsts = _first_folders(members, claims)
        if len(set(firsts.values())) > 1:
            log.warning(
                "These folders differ in what they ran as the %s %r, so its label now names the "
                "folder: %s.",
                labels[0],
                members[0][labels[0]],
                ", ".join(firsts),
            )
            for row in members:
                folder = f" [{firsts[row['loaded_from']]}]"
                for name in labels:
                    row[name] += folder
                    if LABELS.get(name) in row:
                        row[LABELS[name]] += as_column(folder)


def _keep_searches_apart(rows: list[Json]) -> None:
    """The best trials of a user's search come to be a `tuned` variant with the search's name."""
    trials = [row for row in rows if "search" in row]
    _relabel(trials, ["task", "search"], ["search"], lambda row: iter([("", row["unsampled"])]))
    taken = {(row["task"], row["variant"]) for row in rows if row.get("settings") == "tuned"}
    for row in trials:
        if (row["task"], row["search"]) in taken:
            row["search"] += " [Tuner]"


def keep_unlike_apart(rows: list[Json]) -> None:
    """Change `task` or `variant` in place. Each row must have `spec` and `loaded_from`."""
    on_tasks = [row for row in rows if row["table"] != "theory"]  # a label decides its bounds
    _relabel([row for row in on_tasks if "task" in row], ["task"], ["task"], _task_claims)
    of_grid = [row for row in rows if row["table"] in ("grid", "shorter", "tuning")]
    by = ["task", "variant", "settings"]
    _relabel(of_grid, by, ["variant", "variant_family"], _variant_claims)
    _keep_searches_apart(of_grid)


def share_labels(rows: list[Json]) -> None:
    """Give all runs of one name the label that the first folder has for it, in place."""
    for name, column in LABELS.items():
        first = {row[name]: row[column] for row in reversed(rows) if column in row}
        for row in rows:
            if row.get(name) in first:
                row[column] = first[row[name]]
