from dataclasses import replace

import pytest

from depthsep.fitting.recipes import QUICK, Recipe


@pytest.fixture
def least_search(monkeypatch, few_teachers):
    """Have a quick `fit` train one recipe at one depth and two sizes, on one fold."""
    least = replace(QUICK, recipes=(Recipe(lr=0.025),), depths=(1,), divisors=(1, 2))
    least = replace(least, cross_validated_rows=0, share_of_rows=0.1)
    monkeypatch.setattr("depthsep.fitting.fit.QUICK", least)


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("depthsep.fitting.fit.write_fit_report", lambda *_: None)


@pytest.fixture
def no_boosting(monkeypatch):
    """Leave out the slowest baseline, as for a table of very many classes."""
    monkeypatch.setattr("depthsep.fitting.baselines.MOST_CLASSES_FOR_TREES", -1)
