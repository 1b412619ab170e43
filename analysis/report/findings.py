"""Sentences on missing and failed runs, and on characters that figures lack."""

from collections.abc import Iterator

import pandas as pd

from analysis.store.files import Json
from analysis.store.loading import Results
from analysis.tables.grid import BROKE_DOWN
from trainables.words import counted, series


def gaps(results: Results) -> Iterator[str]:
    """What is missing, and what went wrong."""
    frames = results.run_tables
    statuses = pd.concat([frame["status"] for frame in frames])
    if len(results.missing):
        planned = sum(manifest["planned_runs"] for manifest in results.manifests)
        kinds = results.missing.value_counts(["table", "reason"]).sort_index().reset_index()
        parts = series(f"{n:,} {table} {reason}" for table, reason, n in kinds.itertuples(False))
        yield (
            f"This study is partial: {len(statuses):,} of up to {counted(planned, 'run')} are "
            f"stored. Missing so far: {parts}. Run the same command again to finish it."
        )
    # Tuning tries rates that are too high, and among the narrow networks of fit a few always die.
    if "fit" not in results.manifests[0]["config"]:
        scored = pd.concat([frame["status"] for frame in frames if frame is not results.tuning])
        for status in BROKE_DOWN:
            if count := (scored == status).sum():
                yield f"{count:,} of {counted(len(scored), 'run')} {status}."
    if count := (statuses == "failed").sum():
        yield f"{count:,} of {counted(len(statuses), 'run')} failed."


def boxes(images: dict[str, Json]) -> Iterator[str]:
    if missing := sorted({char for image in images.values() for char in image["boxes"]}):
        shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in missing[:20])
        yield (
            f"Some figures show boxes in place of {shown}, which no installed font has, or which "
            "share a line with maths. Install one (Noto Sans CJK has Chinese, Japanese and Korean) "
            "and run `depthsep report`."
        )
