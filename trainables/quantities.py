"""Numbers and lists as people type them in a config."""

import math
import re
from collections import Counter
from decimal import Decimal
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

_NUMBER = re.compile(r"([-+]?(?:\d[\d_]*\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)\s*([km]?)", re.IGNORECASE)
_FACTORS = {"": 1, "k": 1000, "m": 1_000_000}
_DURATION = re.compile(r"([\d.]+) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def as_number(value: Any) -> Any:
    """`1e-3`, `20_000` and `20K` as numbers. Anything else comes back as it is."""
    match = _NUMBER.fullmatch(value.strip()) if isinstance(value, str) else None
    if match is None:
        return value
    exact = Decimal(match[1]) * _FACTORS[match[2].lower()]
    return int(exact) if exact == exact.to_integral_value() else float(exact)


def rounded(value: float) -> float:
    """Three digits, so that a key survives last-bit differences between machines."""
    return float(f"{value:.3g}")


def real_number(value: Any) -> float:
    number = as_number(value)
    if isinstance(number, bool) or not isinstance(number, int | float):
        hint = "Write it like 5000, 5e3, 20K or 0.001, and put a list in [brackets]"
        raise ValueError(f"{value!r} is not a number. {hint}")
    if not abs(number) < 1e300:
        raise ValueError(f"{value!r} is not a finite number")
    return number


def whole_number(value: Any) -> int:
    number = real_number(value)
    if number != int(number):
        raise ValueError(f"{value} is not a whole number. Use {int(number)} or {math.ceil(number)}")
    return int(number)


def seconds(value: Any) -> float:
    """In a length of time, `10m` is ten minutes and not ten million."""
    match = _DURATION.fullmatch(value.strip().lower()) if isinstance(value, str) else None
    if match is None and isinstance(as_number(value), str):
        raise ValueError(f"{value!r} is not a length of time. Write it like 90s, 10m, 1.5h or 2d")
    if match is None:
        return real_number(value)
    return real_number(match[1]) * _SECONDS[match[2][0]]


def listed(value: Any) -> Any:
    if value is None or value == []:
        raise ValueError("the list is empty. Give at least one value, or leave the key out")
    return list(value) if isinstance(value, list | tuple) else [value]


def _distinct(values: list[Any]) -> list[Any]:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"{value} is repeated. List each value once")
    return sorted(values)


T = TypeVar("T")
Whole = Annotated[int, BeforeValidator(whole_number), Field(le=10**15)]
Count = Annotated[Whole, Field(ge=1)]
Seed = Annotated[int, BeforeValidator(whole_number), Field(ge=0, lt=2**32)]
Real = Annotated[float, BeforeValidator(real_number)]
Positive = Annotated[Real, Field(gt=0)]
Seconds = Annotated[float, BeforeValidator(seconds), Field(gt=0)]
Fraction = Annotated[Positive, Field(lt=1)]
NonNegative = Annotated[Real, Field(ge=0)]
Share = Annotated[NonNegative, Field(lt=1)]
Many = Annotated[list[T], BeforeValidator(listed)]
Axis = Annotated[list[T], BeforeValidator(listed), AfterValidator(_distinct)]
"""One axis of a grid: distinct values, whose order does not matter."""
