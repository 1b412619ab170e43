"""Tables to judge training on: the suite's, and three that are made to suit trees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import size
from depthsep.fitting.fit import FitSettings, fit_table
from depthsep.fitting.saved_model import SavedModel
from study.execution.options import Options
from trainables.config.table_tasks import table_task
from trainables.config.table_training import table_training
from trainables.config.task import Task
from trainables.data.tabular.options import TableOptions
from trainables.data.tabular.prepare import PreparedTable, encode_split, split_again
from trainables.data.tabular.public_tables import fetch_suite_table, suite, suite_names
from trainables.settings import Json, Training

ROWS = size(4000, 150)


@dataclass(frozen=True)
class Table:
    name: str
    source: Path | pd.DataFrame
    options: TableOptions

    @property
    def has_classes(self) -> bool:
        return self.options.kind == "classification"

    @property
    def metric(self) -> str:
        return "accuracy" if self.has_classes else "r2"

    def fit(self, folder: Path, **more: Any) -> SavedModel:
        """Call `fit` on one core, with any more of its settings."""
        limit, quick = size((None, False), (100, True))
        settings = FitSettings(self.source, self.options, limit, quick, self.metric, **more)
        return fit_table(settings, folder, Options(executor="process"))


def _frame(x: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def steps() -> pd.DataFrame:
    """For trees: 40 jumps along five columns, two boxes, and 15 useless columns."""
    random = np.random.default_rng(0)
    x = random.uniform(size=(ROWS, 20))
    cuts, heights = np.sort(random.uniform(size=(5, 8))), random.normal(size=(5, 9))
    y = sum(heights[j][np.digitize(x[:, j], cuts[j])] for j in range(5))
    y += 3 * ((x[:, 0] > 0.6) & (x[:, 1] < 0.5)) - 3 * ((x[:, 2] > 0.3) & (x[:, 3] > 0.7))
    return _frame(x, y + random.normal(0, 0.3, ROWS))


def rules() -> pd.DataFrame:
    """For trees: classes from a decision list, on skewed columns, gaps and categories."""
    random = np.random.default_rng(0)
    x, shop = random.lognormal(size=(ROWS, 12)), random.integers(12, size=ROWS)
    conditions = [
        (x[:, 0] > 2) & (x[:, 1] < 1),
        (shop % 3 == 0) & (x[:, 2] > 0.7),
        (x[:, 3] > 0.8) & (x[:, 3] < 1.3),
        (x[:, 4] < 0.5) ^ (x[:, 5] > 1.5),
    ]
    y = np.select(conditions, ["a", "b", "c", "a"], "b")
    y = np.where(random.random(ROWS) < 0.05, random.choice(["a", "b", "c"], ROWS), y)
    x[random.random(x.shape) < 0.03] = np.nan
    return _frame(x, y).assign(shop=np.char.add("shop ", shop.astype(str)))


def checkerboard() -> pd.DataFrame:
    """For trees: a random level on each of 6 by 6 squares, and 6 useless columns."""
    random = np.random.default_rng(0)
    x = random.uniform(size=(ROWS, 8))
    row, column = (6 * x[:, :2]).astype(int).T
    return _frame(x, random.normal(size=(6, 6))[row, column] + random.normal(0, 0.2, ROWS))


def tables_for_trees() -> list[Table]:
    kinds = {steps: "regression", rules: "classification", checkerboard: "regression"}
    return [
        Table(f.__name__, f(), TableOptions.from_flags(target="y", kind=kind))
        for f, kind in kinds.items()
    ]


def _suite_table(name: str) -> Table:
    facts = suite()[name]
    options = TableOptions.from_flags(
        target=facts.target, kind=facts.kind, drop=facts.drop, categorical=facts.categorical
    )
    return Table(name, fetch_suite_table(facts), options)


def suite_tables(patterns: Sequence[str] = ("*",)) -> list[Table]:
    """A tiny run downloads nothing, and takes one made-up table instead."""
    names = [name for pattern in patterns for name in suite_names(pattern)]
    return [*map(_suite_table, size(names, []))] or tables_for_trees()[-1:]


def split_task(name: str, table: PreparedTable, seed: int) -> Task:
    """As in a study, all of a table's splits share one training."""
    data, encoder = encode_split(table, split_again(table, seed))
    task = table_task(name, data, encoder.target_scale)
    return replace(task, protocol=table_training(table.data, {}))


def plain_training(task: Task) -> Training:
    """The usual recipe, for comparison: about 6,000 steps of AdamW under a cosine."""
    rows = task.most_samples or 0
    batch_size = 64 if rows <= 2000 else 128 if rows <= 20_000 else 512
    epochs = size(int(np.clip(6000 * batch_size // rows, 10, 400)), 2)
    length: Json = {"max_epochs": epochs, "patience": epochs // 2, "batch_size": batch_size}
    return Training(lr=0.01, weight_decay=0.01, checkpoint="loss", **length)
