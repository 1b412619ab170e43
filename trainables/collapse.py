"""Whether a run of the grid collapsed, as when a step kills a layer's ReLUs, or was cut short.

Both are judged whenever a result is read, from that run's training and validation record alone.
So a stored run gets the same verdict as a new one, in the searches as in the tables.
"""

import math

from trainables.settings import Json

_LEAST_EPOCHS = 20
"""In a shorter run, a collapse looks like the swings of the first steps."""
_END = 3
"""The last points of a curve, which span about the last quarter of its epochs."""
_MARGIN = 0.05
_BLOW_UP, _FLAT = 10, 1.01
_LATE_GAIN = 0.0025
"""The rate has all but decayed by the last quarter, so this gain stands for a far larger one."""
_RISE = 0.005
_SLIGHT = 0.01
NEAR_CHANCE = 0.1
_SCORES = (
    *("train_score", "val_score", "test_score", "fresh_val_score", "fresh_test_score", "val_loss"),
    *("epochs_to_threshold", "flops_to_threshold", "seconds_to_threshold"),
)


def _chance(result: Json) -> float:
    classes: int = result.get("outputs", 2)  # format 1 lacks it
    return 1 / classes if result["metric"] == "accuracy" else 0.0


def _luck(result: Json) -> float:
    """How far the best validation score of a network that learns nothing may lie above chance."""
    rows = int(result["val_samples"])
    return max(_MARGIN, 2 / math.sqrt(rows) if result["metric"] == "accuracy" else 10 / rows)


def _fell_back(result: Json) -> bool:
    """It peaked early, short of a fit, and ended worse on both its training and validation rows.

    A run that overfits ends better on its training rows, and one on noise has no peak to lose.
    """
    curve, peak = result["curve"], result["best_epoch"]
    if peak > result["epochs"] / 4 or result["train_score"] > 1 - _MARGIN:
        return False
    points = zip(curve["epoch"], curve["train_loss"], strict=True)
    loss_by_then = min(loss for epoch, loss in points if epoch <= peak + 1)
    lost = result["val_score"] - max(_chance(result), *curve["val_score"][-_END:])
    unlearned = min(curve["train_loss"][-_END:]) > (1 + _MARGIN) * loss_by_then
    return bool(unlearned and lost > _luck(result))


def _died(result: Json) -> bool:
    """Its loss blew up, and then stood still with no more learned than a constant knows."""
    losses = result["curve"]["train_loss"]
    least, most = min(losses[-_END:]), max(losses[-_END:])
    if result["metric"] == "accuracy":
        at_chance = least > (1 - _MARGIN / 2) * -math.log(_chance(result))
    else:
        at_chance = abs(result["train_score"]) < _MARGIN / 2
    return bool(at_chance and most < _FLAT * least and max(losses) > _BLOW_UP * most)


def _blew_up(result: Json) -> bool:
    """It never did better than chance, and its loss ended at twice what it began with, or more."""
    losses = result["curve"]["train_loss"]
    unlearned = result["train_score"] < _chance(result) + _MARGIN
    return bool(unlearned and min(losses[-_END:]) > 2 * losses[0])


def judged(result: Json) -> Json:
    """The result as it is, or, if it collapsed, with that status and without its scores."""
    if result["status"] != "ok" or "curve" not in result or result["epochs"] < _LEAST_EPOCHS:
        return result
    if _fell_back(result) or _died(result) or _blew_up(result):
        return result | dict.fromkeys(_SCORES) | {"status": "collapsed"}
    return result


def _before_last_quarter(result: Json, name: str) -> list[float]:
    epochs = result["curve"]["epoch"]
    points = zip(epochs, result["curve"][name], strict=True)
    return [value for epoch, value in points if epoch <= 0.75 * epochs[-1]]


def _still_improving(result: Json) -> bool:
    gain = max(result["curve"]["val_score"]) - max(_before_last_quarter(result, "val_score"))
    least_gain = _LATE_GAIN if result["train_score"] >= 0 else 0  # or it has hardly begun
    return bool(result["best_epoch"] >= 0.9 * result["epochs"] and gain > least_gain)


def _climbing_back(result: Json) -> bool:
    """Its loss jumped, and its score is on the way up again. One that overfits had finished."""
    curve = result["curve"]
    jumped = curve["train_loss"][-1] > 2 * min(_before_last_quarter(result, "train_loss"))
    rise = curve["val_score"][-1] - _before_last_quarter(result, "val_score")[-1]
    overfits = result["train_score"] - result["val_score"] > _SLIGHT
    return bool(jumped and rise > _RISE and not overfits and result["val_score"] < 1 - _SLIGHT)


def _on_a_plateau(result: Json) -> bool:
    """Its loss is falling, but its accuracy is still near chance, where it hides any progress."""
    unlearned = result["val_score"] < _chance(result) + NEAR_CHANCE and result["train_score"] < 0.8
    earlier_loss = _before_last_quarter(result, "train_loss")[-1]
    return bool(unlearned and result["curve"]["train_loss"][-1] < 0.95 * earlier_loss)


def cut_short(result: Json, checkpoint: str) -> str | None:
    """The setting that stopped a `judged` run before it had finished learning, if one did."""
    if result["status"] != "ok" or "curve" not in result:
        return None
    if not _before_last_quarter(result, "epoch"):  # one epoch shows no trend
        return None
    if result["hit_epoch_cap"]:
        return "max_epochs" if _still_improving(result) else None
    by_accuracy = result["metric"] == "accuracy" and checkpoint == "score"
    return "patience" if _climbing_back(result) or (by_accuracy and _on_a_plateau(result)) else None
