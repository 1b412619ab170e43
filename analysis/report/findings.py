"""Sentences on missing and failed runs, and on characters that figures lack."""

from collections.abc import Iterator

import pandas as pd

from analysis.store.files import Json
from analysis.store.loading import Results
from analysis.words import counted, series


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
    # Among the narrow networks that fit tries, a few always die. Its report lists them.
    is_fit = "fit" in results.manifests[0]["config"]
    for status in ["failed"] if is_fit else ["diverged", "failed"]:
        if count := (statuses == status).sum():
            yield f"{count:,} of {counted(len(statuses), 'run')} {status}."


def boxes(images: dict[str, Json]) -> Iterator[str]:
    if missing := sorted({char for image in images.values() for char in image["boxes"]}):
        shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in missing[:20])
        yield (
            f"Some figures show boxes in place of {shown}, which no installed font has, or which "
            "share a line with maths. Install one (Noto Sans CJK has Chinese, Japanese and Korean) "
            "and run `depthsep report`."
        )
