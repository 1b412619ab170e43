"""The rows of a path that are on a target with a role in the norm paper."""

import pandas as pd

from analysis.store.migration import upgraded_path


def with_papers_objective(path: pd.DataFrame) -> pd.DataFrame:
    """The rows with the norm paper's network, cost and loss, to which its theorems apply."""
    path = upgraded_path(path)
    plain = (path["model"] == "mlp") & (path["linear_layers"] == 0)
    return path[plain & path["penalise_biases"].astype(bool) & (path["metric"] == "r2")]


def on_paper_target(path: pd.DataFrame) -> pd.DataFrame:
    """The rows on f_d, the sawtooth with 3d cycles on spheres, that have no cap on the width."""
    path = with_papers_objective(path)
    path = path[(path["task_inputs"] != "gaussian") & path["max_width"].isna()]
    return path[(path["task_name"] == "sawtooth") & (path["cycles"] == 3 * path["d"])]


def teacher_tasks(path: pd.DataFrame) -> set[str]:
    """The labels of the tasks whose target is a cheap depth-2 network."""
    path = upgraded_path(path)
    return set(path["task"][path["shallow_target"].astype(bool)])
