"""Resuming a study of an older results format with the defaults that it began with."""

import logging
from collections.abc import Iterator
from typing import Any

from analysis.store.files import Json
from study.config.files import parse_config
from study.config.schema import Config

log = logging.getLogger("depthsep")

_CHANGED_IN_2 = (
    "`tune` was `trials: 8`, and separation had `lambda_trials: 6` and `solver: descent`"
)
_CHANGED_IN_3 = {
    "separation": "depth 3 did not grow with d, a path got less effort, and the computed bounds "
    "were weaker",
    "tables": "all seeds shared one split of a table",
    "tuning": "tuning did not search past the ends of the values tried",
}


def _with_defaults_of(version: int, config: Config) -> Config:
    given = config.model_dump(mode="json", exclude_unset=True)
    tuning = (given.get("grid") or {}).get("tune")
    if version == 1 and tuning is not None and "effort" not in tuning:
        tuning.setdefault("trials", 8)
    if (grid := given.get("grid")) is not None:
        grid.setdefault("split", "fixed")
        for part in (grid, *(grid.get("variants") or {}).values()):
            if part.get("tune") is not None:
                part["tune"].setdefault("extend", 0)
    for block in given.get("separation") or []:
        block.setdefault("split", "fixed")
        block.setdefault("convex", {}).setdefault("max_rounds", 150)
        if version == 1 and not {"lambda_path", "lambdas"} & block.keys():
            block.setdefault("lambda_trials", 6)
        if version == 1:
            block.setdefault("solver", "descent")
    return parse_config(given)


def _changes(version: int, config: Config) -> Iterator[str]:
    """Describe the defaults of that format which matter to this config."""
    if version == 1 and _with_defaults_of(1, config) != _with_defaults_of(2, config):
        yield _CHANGED_IN_2
    parts = config.grid.with_variants if config.grid else []
    tasks = [task for part in parts for task in part.tasks or []]
    tasks += [task for block in config.separation or [] for task in block.tasks]
    applies = {
        "separation": config.separation or config.theory,
        "tables": any("target" in task.given for task in tasks),
        "tuning": version > 1 and any(part.tune and part.tune.effort for part in parts),
    }
    yield from (text for topic, text in _CHANGED_IN_3.items() if applies[topic])


def _includes(whole: Any, part: Any) -> bool:
    """Whether one config is the other, or has grown from it by longer lists or more sections."""
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(_includes(whole.get(key), value) for key, value in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return all(any(_includes(each, item) for each in whole) for item in part)
    return bool(whole == part)


def as_begun(config: Config, stored: Json, version: int) -> Config | None:
    """`config` as its format read it, if it continues the `stored` one. Say what has changed."""
    old = _with_defaults_of(version, config)
    shared = [
        key for key in ("grid", "separation", "theory") if stored.get(key) and getattr(old, key)
    ]
    continues = bool(shared) and all(_includes(old.resolved()[key], stored[key]) for key in shared)
    changed = "; ".join(_changes(version, config))
    if changed and continues:
        log.info("This study keeps the defaults that it began with: %s.", changed)
    elif changed:
        log.warning("Defaults have changed since this folder's study began: %s.", changed)
    blocks = stored["separation"] if version == 1 and continues and "separation" in shared else []
    if any("spectral" in block["starts"] for block in blocks):
        log.warning("The spectral start has changed since this study began, so it trains again.")
    return old if continues else None
