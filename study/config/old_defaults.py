"""Resuming a study of format 1 with the defaults that it began with."""

import logging
from typing import Any

from analysis.store.files import Json
from study.config.files import parse_config
from study.config.schema import Config

log = logging.getLogger("depthsep")

_CHANGED = (
    "`tune` was `trials: 8`, and a separation block had `lambda_trials: 6` and `solver: descent`"
)


def _with_format_1_defaults(config: Config) -> Config:
    given = config.model_dump(mode="json", exclude_unset=True)
    tuning = (given.get("grid") or {}).get("tune")
    if tuning is not None and "effort" not in tuning:
        tuning.setdefault("trials", 8)
    for block in given.get("separation") or []:
        if not {"lambda_path", "lambdas"} & block.keys():
            block.setdefault("lambda_trials", 6)
        block.setdefault("solver", "descent")
    return parse_config(given)


def _includes(whole: Any, part: Any) -> bool:
    """Whether one config is the other, or has grown from it by longer lists or more sections."""
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(_includes(whole.get(key), value) for key, value in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return all(any(_includes(each, item) for each in whole) for item in part)
    return bool(whole == part)


def as_begun(config: Config, stored: Json) -> Config | None:
    """`config` as format 1 read it, if it continues the `stored` one. If not, say what changed."""
    old = _with_format_1_defaults(config)
    shared = [
        key for key in ("grid", "separation", "theory") if stored.get(key) and getattr(old, key)
    ]
    continues = bool(shared) and all(_includes(old.resolved()[key], stored[key]) for key in shared)
    differs = old.resolved() != config.resolved()
    if differs and continues:
        log.info("This study keeps the defaults that it began with: %s.", _CHANGED)
    elif differs:
        log.warning("Defaults have changed since this folder's study began: %s.", _CHANGED)
    blocks = stored["separation"] if continues and "separation" in shared else []
    if any("spectral" in block["starts"] for block in blocks):
        log.warning("The spectral start has changed since this study began, so it trains again.")
    return old if continues else None
