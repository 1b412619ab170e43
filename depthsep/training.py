"""One run as a plain call, without Ray or a folder."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd
from torch import nn

from analysis.store.loading import row_of
from depthsep.networks import rebuild
from trainables.config.flat import budgeted_run, penalised_run
from trainables.config.isolation import Origin
from trainables.errors import InputError
from trainables.shortages import naming_shortages
from trainables.stepped import SteppedRun


class Run(NamedTuple):
    """What `train` returns."""

    row: pd.Series
    """The run's row, as in `results.runs` or `results.path`."""
    network: nn.Module | None
    """The trained network, as from `network`. None if the run diverged or collapsed."""


@naming_shortages()
def train(
    config: Mapping[str, Any],
    on_epoch: Callable[[dict[str, float]], object] | None = None,
    *,
    device: str = "cpu",
) -> Run:
    """Train one network in this process. It is the run that a study or a Tune trial would make.

    Args:
        config: The flat config of a `BudgetedMLP` or, if it has `lam`, of a `PenalisedMLP`.
            docs/how-to/tune.md lists the keys.
        on_epoch: Is called after each epoch with a dict of `epoch`, `train_loss`, `val_loss` and
            `val_score`. To end the run, raise an exception, such as `optuna.TrialPruned`.
        device: "cpu" or "cuda".

    Returns:
        A named pair: the `row` of results, as a Series, and the trained `network`.

    Raises:
        InputError: The config is wrong.

    Example:
        >>> config = {"task": "smooth_regression", "budget": 300, "hidden_layers": 2, "lr": 0.01}
        >>> run = depthsep.train(config | {"max_epochs": 50})
        >>> score = run.row["val_score"]
    """
    if not isinstance(config, Mapping):
        raise InputError(f"config: {config!r} must be a dict.")
    if "lam" in config and "budget" in config:
        raise InputError("config: a run has a budget or a penalty. Keep one of budget and lam.")
    read = penalised_run if "lam" in config or "samples" in config else budgeted_run
    single = read(config, Origin(isolated=False), device)
    run = SteppedRun(single.spec, single.task.sources, most_steps=None if on_epoch else 1)
    while run.result is None:
        metrics = run.step()
        if on_epoch:
            on_epoch(metrics)
    record = single.record(run.result)
    row, weights = row_of(record), run.result.weights
    if row["status"] != "ok" or weights is None:
        return Run(row, None)
    return Run(row, rebuild(single.spec, record["result"], weights).eval())
