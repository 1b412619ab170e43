"""Find out, by experiment, when depth helps a ReLU network.

`run` carries out a study and `load` opens a stored one. Both give `Results`, from which `network`,
`optuna_studies` and `result_grid` get the trained networks, the searches and the Tune experiment.
`train` makes one run as a plain call.
`data` gives a run's rows, and `layer_summary` describes a network's layers.
`depth2_error` computes what no network with one hidden layer can beat at a given cost.
For your own table there are `fit`, `load_model`, `export` and two scikit-learn estimators.
docs/how-to/python.md is the guide.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from depthsep import old_pickles, own_packages  # noqa: F401 (first: the next import must be ours)

# isort: split
from trainables.errors import (
    DepthsepError,
    FolderError,
    InputError,
    ReproductionError,
    RunsFailedError,
    StudyError,
)

if TYPE_CHECKING:
    from analysis.store.loading import Results, load
    from depthsep.experiments import optuna_studies, result_grid
    from depthsep.fitting.estimators import BudgetClassifier, BudgetRegressor
    from depthsep.fitting.exporting import export
    from depthsep.fitting.fit import fit
    from depthsep.fitting.saved_model import load_model
    from depthsep.limits import depth2_error
    from depthsep.networks import data, layer_summary, network
    from depthsep.running import run
    from depthsep.training import train
    from study.execution.options import Progress

__version__ = "1.3.0"

__all__ = [
    "BudgetClassifier",
    "BudgetRegressor",
    "DepthsepError",
    "FolderError",
    "InputError",
    "Progress",
    "ReproductionError",
    "Results",
    "RunsFailedError",
    "StudyError",
    "data",
    "depth2_error",
    "export",
    "fit",
    "layer_summary",
    "load",
    "load_model",
    "network",
    "optuna_studies",
    "result_grid",
    "run",
    "train",
]

_MODULES = {
    "BudgetClassifier": "depthsep.fitting.estimators",
    "BudgetRegressor": "depthsep.fitting.estimators",
    "Progress": "study.execution.options",
    "Results": "analysis.store.loading",
    "data": "depthsep.networks",
    "depth2_error": "depthsep.limits",
    "export": "depthsep.fitting.exporting",
    "fit": "depthsep.fitting.fit",
    "layer_summary": "depthsep.networks",
    "load": "analysis.store.loading",
    "load_model": "depthsep.fitting.saved_model",
    "network": "depthsep.networks",
    "optuna_studies": "depthsep.experiments",
    "result_grid": "depthsep.experiments",
    "run": "depthsep.running",
    "train": "depthsep.training",
}
_TRAIN = ("BudgetClassifier", "BudgetRegressor", "fit", "network", "run", "train")


def __getattr__(name: str) -> Any:
    """Import on first use, so that `load` needs no torch and `--help` is instant."""
    if name not in _MODULES:
        raise AttributeError(f"module 'depthsep' has no attribute {name!r}")
    from trainables.shortages import TO_READ, TO_TRAIN, naming_shortages, require_memory

    with naming_shortages():
        if _MODULES[name] not in sys.modules:
            require_memory(TO_TRAIN if name in _TRAIN else TO_READ)
        return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
