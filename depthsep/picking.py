"""`depthsep pick`: make another of the networks that `fit` trained the saved one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.errors import FolderError, InputError
from analysis.metrics import METRICS
from analysis.report.ownership import check_writable
from analysis.store.files import Json, read_versioned, require, write_atomically
from analysis.store.loading import load
from analysis.store.writing import Store
from analysis.words import layers, series
from depthsep.reporting import write_and_log_report
from depthsep.saved_model import save_model


def _candidates(folder: Path, hidden_layers: int | None) -> list[Json]:
    path = folder / "candidates.json"
    if not path.exists():
        raise FolderError(
            f"{folder} has no {path.name}, so there is nothing to pick. Run fit again."
        )
    listing = read_versioned(path)
    require(listing, ["candidates"], path)
    found = [
        each for each in listing["candidates"] if hidden_layers in (None, each["hidden_layers"])
    ]
    if hidden_layers is not None and not found:
        depths = sorted({each["hidden_layers"] for each in listing["candidates"]})
        raise InputError(
            f"--hidden-layers: no network has {layers(hidden_layers)}. Use {series(depths, 'or')}."
        )
    return found


@contextmanager
def _restored_on_failure(paths: Iterable[Path]) -> Iterator[None]:
    before = {path: path.read_bytes() for path in paths if path.exists()}
    try:
        yield
    except BaseException:
        for path, content in before.items():
            if path.read_bytes() != content:
                write_atomically(path, content)
        raise


def pick(folder: Path, limit: int, hidden_layers: int | None) -> None:
    """Save the largest size within `limit`, at the depth with the best validation score."""
    model, candidates = read_versioned(folder / "model.json"), _candidates(folder, hidden_layers)
    fitting = [each for each in candidates if each["params"] <= limit]
    if not fitting:
        least = min(each["params"] for each in candidates)
        raise InputError(
            f"--max-params: the smallest such network has {least:,} parameters. For a smaller one, "
            "run fit with a lower limit."
        )

    def demerit(each: Json) -> tuple[int, float]:
        return -each["budget"], METRICS[each["metric"]].error(each["val_score"] or 0)

    with Store(folder).locked():
        results = load(folder)
        check_writable(folder, [], writes_model=True)
        with _restored_on_failure(folder / name for name in ("model.safetensors", "model.json")):
            save_model(folder, model | min(fitting, key=demerit))
            write_and_log_report(folder, results)
