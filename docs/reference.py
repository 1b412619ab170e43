"""Writes reference.md from the docstrings: python docs/reference.py"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import analysis
import depthsep
from depthsep.saved_model import SavedModel

PAGE = Path(__file__).with_suffix(".md")
OPENING = """# Python reference

Every public name, as `help()` shows it. [From Python](python.md) is the guide, and
[results](results.md) shows the tables and figures in use.
`python docs/reference.py` writes this page.
"""


def signature(thing: Any) -> str:
    """Without annotations, which the text gives in words."""
    parameters = [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def block(heading: str, text: str) -> str:
    text = textwrap.dedent(text).strip()
    if heading == "Example":
        return f"```pycon\n{text}\n```"
    if heading == "Returns":
        return f"**Returns.** {text}"
    items = re.sub(r"^(\**\w+): ", r"- `\1`: ", text, flags=re.MULTILINE).replace("\n    ", "\n  ")
    return items if heading == "Args" else f"**{heading}**\n\n{items}"


def entry(name: str, thing: Any) -> Iterator[str]:
    is_called = inspect.isfunction(thing) or hasattr(thing, "fit")
    yield f"### `{name}`"
    if is_called:
        yield f"`{name}{signature(thing)}`"
    summary, *parts = re.split(r"^(\w+):$", inspect.getdoc(thing) or "", flags=re.MULTILINE)
    yield summary.strip()
    yield from map(block, parts[::2], parts[1::2])


def page() -> str:
    parts = [OPENING.strip()]
    for module in (depthsep, analysis.tables, analysis.figures, analysis.rules):
        parts.append(f"## {module.__name__}")
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            if callable(thing := getattr(module, name)):
                parts += entry(name, thing)
            if name == "load_model":
                for method in (SavedModel.predict, SavedModel.predict_proba):
                    parts += entry(f"model.{method.__name__}", method)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
