"""Whether a target is on the scale that a norm penalty's default settings assume."""

from analysis.words import number

_MOST_MEAN = 3
_LEAST_STD, _MOST_STD = 0.1, 10


def scale_warning(task: str, mean: float | None, std: float | None) -> str | None:
    """A sentence for a target that is far from zero mean and unit scale, and otherwise None."""
    if mean is None or std is None:
        return None
    if abs(mean) <= _MOST_MEAN and _LEAST_STD <= std <= _MOST_STD:
        return None
    return (
        f"The target of {task} has a mean of about {number(mean)} and a standard deviation of "
        f"about {number(std)}. The λs and the learning rate assume zero mean and unit scale, and "
        "the depths pay differently for both, so a gap between them may be false. Standardise it."
    )
