import pickle
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import estimator_checks_generator

from depthsep import BudgetClassifier, BudgetRegressor, InputError, load_model
from depthsep.fitting import fit as fitting
from depthsep.fitting.folds import make_folds
from depthsep.fitting.recipes import Recipe
from tests.helpers import ROOT
from tests.trainables.tabular.tables import homes

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("least_search")]


def checks(kind, named=""):
    """A check that comes in several variants runs in its last, which has read-only input."""
    every = estimator_checks_generator(kind(max_params=60, quick=True))
    for name, pair in {pair[1].func.__name__: pair for pair in every}.items():
        if re.search(named, name):
            yield pytest.param(*pair, id=f"{kind.__name__}-{name}")


# The two share all their code for X, so the regressor takes the checks that concern y.
@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        *checks(BudgetClassifier),
        *checks(BudgetRegressor, "regress|_y_|object|equivalence|unfitted"),
    ],
)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    """These are about the interface, and fit a hundred times, so they do without teachers."""
    least = replace(fitting.QUICK, divisors=(1,), recipes=(Recipe(lr=0.025, synthetic=False),))
    monkeypatch.setattr(fitting, "QUICK", least)
    check(estimator)


def test_a_data_frame_with_categories_gaps_and_a_column_called_target():
    rows = homes(150).rename(columns={"rooms": "Target"})
    y = rows.pop("price")
    rows.loc[::15, "area"] = np.nan
    scores = cross_val_score(BudgetRegressor(max_params=100, quick=True), rows, y, cv=2)
    assert scores.min() > 0.8


@pytest.mark.parametrize("dtype", ["category", "str", "Int64", "boolean"])
def test_a_target_of_any_pandas_type(dtype):
    rows = homes(25)[["area"]]
    y = (rows["area"] > 130).astype(int).astype(dtype)
    assert BudgetClassifier(30, quick=True).fit(rows, y).score(rows, y) > 0.9
    with pytest.raises(ValueError, match="NaN"):
        BudgetRegressor(30, quick=True).fit(rows, y.where(rows.index > 0))


def test_labels_come_back_as_they_were_given():
    x = np.random.default_rng(0).normal(size=(90, 2))
    labels = np.array(["NA", "Oak", "OAK", "?"])[2 * (x[:, 0] > 0) + (x[:, 1] > 0)]
    model = BudgetClassifier(max_params=80, quick=True).fit(x, labels)
    assert model.n_params_ <= 80
    assert pickle.loads(pickle.dumps(model)).score(x, labels) > 0.9
    assert (model.classes_[model.predict_proba(x).argmax(axis=1)] == labels).mean() > 0.9


def test_the_random_state_changes_the_network():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)))
    first, second = (BudgetRegressor(30, random_state=seed).fit(rows, rows[0]) for seed in (0, 1))
    assert first.predict(rows) != pytest.approx(second.predict(rows), abs=1e-6)
    assert first.predict(rows) == pytest.approx(rows[0], abs=0.3)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_warnings_are_passed_on_and_every_row_is_learned_from(form, caplog):
    rng = np.random.default_rng(0)
    shift, load = np.resize([2, 3, 5], 150), rng.uniform(0, 1, 150)
    y = np.where(shift == 5, 20, 0) + load
    x = form(np.column_stack([shift, load, np.exp(y / 10)]))
    model = BudgetRegressor(np.int64(60), quick=True, n_jobs=np.int64(-2)).fit(x, y)
    assert model.score(x, y) > 0.99
    assert "Kept lines 3, 6" in caplog.text
    assert "Column 'x2' alone all but gives away the target" in caplog.text


def test_an_estimator_keeps_groups_whole_and_heeds_weights(monkeypatch):
    seen = []
    monkeypatch.setattr(fitting, "make_folds", lambda *a: seen.append(a[0].rows) or make_folds(*a))
    rows = homes()
    groups, weights = np.arange(150) // 10, np.linspace(0.5, 1.5, 150)
    BudgetRegressor(60, quick=True).fit(rows[["area"]], rows["price"], weights, groups)
    (used,) = seen
    assert not set(used.train["group"]) & set(used.val["group"])
    assert used.weights(pd.concat([used.train, used.val])).sum() == pytest.approx(weights.sum())


def test_counts_as_weights_put_no_row_on_both_sides(monkeypatch):
    seen = []
    monkeypatch.setattr(fitting, "make_folds", lambda *a: seen.append(a[0].rows) or make_folds(*a))
    rng = np.random.default_rng(0)
    x, y = rng.integers(4, size=(150, 4)), rng.normal(size=150)
    BudgetRegressor(60, quick=True).fit(x, y, rng.integers(1, 6, 150))
    assert not set(seen[0].train["target"]) & set(seen[0].val["target"])


@pytest.mark.parametrize("blank", [np.nan, None, ""])
def test_an_estimator_refuses_a_row_without_a_group(blank):
    rows, groups = homes(), np.array([*range(149), blank], object)
    with pytest.raises(InputError, match="groups: row 149"):
        BudgetRegressor(60, quick=True).fit(rows[["area"]], rows["price"], groups=groups)


def as_release_1_2_pickled(value):
    stored = pickle.dumps(value, protocol=2)  # which spells out its modules, without their lengths
    stored = stored.replace(b"depthsep.fitting.", b"depthsep.")
    return stored.replace(b"trainables.data.tabular", b"study.tabular")


def test_an_estimator_that_release_1_2_pickled_predicts_and_can_be_cloned():
    rows = homes(25)
    model = BudgetRegressor(60, quick=True).fit(rows[["town", "area"]], rows["price"])
    expected = model.predict(rows[["town", "area"]])
    del model.keep
    again = pickle.loads(as_release_1_2_pickled(model))
    assert again.predict(rows[["town", "area"]]).tolist() == expected.tolist()
    assert clone(again).keep is None


def test_a_model_that_release_1_2_pickled_opens_before_depthsep_is_imported():
    model = load_model(ROOT / "tests/fixtures/model_v3")
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).params)"
    stored = as_release_1_2_pickled(model)
    said = subprocess.check_output([sys.executable, "-c", code], input=stored, cwd=ROOT)
    assert int(said) == model.params
