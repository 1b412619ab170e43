"""The report's section on how the tables were read, for a study and for `fit`."""

from analysis.labels import label_names
from analysis.report.sections import Section
from analysis.store.files import Json
from analysis.store.loading import Results
from trainables.words import counted

_MOST_WARNINGS = 20


def add_reading(section: Section, table: Json, opening: str, file: str) -> None:
    """`table` has the reader's notes, actions and warnings, as far as its format stored them."""
    warnings = [f"Warning: {warning}" for warning in table.get("warnings", [])]
    if len(warnings) > _MOST_WARNINGS:
        more = counted(len(warnings) - _MOST_WARNINGS, "more warning")
        warnings[_MOST_WARNINGS:] = [f"{file} has {more}."]
    section.notices += [opening + text for text in (*table.get("actions", []), *warnings)]
    if notes := table.get("notes"):
        section.notes.append(opening + " ".join(notes))


def of_study(results: Results) -> list[Section]:
    """A table that several folders read alike appears once. Otherwise each names its study."""
    section, names = Section("How the tables were read"), label_names(results.run_tables)
    readings: dict[str, list[tuple[int, Json]]] = {}
    for number, manifest in enumerate(results.manifests, 1):
        for task, table in manifest.get("tables", {}).items():
            if all(table != earlier for _, earlier in readings.setdefault(task, [])):
                readings[task].append((number, table))
    for task, found in readings.items():
        for number, table in found:
            study = f" (study {number})" if len(found) > 1 else ""
            add_reading(section, table, f"{names.get(task, task)}{study}: ", "manifest.json")
    return [section] if section.notices or section.notes else []
