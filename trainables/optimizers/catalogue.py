"""The list of optimisers."""

from typing import Annotated

from pydantic import AfterValidator

from trainables.data.user_code import is_custom
from trainables.optimizers.adamw import AdamW
from trainables.optimizers.base import Optimizer
from trainables.optimizers.custom import CustomOptimizer
from trainables.optimizers.lbfgs import Lbfgs
from trainables.optimizers.muon import Muon
from trainables.optimizers.sgd import Sgd
from trainables.optimizers.soap import Soap
from trainables.settings import choose

OPTIMIZERS: list[type[Optimizer]] = [AdamW, Sgd, Muon, Soap, Lbfgs]


def optimizer_named(name: str, **offered: float | str | None) -> Optimizer:
    """The optimiser takes those of the `offered` settings for which it has a field."""
    kind = CustomOptimizer if is_custom(name) else choose(name, OPTIMIZERS, "optimizer")
    offered["function"] = name
    return kind(**{key: value for key, value in offered.items() if key in kind.model_fields})


def _known(name: str) -> str:
    optimizer_named(name)
    return name


OptimizerName = Annotated[str, AfterValidator(_known)]
