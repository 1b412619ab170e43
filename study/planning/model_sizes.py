"""From a model's entry in a config to the model, and its size in each cell."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from study import trust
from study.config.entries import Entry
from study.config.grid import ModelEntry
from study.config.schema import PenalisedModelEntry
from study.planning.isolation import check_in_child, read_code
from trainables.errors import InputError
from trainables.models.base import Model, Shape, Size
from trainables.models.budgets import Rounding
from trainables.models.catalogue import read_model
from trainables.models.custom import VERSION, CustomModel
from trainables.models.penalised import PenalisedModel
from trainables.quantities import as_number

Place = tuple[Shape, int]
"""A shape and a budget."""

_MOST_CUSTOM_PARAMETERS = 10**8
"""A user's model is sized by building it."""


def _custom_model(entry: Entry, base: Path, section: str) -> CustomModel:
    try:
        name, code = read_code(entry.name, base)
    except InputError as error:
        raise InputError(f"{section}.model: {entry.name}: {error}") from None
    arguments = {key: as_number(value) for key, value in entry.given.items()}
    model = CustomModel(function=name, code=code.text, arguments=arguments, version=VERSION)
    trust.remember(trust.of_model(model))
    return model


def look_up_model(entry: ModelEntry, base: Path) -> Model:
    return _custom_model(entry, base, "grid") if entry.is_custom else read_model(entry.model_dump())


def look_up_penalised_model(entry: PenalisedModelEntry, base: Path) -> PenalisedModel:
    return PenalisedModel(
        linear_layers=entry.linear_layers,
        penalise_biases=entry.penalise_biases,
        custom=_custom_model(entry, base, "separation") if entry.is_custom else None,
    )


@contextmanager
def _named_errors() -> Iterator[None]:
    """A user's code may raise anything."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None


def _check_shapes(model: CustomModel, shapes: list[Shape], width: int) -> None:
    with _named_errors():
        for shape in shapes:
            model.check(shape, width)


def check_builds(
    model: CustomModel, shapes: list[Shape], width: int, time_limit: float | None
) -> None:
    """Refuse a separation study's own module unless it can be built in these shapes."""
    try:
        check_in_child(partial(_check_shapes, model, shapes, width), model.user_code, time_limit)
    except InputError as error:
        raise InputError(f"separation.model: {model.function}: {error}") from None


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
    with _named_errors():
        found = _sizes(model, places, rounding)
        for (shape, _), size in found.items():
            model.check(shape, max(size.width, 1))
    return found


def sizes_for(
    model: Model, places: list[Place], rounding: Rounding, time_limit: float | None
) -> dict[Place, Size]:
    """A width of 0 comes with the parameters that one unit a layer would take."""
    if not isinstance(model, CustomModel):
        return _sizes(model, places, rounding)
    try:
        if max(budget for _, budget in places) > _MOST_CUSTOM_PARAMETERS:
            raise InputError(f"its budgets may be {_MOST_CUSTOM_PARAMETERS:,} at most.")
        check = partial(_checked_sizes, model, places, rounding)
        return check_in_child(check, model.user_code, time_limit)
    except InputError as error:
        raise InputError(f"grid.model: {model.function}: {error}") from None
