"""Writes the pages of the reference that come from the code: python docs/generate.py"""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import analysis
import depthsep
from analysis.report.terms import TERMS
from analysis.store import schema

FOLDER = Path(__file__).with_name("reference")
NAMES = """# Python names

`help()` on any of these gives its parameters, its columns and an example.
[From Python](../how-to/python.md) is the guide. Tables, figures and rules take the
[DataFrames](columns.md) that are named here. Most have the name of their file in a report.
"""
COLUMNS = """# Columns of the results

`depthsep.run` and `depthsep.load` return `Results`, which holds these DataFrames:

| frame | a row for each |
|---|---|
| `runs` | run of the grid |
| `shorter_runs` | run whose condition was then trained longer, with the columns of `runs` |
| `tuning` | trial that chose a grid cell's `tuned` settings |
| `baselines` | split of each table in the grid: the scores of default boosting |
| `path` | λ that was tried |
| `theory` | target and dimension of the computed bounds |
| `certificates` | sample that was [certified](../findings/certificate.md) |
| `least_errors` | cost at which depth 2's least error was computed |
| `curves` | sampled epoch of a grid run: `epoch`, `train_loss` and `val_score` |
| `layers` | layer of a network on a path: its `key`, and the columns of `layer_summary` |
| `functions` | point of a network of one or two inputs: `key`, `x1`, `x2`, `y` and `part` |
| `missing` | run without a sound record; its `reason` is `not run` or `damaged` |

In `curves`, `is_best` is false for those trials of your own `search` that the tables leave out.
In `functions`, `part` is `learned` or `training`. `manifests` has each folder's config, package
versions and hardware. The columns of the first eight frames follow, by the frames that have them.
"""


def call(name: str, thing: Any) -> str:
    """The name, with the arguments that cannot be left out."""
    if not inspect.isfunction(thing):
        return name
    parameters = inspect.signature(thing).parameters.values()
    needed = [p.name for p in parameters if p.default is p.empty and "VAR" not in p.kind.name]
    return f"{name}({', '.join(needed)})"


def public(module: ModuleType) -> dict[str, Any]:
    ordered = sorted(module.__all__, key=lambda name: (name[0].isupper(), name))
    return {name: getattr(module, name) for name in ordered if callable(getattr(module, name))}


def first_sentence(thing: Any) -> str:
    return re.split(r"(?<=\.) ", (inspect.getdoc(thing) or "").splitlines()[0])[0]


def names() -> Iterator[str]:
    yield NAMES
    yield "## depthsep\n"
    for name, thing in public(depthsep).items():
        yield f"- `{call(name, thing)}`: {first_sentence(thing)}"
    for module in (analysis.tables, analysis.figures, analysis.rules):
        yield f"\n## {module.__name__}\n"
        yield ",\n".join(f"`{call(name, thing)}`" for name, thing in public(module).items())
    yield ""


def columns() -> Iterator[str]:
    yield COLUMNS
    groups = defaultdict(list)
    for column in schema.COLUMNS:
        groups[tuple(sorted(column.tables, key=schema.ALL.index))].append(column)
    for tables in sorted(groups, key=lambda each: (-len(each), schema.ALL.index(each[0]))):
        yield f"**{', '.join(tables).replace('grid', 'runs')}**\n"
        yield from (f"- `{column.name}`: {column.meaning}" for column in groups[tables])
        yield ""


def glossary() -> Iterator[str]:
    yield "# Glossary\n"
    yield from (f"- **{term}**: {meaning}" for term, meaning in TERMS.items())
    yield ""


def pages() -> dict[str, str]:
    lines = {"python.md": names(), "columns.md": columns(), "glossary.md": glossary()}
    return {page: "\n".join(each) for page, each in lines.items()}


if __name__ == "__main__":
    for page, text in pages().items():
        (FOLDER / page).write_text(text, "utf-8")
