"""The report as HTML and as Markdown."""

import base64
import io
from dataclasses import dataclass
from functools import cache
from html import escape
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import mathtext
from matplotlib.font_manager import FontProperties

from analysis import formats
from analysis.labels import typeset
from analysis.report.headings import for_readers
from analysis.report.sections import Section
from analysis.store.files import Json
from trainables.paths import write_atomically
from trainables.words import printable

_MOST_ROWS, _OPEN_ROWS = 100, 20
_POINTS = 40


@dataclass(frozen=True)
class _Table:
    name: str
    caption: str
    frame: pd.DataFrame
    headings: dict[str, str] | None = None
    is_open: bool = False


@cache
def _formula(formula: str) -> str:
    """Render a formula as a picture, so that the page needs no script and no font."""
    picture, font = io.BytesIO(), FontProperties(size=_POINTS)
    shape = mathtext.MathTextParser("path").parse(f"${formula}$", dpi=72, prop=font)
    mathtext.math_to_image(f"${formula}$", picture, font, format="png")
    place = (
        f"height: {shape.height / _POINTS:.2f}em; vertical-align: {-shape.depth / _POINTS:.2f}em"
    )
    source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return f'<img class="maths" src="{source}" alt="{escape(formula)}" style="{place}">'


def _html(text: str) -> Markup:
    return Markup(typeset(text, escape, _formula))


def _split_tables(section: Section) -> tuple[list[_Table], list[_Table]]:
    """The tables that have plain headings, and those that stand behind a link."""
    plain, linked = [], []
    for name, caption, frame in section.tables:
        if readable := for_readers(name, frame):
            is_open = name == "errors" or len(frame) <= _OPEN_ROWS
            plain.append(_Table(name, caption, *readable, is_open))
        else:
            linked.append(_Table(name, caption, frame))
    return plain, linked


def write_pages(
    folder: Path, title: str, problems: list[str], sections: list[Section], images: dict[str, Json]
) -> None:
    tables = [*map(_split_tables, sections)]
    answers = [answer for section in sections for answer in section.answers]
    for name in ("report.html", "report.md"):
        environment = Environment(
            loader=PackageLoader("analysis.report"),
            autoescape=name.endswith(".html"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        page = environment.get_template(f"{name}.jinja").render(
            title=title,
            problems=problems,
            answers=answers,
            cautions=[caution for section in sections for caution in section.cautions],
            notices=[notice for section in sections for notice in section.notices],
            sections=sections,
            captions={name: text for section in sections for name, text, _ in section.figures},
            images=images,
            formats=formats,
            html=_html,
            most_rows=_MOST_ROWS,
            tables=tables,
            by_name={table.name: table for plain, _ in tables for table in plain},
        )
        write_atomically(folder / name, printable(page).encode())
