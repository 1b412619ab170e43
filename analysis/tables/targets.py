"""The rows of a path that are on a target with a role in the norm paper."""

import pandas as pd

from analysis.store.migration import upgraded_path


def on_paper_target(path: pd.DataFrame) -> pd.DataFrame:
    """The rows on f_d, the sawtooth with 3d cycles."""
    path = upgraded_path(path)
    return path[(path["task_name"] == "sawtooth") & (path["cycles"] == 3 * path["d"])]


def teacher_tasks(path: pd.DataFrame) -> set[str]:
    """The labels of the tasks whose target is a cheap depth-2 network."""
    path = upgraded_path(path)
    return set(path["task"][path["task_name"] == "teacher"])
