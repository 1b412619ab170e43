"""What the report holds, in order."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from analysis.store.files import Json
from analysis.store.loading import Results
from trainables.words import NO_VARIANT

_MOST_TRACEBACKS = 5


@dataclass(frozen=True)
class Answer:
    text: str
    figure: str | None = None
    """The name of the section's figure that shows it."""
    table: str | None = None
    """The same for a table."""


@dataclass
class Section:
    title: str
    answers: list[Answer] = field(default_factory=list)
    """Plain statements, which open the report and end the command."""
    cautions: list[str] = field(default_factory=list)
    """What could make an answer false."""
    notices: list[str] = field(default_factory=list)
    """What the reader did to a table, or warned of. The command said so as it began."""
    method: str = ""
    facts: Json = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """The details, which stand in the section."""
    terms: dict[str, str] = field(default_factory=dict)
    verbatim: list[str] = field(default_factory=list)
    """Code or tracebacks."""
    figures: list[tuple[str, str, partial[Figure]]] = field(default_factory=list)
    """File name, caption, and how to draw it."""
    tables: list[tuple[str, str, pd.DataFrame]] = field(default_factory=list)

    @property
    def text(self) -> str:
        """Every sentence and caption."""
        captions = [caption for _, caption, _ in (*self.figures, *self.tables)]
        answers = [answer.text for answer in self.answers]
        return " ".join([*answers, *self.cautions, *self.notes, self.method, *captions])

    def table(self, name: str, caption: str, frame: pd.DataFrame) -> None:
        if len(frame):
            self.tables.append((name, caption, frame))

    def figure(self, name: str, caption: str, draw: Callable[..., Figure], *data: object) -> None:
        self.figures.append((name, caption, partial(draw, *data)))

    def tabulate(self, make: Callable[..., pd.DataFrame], *data: object) -> pd.DataFrame:
        """Add one of `analysis.tables`, under its own name and summary, and return it."""
        table = shown = make(*data)
        if "variant" in table and table["variant"].isin([NO_VARIANT, ""]).all():
            shown = table.drop(columns="variant")
        self.table(make.__name__, _description(make).partition("\n")[0], shown)
        return table

    def draw(self, draw: Callable[..., Figure], *data: object, name: str = "") -> None:
        """Add one of `analysis.figures`, with its own description as the caption."""
        self.figure(name or draw.__name__, " ".join(_description(draw).split()), draw, *data)


def _description(function: Callable[..., object]) -> str:
    return (function.__doc__ or "").partition("Args:")[0].replace("`", "")


def _provenance(manifest: Json) -> Json:
    facts: Json = {"written": manifest["written"]} | manifest["compute"] | manifest["hardware"]
    facts |= manifest["versions"]
    return facts | {"config": json.dumps(manifest["config"], ensure_ascii=False)}


def closing_section(results: Results) -> Section:
    section, several = Section("Provenance"), len(results.manifests) > 1
    facts = {
        f"study {number}: {name}" if several else name: value
        for number, manifest in enumerate(results.manifests, 1)
        for name, value in _provenance(manifest).items()
    }
    frames = results.run_tables
    failed = pd.concat([frame[["error", "traceback"]] for frame in frames]).dropna(subset="error")
    errors = failed.groupby("error").agg(runs=("error", "size"), traceback=("traceback", "first"))
    section.verbatim = list(errors.pop("traceback").dropna()[:_MOST_TRACEBACKS])
    section.table("errors", "Why runs failed.", errors.reset_index())
    missing = results.missing.drop(columns="folder").dropna(axis=1, how="all")
    section.table("missing", "Runs that are not stored.", missing)
    section.facts = facts
    return section
