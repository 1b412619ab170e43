"""The norm paper's network as a Ray Tune trainable."""

from trainables.config.flat import SingleRun, penalised_run
from trainables.config.isolation import Origin
from trainables.settings import Json
from trainables.trainable import MLPTrainable


class PenalisedMLP(MLPTrainable):
    """A network that minimises its training loss plus `lam` times its cost, a norm of its weights.

    Its config needs `task`, `hidden_layers` and `lam`, and `d` and `samples` unless the task is a
    table. It may have `seed`, `noise`, `start`, `solver`, and any key of a separation block's
    `training` or `model`, such as `lr`, `steps`, `width` or `optimizer`.

    Example:
        >>> space = {"task": "sawtooth", "d": 4, "samples": 2000, "hidden_layers": 2}
        >>> tuner = tune.Tuner(PenalisedMLP, param_space=space | {"lam": tune.loguniform(1e-6, 1)})
    """

    def read_config(self, config: Json, origin: Origin, device: str) -> SingleRun:
        return penalised_run(config, origin, device)
