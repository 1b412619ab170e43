"""Each start that is not random, as a network and under a cap."""

import pytest

from tests.trainables.solvers.problems import spec
from trainables.execute import execute
from trainables.settings import TaskRef
from trainables.solvers.base import Setting
from trainables.solvers.descent import Descent, DescentOverrides


@pytest.mark.parametrize("start", ["spectral", "construction"])
def test_starts_reach_the_papers_target(start):
    method = Descent(widths=(384, 96), steps=200, lr=1e-4)
    (result,) = execute([spec(3, 4000, 1e-6, method, 2, "paper", start=start)])
    assert result.relative_error < 0.05


@pytest.mark.parametrize(
    ("start", "least"),
    [("spectral", 12), ("construction", 20), ("cheap_construction", 20), ("memoriser", 464)],
)
def test_a_start_is_refused_under_a_cap_that_it_cannot_be_built_within(start, least):
    setting = Setting(TaskRef(name="sawtooth", parameters={"cycles": "paper"}), 3, 6, 100, 2, start)
    assert Descent.configure(DescentOverrides(), setting, least).widths[0] <= least
    with pytest.raises(ValueError, match=f"{start} needs.* {least} "):
        Descent.configure(DescentOverrides(), setting, least - 1)
