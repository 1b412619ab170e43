"""What no depth-2 network can do, computed without a study."""

from collections.abc import Sequence
from typing import Annotated, Any

import pandas as pd
from pydantic import BaseModel, Field, ValidationError

from trainables.config.entries import TaskEntry, as_in_yaml
from trainables.config.isolation import Origin
from trainables.config.tasks import certifiable_profile, check_inner_product, look_up
from trainables.errors import InputError, prefixed
from trainables.quantities import Many, NonNegative, Whole
from trainables.sections import explain
from trainables.theory.least_error import Program


class _Question(BaseModel):
    task: TaskEntry
    d: Annotated[Whole, Field(ge=2, le=64)]
    costs: Many[Annotated[NonNegative, Field(le=1e100)]]


def depth2_error(
    task: str | dict[str, Any], d: int, costs: float | Sequence[float]
) -> pd.DataFrame:
    """The least relative error of any depth-2 network of each cost, at any width.

    A cost takes about a second for one cycle. It can take minutes for f_d, or if it is so large
    that almost no error is left. From d = 5 on f_d, only the floor in closed form is computed.
    docs/findings/certificate.md has the derivation.

    Args:
        task: A built-in function of one inner product, such as `"sawtooth"`, or a dict with its
            `name` and its parameters.
        d: The dimension of each of the task's two spheres, from 2 to 64.
        costs: One cost or several, as in the column `cost` of `results.path`.

    Returns:
        A row for each `cost`. No such network has an error under `lower`, which is proved, and
        evaluated in floating point. Some such network has the error `upper`.

    Raises:
        InputError: The task is not a function of one inner product on spheres, or a number is out
            of range.

    Example:
        >>> curve = depthsep.depth2_error("sawtooth", d=4, costs=[30, 110])
    """
    try:
        asked = _Question.model_validate(as_in_yaml({"task": task, "d": d, "costs": costs}))
    except ValidationError as error:
        raise InputError(explain(error)) from None
    with prefixed("task: "):
        check_inner_product(asked.task)
    (found,) = look_up(asked.task, Origin(), [asked.d])
    with prefixed("task: "):
        profile = certifiable_profile(found)
    solved = [*map(Program(profile).solve, asked.costs)]
    sides = {side: [float(getattr(each, side)) for each in solved] for side in ("lower", "upper")}
    return pd.DataFrame({"cost": asked.costs, **sides}, dtype=float)
