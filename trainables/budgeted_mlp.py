"""The budget paper's network as a Ray Tune trainable."""

from trainables.config.flat import SingleRun, budgeted_run
from trainables.config.isolation import Origin
from trainables.settings import Json
from trainables.trainable import MLPTrainable


class BudgetedMLP(MLPTrainable):
    """A network with a budget of parameters, which stops early at its best epoch on validation.

    Its config needs `task`, `budget` and `hidden_layers`. It may have `seed`, and any key of a
    grid's `training` or `model`, such as `lr`, `max_epochs`, `optimizer` or `activation`.

    Example:
        >>> space = {"task": "smooth_regression", "budget": 5000, "hidden_layers": 2}
        >>> tuner = tune.Tuner(BudgetedMLP, param_space=space | {"lr": tune.loguniform(1e-4, 0.1)})
    """

    def read_config(self, config: Json, origin: Origin, device: str) -> SingleRun:
        return budgeted_run(config, origin, device)
