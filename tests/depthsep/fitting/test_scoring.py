import pytest

from depthsep.fitting.folds import FoldOptions, make_folds
from depthsep.fitting.metrics import METRICS
from depthsep.fitting.scoring import Scorer
from tests.trainables.tabular.tables import from_frame, homes


def test_a_refit_that_got_stuck_is_not_credited_with_its_folds_score():
    table = from_frame(homes(200).assign(price=lambda rows: rows["area"]))
    folds = make_folds(table, FoldOptions(1000, 1000))
    scorer = Scorer(folds, table.rows, METRICS["r2"])

    def score(refit_slope):
        models = [lambda x: x[:, :1]] * 4 + [lambda x: refit_slope * x[:, :1]]
        return scorer.evaluate(models).validation.score

    assert score(1) == pytest.approx(1)
    assert score(0.5) == pytest.approx(0.75)
