"""Numbers and lists as they are printed."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

WITNESSES = ("construction", "cheap_construction")
"""These starts know the target, so they show what can be represented, and learn nothing."""
NO_VARIANT = "default"
"""The variant of every run in a grid that has none."""
_FORMULA = re.compile(r"^(?=\s*[=+\-@].|[\t\r])(?![-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?$)", re.DOTALL)


def number(value: float) -> str:
    """Whole numbers in full, with separators; others to three decimals or figures."""
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "never"
    size = abs(value)
    if size >= 1e9 or 0 < size < 1e-3:
        return (
            f"{value:.2e}".replace(".00e", "e")
            .replace("e+0", "e")
            .replace("e+", "e")
            .replace("e-0", "e-")
        )
    if value == int(value) or size >= 100:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0.1 <= size < 1 else f"{value:#.{2 if size < 1 else 3}g}".rstrip(".")


def _rounded_one_way(value: float, rounding: str) -> str:
    size = abs(value)
    figures = len(str(int(size))) if 100 <= size < 1e9 else 2 if 1e-3 <= size < 0.1 else 3
    return number(float(Context(figures, rounding).create_decimal(str(value))))


def lower_bound(value: float) -> str:
    """Format a number, rounding it down so that "at least this" stays true."""
    return _rounded_one_way(value, ROUND_FLOOR)


def upper_bound(value: float) -> str:
    """Format a number, rounding it up so that "at most this" stays true."""
    return _rounded_one_way(value, ROUND_CEILING)


def compact(value: float) -> str:
    """1.5K for 1500, but only where that loses nothing."""
    for unit, suffix in ((1e6, "M"), (1e3, "K")):
        if unit <= value < 1000 * unit and value % (unit / 10) == 0:
            return f"{value / unit:g}{suffix}"
    return f"{value:g}" if 1e-3 <= value < 1000 else number(value)


def series(items: Iterable[Any], last: str = "and") -> str:
    words = [str(item) for item in items]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def layers(hidden_layers: int) -> str:
    return counted(hidden_layers, "hidden layer")


def depth(hidden_layers: int) -> str:
    """The norm paper's count."""
    return f"depth {hidden_layers + 1}"


def by_solver(solver: str) -> str:
    """Name a solver, unless it is descent, which is what a reader assumes."""
    return "" if solver == "descent" else f" by the {solver} solver"


def learner(hidden_layers: int, start: str = "random", solver: str = "descent") -> str:
    """Name a network by the norm paper's count of depth, with its hidden layers beside it."""
    known = {"random": "", "construction": ", witness", "cheap_construction": ", cheap witness"}
    origin = known.get(start, f", {start} start")
    return f"{depth(hidden_layers)} ({layers(hidden_layers)}){origin}{by_solver(solver)}"


def metric_name(metric: str) -> str:
    names = {
        "r2": "R²",
        "rmse": "RMSE",
        "mae": "MAE",
        "auc": "AUC",
        "f1": "F1",
        "log_loss": "log-loss",
    }
    return names.get(metric, metric.replace("_", " "))


def interval(low: float, high: float, show: Callable[[float], str] = number) -> str:
    """What follows a value: nothing if there is no interval, or none at the digits shown."""
    if math.isnan(low) or show(low) == show(high):
        return ""
    return f" [{show(low)} or more]" if high == math.inf else f" [{show(low)}, {show(high)}]"


def with_interval(value: float, low: float, high: float) -> str:
    return number(value) + interval(low, high)


def printable(text: str) -> str:
    """Put an escape in place of each character that UTF-8 cannot hold."""
    return text.encode(errors="backslashreplace").decode()


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def multiple_of_samples(multiple: float, whose: str) -> str:
    if multiple == 1:
        return f"as many samples as {whose}"
    return f"{number(multiple)}× {whose}'s samples"


def setup_name(variant: str, settings: str) -> str:
    """Name a setup, which is a variant with its settings, as briefly as tells it from others."""
    if variant == NO_VARIANT:
        return settings
    return f"{variant}, tuned" if settings == "tuned" else variant


def plain_settings(name: str) -> str:
    """Put words that need no glossary in place of a value of the column `settings`."""
    return {"protocol": "untuned", "custom": "as configured"}.get(name, name)


def setup_label(variant: str, settings: str) -> str:
    """As `setup_name`, but for figures and headings."""
    return setup_name(variant, plain_settings(settings))


def inert(value: Any) -> Any:
    """Put a quote before text that a spreadsheet would run as a formula."""
    return _FORMULA.sub("'", value) if isinstance(value, str) else value


def shared_labels(names: Iterable[tuple[str, str | None]]) -> set[str]:
    """Of these tasks' labels and long labels, the labels that stand for more than one task."""
    uses = Counter(label for label, _ in set(names))
    return {label for label, count in uses.items() if count > 1}


def settings_label(settings: Mapping[str, object]) -> str:
    """The settings in which a variant differs, such as `lr=0.01, optimizer=sgd`."""
    values = {key: f"{v:g}" if isinstance(v, float) else v for key, v in settings.items()}
    return ", ".join(f"{key}={value}" for key, value in values.items())
