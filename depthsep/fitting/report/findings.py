"""The answer of `fit` in sentences. A model of format 1 has fewer facts, and gets fewer."""

from collections.abc import Iterator

from analysis.store.files import Json
from depthsep.fitting.choosing import is_behind
from depthsep.fitting.metrics import METRICS, shown
from trainables.words import counted, layers, metric_name, series

_RIVALS = {
    "gradient boosting": "boosting_score",
    "a linear model": "baseline_score",
    "a constant": "constant_score",
}
_MOST_RECALLS = 5
_FAR = 0.05


def _network(choice: Json) -> str:
    size = counted(choice["params"], "parameter")
    return f"{layers(choice['hidden_layers'])} of width {choice['width']:,} ({size})"


def _headline(model: Json) -> str:
    metric, by_hand = model["metric"], "best_on_validation" in model and not _is_recommended(model)
    score = f"test {metric_name(metric)} {shown(model['test_score'], metric)}"
    if model.get("test_interval"):
        low, high = (shown(end, metric) for end in model["test_interval"])
        score += f" (95% interval {low} to {high})"
    return f"{'Picked' if by_hand else 'Recommended'}: {_network(model)}, with {score}."


def _is_recommended(model: Json) -> bool:
    return bool(model["key"] == model["smallest_as_good"]["key"])


def _comparisons(model: Json) -> Iterator[str]:
    metric = METRICS[model["metric"]]
    rivals = {name: model[field] for name, field in _RIVALS.items() if model.get(field) is not None}
    if model["test_score"] is None:
        return
    scores = series(f"{name} has {shown(score, metric.name)}" for name, score in rivals.items())
    yield f"On the same rows, {scores}."
    ahead = [
        name for name, score in rivals.items() if is_behind(metric, model["test_score"], score)
    ]
    if ahead:
        yield f"On the test rows the network is worse than {series(ahead)}."
    linear, own = model["baseline_val_score"], model["mean_val_score"]
    if None not in (linear, own) and not is_behind(metric, linear, own):
        yield "The linear model is as good on validation: you may not need a network."


def _other_metrics(model: Json) -> Iterator[str]:
    scores = model.get("test_scores", {})
    others = [f"{metric_name(m)} {shown(scores[m], m)}" for m in scores if m != model["metric"]]
    if others:
        yield f"The network has {series(others)}."
    if "recall" in model:
        worst = sorted(model["recall"].items(), key=lambda item: item[1])[:_MOST_RECALLS]
        which = "The lowest recalls are" if len(worst) < len(model["recall"]) else "Recall is"
        recalls = series(f"{share:.3f} for class {name}" for name, share in worst)
        rate = model["majority_rate"]
        yield f"{which} {recalls}. Always answering the majority class has accuracy {rate:.3f}."


def _thresholds(model: Json) -> Iterator[str]:
    thresholds, classes = model.get("thresholds"), model["preprocessing"]["classes"]
    if not thresholds:
        return
    if picked := model.get("picked_threshold"):
        rarer = classes[model["positive_class"]]
        yield f"Class {rarer} is predicted from a probability of {picked:g}, as you picked."
        return
    least, name = min(zip(thresholds, classes, strict=True))
    rule = f"class {name} is predicted from a probability of {least:.3g}"
    if len(classes) > 2:
        rule = "each class has a threshold of its own"
    yield f"The classes are imbalanced, so {rule}, as chosen on validation."


def _far_below_validation(model: Json) -> Iterator[str]:
    """Remark on it if the two intervals lie apart, and the gap is large enough to matter."""
    metric = METRICS[model["metric"]]
    test, val = model.get("test_interval"), model.get("val_interval")
    if not (test and val) or model.get("picked_threshold"):
        return
    apart = min(map(metric.error, test)) > max(map(metric.error, val))
    error, expected = (metric.error(model[f"{part}_score"]) for part in ("test", "val"))
    if apart and error - expected > _FAR * (expected if metric.is_loss else 1):
        validated = shown(model["val_score"], metric.name)
        yield (
            f"The test score is far worse than validation's {validated}, "
            "so the test rows differ from the others, as later rows or new groups may. Expect new "
            "rows to drift too."
        )


def _size(model: Json) -> Iterator[str]:
    smallest, best = model["smallest_as_good"], model.get("best_on_validation", model)
    if "bytes" in model:
        work = counted(model["multiply_adds"], "multiply-add")
        yield f"Its parameters take {model['bytes']:,} bytes, and a row takes {work}."
    if "int8_bytes" in model:
        yield f"As int8 it takes about {model['int8_bytes']:,} bytes of flash, code included."
    if model.get("scored_key", model["key"]) != model["key"]:
        yield "Once it was scored, it was trained again on every row, the test rows too."
    if model.get("encoding_params"):
        yield f"{model['encoding_params']:,} of its parameters encode categories."
    if not _is_recommended(model):
        yield f"The smallest network that is as good as any on validation has {_network(smallest)}."
    elif best["key"] != model["key"]:
        yield f"It is the smallest that ties on validation with the best: {_network(best)}."


def recommendation(model: Json) -> list[str]:
    """A few short paragraphs."""
    parts = (
        [_headline(model), *_size(model)],
        [*_comparisons(model), *_far_below_validation(model)],
        [*_other_metrics(model), *_thresholds(model)],
    )
    return [text for text in map(" ".join, parts) if text]
