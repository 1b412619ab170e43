"""What an export costs: its size on a device, and what its precision loses."""

from pathlib import Path

from analysis.store.files import read_versioned
from depthsep.fitting.held_out import HeldOut
from depthsep.fitting.int8 import footprint
from depthsep.fitting.int8.model import Int8Model
from depthsep.fitting.metrics import Metric, shown
from depthsep.fitting.saved_model import SavedModel
from trainables.errors import InputError
from trainables.words import counted, metric_name, number


def size(model: SavedModel, precision: str) -> str:
    parameters = counted(model.params, "parameter")
    work = f"a row takes {counted(model.multiply_adds, 'multiply-add')}"
    if precision != "int8":
        return f"Its {parameters} take {model.bytes:,} bytes, and {work}."
    shape = model.encoder, len(model.layers) - 1, len(model.layers[0][1])
    return (
        f"On a Cortex-M0 with -Os, its {parameters} and its code take "
        f"{footprint.flash_bytes(*shape):,} bytes of flash (± {footprint.FLASH_MARGIN}) and "
        f"{footprint.stack_bytes(*shape):,} of stack (± {footprint.STACK_MARGIN}), and {work}."
    )


def int8_scores(model: SavedModel, folder: Path) -> tuple[Metric, float, float]:
    """The folder's metric, and its values on the held-out rows in full precision and in int8."""
    held_out = HeldOut.read(folder, model.encoder)
    full, rounded = (held_out.predictions(each) for each in (model, Int8Model(model)))
    return held_out.metric, held_out.metric.score(full), held_out.metric.score(rounded)


def score_lost(model: SavedModel) -> str:
    unknown = "No held-out rows come with this model, so the score that int8 loses is not known."
    if model.folder is None:
        return unknown
    try:
        metric, full, rounded = int8_scores(model, model.folder)
    except InputError:  # only model.json and the weights need to have been copied
        return unknown
    lost = metric.error(rounded) - metric.error(full)
    facts = read_versioned(model.folder / "model.json")
    is_unseen = facts.get("scored_key", facts["key"]) == facts["key"]
    rows = "the held-out rows" if is_unseen else "the test rows, on which it was trained too,"
    return (
        f"On {rows} its {metric_name(metric.name)} is {shown(rounded, metric.name)}, "
        f"against {shown(full, metric.name)} in full precision: int8 "
        + (f"loses {number(lost)}." if lost > 0 else "loses nothing.")
    )
