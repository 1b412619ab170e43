"""`depthsep pick`: save another of the networks that `fit` trained, or another threshold."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.report.ownership import check_writable
from analysis.store.files import Json, read_versioned, require
from analysis.store.loading import load
from analysis.store.writing import Store
from depthsep.fitting.held_out import HeldOut
from depthsep.fitting.metrics import METRICS
from depthsep.fitting.report.writing import write_fit_report
from depthsep.fitting.saved_model import save_model, scored_model
from trainables.data.tabular.encoder import Encoder
from trainables.errors import FolderError, InputError
from trainables.paths import user_path, write_atomically
from trainables.words import layers, series

_OF_ONE_PICK = ("importance", "errors", "picked_threshold", "positive_class")
"""These facts of a model hold for its very network and threshold."""


def _listing(folder: Path) -> Json:
    path = folder / "candidates.json"
    if not path.exists():
        raise FolderError(
            f"{folder} has no {path.name}, so there is nothing to pick. Run fit again."
        )
    listing = read_versioned(path)
    require(listing, ["candidates"], path)
    return listing


def _largest_within(candidates: list[Json], limit: int, hidden_layers: int | None) -> Json:
    """Take the largest size within `limit`, at the depth with the best validation score."""
    found = [each for each in candidates if hidden_layers in (None, each["hidden_layers"])]
    if hidden_layers is not None and not found:
        depths = sorted({each["hidden_layers"] for each in candidates})
        raise InputError(
            f"--hidden-layers: no network has {layers(hidden_layers)}. Use {series(depths, 'or')}."
        )
    fitting = [each for each in found if each["params"] <= limit]
    if not fitting:
        least = min(each["params"] for each in found)
        raise InputError(
            f"--max-params: the smallest such network has {least:,} parameters. For a smaller one, "
            "run fit with a lower limit."
        )

    def demerit(each: Json) -> tuple[int, float]:
        return -each["budget"], METRICS[each["metric"]].error(each["val_score"] or 0)

    return min(fitting, key=demerit)


def _described(folder: Path, chosen: Json, listing: Json, threshold: float | None) -> Json:
    """Add what the test rows say of this very network and threshold."""
    if threshold is None and not (folder / "held_out.csv").exists():
        return chosen
    encoder = Encoder.model_validate(listing.get("scored_preprocessing") or chosen["preprocessing"])
    held_out = HeldOut.read(folder, encoder)
    if threshold is not None:
        positive, pair = held_out.positive, [1 - threshold, threshold]
        chosen = chosen | {"thresholds": pair if positive else pair[::-1]}
        chosen |= {"picked_threshold": threshold, "positive_class": positive}
        test = held_out.predictions(scored_model(folder, chosen, encoder))
        chosen |= held_out.facts(test) | {"errors": held_out.plot_data(test)}
    return chosen | {"importance": held_out.importance(scored_model(folder, chosen, encoder))}


def _check(
    model: Json, limit: int | None, hidden_layers: int | None, threshold: float | None
) -> None:
    if limit is None and (hidden_layers is not None or threshold is None):
        raise InputError("Give --max-params for another network, or --threshold for this one.")
    if threshold is not None and len(model["preprocessing"]["classes"] or []) != 2:
        raise InputError("--threshold is for a model of two classes.")
    if threshold is not None and not 0 < threshold < 1:
        raise InputError(f"--threshold: {threshold:g} must lie between 0 and 1.")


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


def pick(
    folder: Path, limit: int | None, hidden_layers: int | None, threshold: float | None = None
) -> None:
    """Without a `limit`, the saved network stays. Without a `threshold`, it gets that of `fit`."""
    folder = user_path(folder, error=FolderError)
    read_versioned(folder / "model.json")  # so that no lock is taken in a folder that is not ours
    check_writable(folder, [], writes_model=True)
    with Store(folder).locked():
        model, listing = read_versioned(folder / "model.json"), _listing(folder)
        _check(model, limit, hidden_layers, threshold)
        chosen = {name: value for name, value in model.items() if name not in _OF_ONE_PICK}
        if limit is not None:
            chosen |= _largest_within(listing["candidates"], limit, hidden_layers)
        results = load(folder)
        described = _described(folder, chosen, listing, threshold)
        with _restored_on_failure(folder / name for name in ("model.safetensors", "model.json")):
            save_model(folder, described)
            write_fit_report(folder, results)
