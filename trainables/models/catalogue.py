"""The list of models."""

from typing import Any

from trainables.models.base import Model
from trainables.models.custom import CustomModel
from trainables.models.mlp import Mlp
from trainables.sections import check_keys
from trainables.settings import choose

MODELS: list[type[Model]] = [Mlp]


def read_model(given: Any) -> Model:
    """A model from its name, or from its settings with an optional `name` among them."""
    if isinstance(given, Model):
        return given
    settings = dict(given) if isinstance(given, dict) else {"name": given or Mlp.name}
    name = settings.pop("name", Mlp.name)
    kind = CustomModel if name == CustomModel.name else choose(name, MODELS, "model")
    check_keys(settings, ["name", *kind.model_fields])
    return kind(**settings)
