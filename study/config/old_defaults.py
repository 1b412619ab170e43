"""Resuming a study of an older results format with the defaults that it began with."""

import logging
from typing import Any

from analysis.store.files import Json
from study.config.files import parse_config
from study.config.schema import Config

log = logging.getLogger("depthsep")

_CHANGED = {
    1: "`tune` was `trials: 8`, and separation had `lambda_trials: 6` and `solver: descent`",
    2: "depth 3 did not grow with d, a path got less effort, and the computed bounds were weaker",
}


def _with_defaults_of(version: int, config: Config) -> Config:
    given = config.model_dump(mode="json", exclude_unset=True)
    tuning = (given.get("grid") or {}).get("tune")
    if version == 1 and tuning is not None and "effort" not in tuning:
        tuning.setdefault("trials", 8)
    for block in given.get("separation") or []:
        block.setdefault("convex", {}).setdefault("max_rounds", 150)
        if version == 1 and not {"lambda_path", "lambdas"} & block.keys():
            block.setdefault("lambda_trials", 6)
        if version == 1:
            block.setdefault("solver", "descent")
    return parse_config(given)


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
    applies = {1: old.resolved() != config.resolved(), 2: config.separation or config.theory}
    changed = "; ".join(
        text for number, text in _CHANGED.items() if number >= version and applies[number]
    )
    if changed and continues:
        log.info("This study keeps the defaults that it began with: %s.", changed)
    elif changed:
        log.warning("Defaults have changed since this folder's study began: %s.", changed)
    blocks = stored["separation"] if version == 1 and continues and "separation" in shared else []
    if any("spectral" in block["starts"] for block in blocks):
        log.warning("The spectral start has changed since this study began, so it trains again.")
    return old if continues else None
