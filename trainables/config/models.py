"""From a model's entry in a config to the model, and its size in each cell."""

from collections.abc import Sequence
from functools import partial

from trainables import trust
from trainables.config.entries import Entry, ModelEntry, PenalisedModelEntry
from trainables.config.isolation import Origin, named_errors, read_code
from trainables.config.task import Task
from trainables.errors import InputError, prefixed
from trainables.models.base import Model, Shape, Size
from trainables.models.budgets import Rounding
from trainables.models.catalogue import read_model
from trainables.models.custom import VERSION, CustomModel
from trainables.models.penalised import PenalisedModel
from trainables.quantities import as_number

Place = tuple[Shape, int]
"""A shape and a budget."""

_PROBE_WIDTH = 32
_MOST_CUSTOM_PARAMETERS = 10**8
"""A user's model is sized by building it."""


def _custom_model(entry: Entry, origin: Origin) -> CustomModel:
    with prefixed(f"model: {entry.name}: "):
        name, code = read_code(entry.name, origin)
    arguments = {key: as_number(value) for key, value in entry.given.items()}
    model = CustomModel(function=name, code=code.text, arguments=arguments, version=VERSION)
    trust.remember(trust.of_model(model))
    return model


def look_up_model(entry: ModelEntry, origin: Origin) -> Model:
    return _custom_model(entry, origin) if entry.is_custom else read_model(entry.model_dump())


def _check_shapes(model: CustomModel, shapes: list[Shape], width: int) -> None:
    with named_errors():
        for shape in shapes:
            model.check(shape, width)


def look_up_penalised_model(
    entry: PenalisedModelEntry, tasks: Sequence[Task], depths: Sequence[int], origin: Origin
) -> PenalisedModel:
    """A user's module is refused unless it can be built for these tasks and depths."""
    custom = _custom_model(entry, origin) if entry.is_custom else None
    if custom:
        shapes = [Shape(task.inputs, task.outputs, depth) for task in tasks for depth in depths]
        with prefixed(f"model: {custom.function}: "):
            origin.check(partial(_check_shapes, custom, shapes, _PROBE_WIDTH), custom.user_code)
    return PenalisedModel(
        linear_layers=entry.linear_layers, penalise_biases=entry.penalise_biases, custom=custom
    )


def _sizes(model: Model, places: list[Place], rounding: Rounding) -> dict[Place, Size]:
    widths = {(shape, budget): model.width_for(budget, shape, rounding) for shape, budget in places}
    return {
        (shape, budget): Size(width, model.parameters(shape, max(width, 1)))
        for (shape, budget), width in widths.items()
    }


def _checked_sizes(
    model: CustomModel, places: list[Place], rounding: Rounding
) -> dict[Place, Size]:
    # First, as the search for a width would let layers that are not counted grow without bound.
    _check_shapes(model, [*dict.fromkeys(shape for shape, _ in places)], width=1)
    with named_errors():
        found = _sizes(model, places, rounding)
        for (shape, _), size in found.items():
            model.check(shape, max(size.width, 1))
    return found


def sizes_for(
    model: Model, places: list[Place], rounding: Rounding, origin: Origin
) -> dict[Place, Size]:
    """A width of 0 comes with the parameters that one unit a layer would take."""
    if not isinstance(model, CustomModel):
        return _sizes(model, places, rounding)
    with prefixed(f"model: {model.function}: "):
        if max(budget for _, budget in places) > _MOST_CUSTOM_PARAMETERS:
            raise InputError(f"its budgets may be {_MOST_CUSTOM_PARAMETERS:,} at most.")
        return origin.check(partial(_checked_sizes, model, places, rounding), model.user_code)
