"""The `labels` of a config: what its report calls each task and variant."""

from collections import Counter
from collections.abc import Collection
from typing import Annotated, Any

from pydantic import BeforeValidator

from analysis.labels import MARKED_FORMULA, Label, mark_formulas, typeset
from trainables.errors import InputError
from trainables.sections import suggestion


def _check_maths(text: str) -> None:
    from matplotlib.mathtext import MathTextParser  # slow to import, and seldom needed

    label = mark_formulas({"math": text})
    if "$" in label or not MARKED_FORMULA.search(label):
        raise ValueError(f"{text!r} must have each formula between two $ signs")
    for formula in MARKED_FORMULA.findall(label):
        try:
            MathTextParser("path").parse(f"${formula}$")
        except ValueError as error:
            reason = str(error).strip().splitlines()[-1]
            raise ValueError(f"${formula}$ cannot be set as maths ({reason})") from None


def _label(value: Any) -> Label:
    if isinstance(value, str) and value.strip():
        return value
    if isinstance(value, dict) and [*value] == ["math"] and isinstance(value["math"], str):
        _check_maths(value["math"])
        return value
    raise ValueError(f"expected text in quotes, or {{math: TEXT}}, not {str(value)[:60]!r}")


Labels = dict[str, Annotated[Label, BeforeValidator(_label)]]


def check_labels(labels: dict[str, Label], names: Collection[str]) -> None:
    """Refuse a label for anything but these tasks and variants, and two labels that look alike."""
    for name in labels:
        if name not in names:
            hint = suggestion(name, sorted(names))
            raise InputError(f"labels: {name!r} is not a task or variant of this study. {hint}")
    shown = Counter(
        " ".join(typeset(mark_formulas(labels.get(name, name))).split()) for name in names
    )
    for label, count in shown.items():
        if count > 1:
            raise InputError(f"labels: two tasks or variants would be called {label!r}.")
