"""The list of optimisers."""

from typing import Annotated

from pydantic import AfterValidator

from trainables.optimizers.adamw import AdamW
from trainables.optimizers.base import Optimizer
from trainables.optimizers.lbfgs import Lbfgs
from trainables.optimizers.muon import Muon
from trainables.optimizers.sgd import Sgd
from trainables.optimizers.soap import Soap
from trainables.settings import choose

OPTIMIZERS: list[type[Optimizer]] = [AdamW, Sgd, Muon, Soap, Lbfgs]

OptimizerName = Annotated[str, AfterValidator(lambda name: optimizer_named(name).name)]


def optimizer_named(name: str, **offered: float) -> Optimizer:
    """The optimiser takes those of the `offered` settings for which it has a field."""
    kind = choose(name, OPTIMIZERS, "optimizer")
    return kind(**{key: value for key, value in offered.items() if key in kind.model_fields})
