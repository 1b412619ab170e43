"""Writing everything that is derived from a results folder's store."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis import formats, tables
from analysis.labels import label_names, labelled, typeset
from analysis.report import cautions, reading_sections, sections
from analysis.report.budget_sections import PAPER_TABLE, grid_section
from analysis.report.drawing import processes_starting, report_look, save_figures
from analysis.report.norm_sections import epsilon_and_alpha, norm_sections
from analysis.report.ownership import (
    REPORT_FOLDERS,
    check_writable,
    holds_a_study,
    publish,
)
from analysis.report.pages import write_pages
from analysis.report.sections import Section
from analysis.report.terms import terms_in
from analysis.report.users_text import cleaned
from analysis.store.files import draft_in
from analysis.store.loading import Results, load
from analysis.store.trials import best_trials
from trainables.errors import FolderError

Contents = Callable[[Results], tuple[str, list[Section]]]
"""This gives a report's title and its sections. By default they are a study's."""

_WRITERS = {".csv": formats.to_labelled_csv, ".md": formats.to_markdown, ".tex": formats.to_latex}


def _study_sections(results: Results) -> list[Section]:
    epsilon, alpha = epsilon_and_alpha(results)
    found = norm_sections(results, epsilon, alpha)
    if len(results.runs):
        found.append(grid_section(results))
    found.append(claims := Section("The papers' claims"))
    frames = results.runs, results.path, results.theory
    claims.tabulate(tables.claims, *frames, epsilon, results.certificates)
    return [section for section in found if section.tables or section.figures]


def _as_shown(results: Results) -> Results:
    """The runs that the report judges, under their labels."""
    best, curves = best_trials(results.runs), best_trials(results.curves)
    runs, path = (frame.query("status != 'stopped'") for frame in (best, results.path))
    results = replace(results, runs=runs, path=path, curves=curves)
    names, frames = label_names(results.run_tables), vars(results).items()
    shown: dict[str, Any] = {key: labelled(f, names) for key, f in frames if key != "manifests"}
    return replace(results, **shown)


def _study_contents(results: Results) -> tuple[str, list[Section]]:
    found = [*_study_sections(_as_shown(results)), *reading_sections.of_study(results)]
    if terms := terms_in(" ".join(section.text for section in found)):
        found.append(Section("Terms", terms=terms))
    return "When does depth help?", found


def _write_tables(draft: Path, results: Results, found: list[Section]) -> None:
    for name, frame in (("grid", results.runs), ("path", results.path)):
        frame = frame.drop(columns=["folder", "node"])
        (draft / f"{name}.parquet").write_bytes(frame.to_parquet(index=False))
        (draft / f"{name}.csv").write_bytes(formats.to_csv(frame).encode())
    for name, _, table in (table for section in found for table in section.tables):
        for suffix, render in _WRITERS.items():
            (draft / "tables" / (name + suffix)).write_bytes(render(table).encode())


def write_report(
    folder: Path,
    results: Results | None = None,
    cores: int = 1,
    contents: Contents | None = None,
) -> list[str]:
    """Rebuild every derived file in the (locked) `folder`, and return what the terminal says."""
    results = cleaned(results or load(folder))
    check_writable(folder, [], writes_model=False)
    with processes_starting(cores):
        title, found = (contents or _study_contents)(results)
        found.append(sections.closing_section(results))
    with draft_in(folder) as draft:
        for name in REPORT_FOLDERS:
            (draft / name).mkdir()
        _write_tables(draft, results, found)
        if contents is None and (results.runs["status"] == "ok").any():
            (draft / "tables" / PAPER_TABLE).write_bytes(tables.to_latex(results.runs).encode())
        figures = [figure for section in found for figure in section.figures]
        images = save_figures({draft / "figures" / name: draw for name, _, draw in figures}, cores)
        problems = [*cautions.gaps(results), *cautions.boxes(images)]
        with report_look():  # a page's formulas are pictures
            write_pages(draft, title, problems, found, images)
        publish(draft, folder)
    lines = [*problems]
    for answer in (answer for section in found for answer in section.answers):
        figure = folder / "figures" / f"{answer.figure}.png"
        lines.append(answer.text + (f"\n  {figure}" if answer.figure in images else ""))
    lines += [caution for section in found for caution in section.cautions]
    return [typeset(line, formula=str) for line in lines]


def load_for_report(folders: Sequence[Path], out: Path) -> Results:
    """Load studies whose joint report goes into `out`."""
    results = load(folders)
    epsilon_and_alpha(results)  # refuse before anything is written
    if holds_a_study(out):
        raise FolderError(
            f"--out: {out} holds a study, whose own report this would replace. Use another folder."
        )
    return results
