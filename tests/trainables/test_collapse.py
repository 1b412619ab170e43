"""A run that collapses is told by its own record, and neither counts as sound nor is forgotten."""

import numpy as np
import pandas as pd
import pytest

import analysis
from analysis import figures, tables
from analysis.report import cautions
from tests.helpers import path_table, run_plainly, simulated_runs
from tests.study.planning.test_tuning import answered, plan
from trainables.collapse import cut_short, judged

EPOCHS = [1, 2, 5, 10, 20, 50, 150, 180, 210]


def record(losses, val_scores, train_score, metric="r2", rows=400, epochs=EPOCHS):
    best = int(np.argmax(val_scores))
    return {
        **{"status": "ok", "metric": metric, "outputs": 2, "val_samples": rows},
        **{"epochs": epochs[-1], "best_epoch": epochs[best], "val_loss": 1 - val_scores[best]},
        **{"train_score": train_score, "val_score": val_scores[best], "test_score": 0.5},
        "curve": {"epoch": epochs, "train_loss": losses, "val_score": val_scores},
    }


FALL = [1.5, 1, 0.6, 0.4, 3, 1, 1, 1, 1]
PEAKED = record(FALL, [0, 0.1, 0.4, 0.6, -2, 0, 0, 0, 0], 0.6)
COLLAPSED = {
    "peaked early": PEAKED,
    "lost its classes": record(FALL, [0.7, 0.7, 0.8, 0.9, *[0.7] * 5], 0.9, "accuracy"),
    "dead from the start": record([2, 900, 5, *[1] * 6], [-9, -9, -4, *[-0.01] * 6], 0),
    "blew up": record([2, 1e9, 1e8, 1e6, 1e5, 1e4, 900, 500, 300], [-300] * 9, -300),
}
SOUND = {
    "recovered": record([1.5, 1, 0.6, 0.4, 30, 1, 0.3, 0.2, 0.1], [0, 0, 0, 0.6, *[0.5] * 5], 0.6),
    "overfits, noisily": record(
        [1, 0.8, 0.6, 0.4, 0.1, 0.01, 0.03, 0.02, 0.04], [0, 0, 0.4, *[-1] * 6], 0.5
    ),
    "lucky on a few rows of noise": record(FALL, [0, 0, 0, 0.12, *[0] * 5], 0.6, rows=40),
    "decayed to a constant on noise": record([3, 2, 0.9, *[1] * 6], [-2, -1, *[0] * 7], 0),
    "shaken, and then fitting noise": record([9, 900, 9, 3, 2, 1, 0.9, 0.89, 0.88], [0] * 9, 0.02),
    "on parity's plateau": record([1.2, 0.8, 0.7, *[0.693] * 6], [0.5] * 9, 0.51, "accuracy"),
    "fitted before it fell": record(FALL, [0, 0.1, 0.4, 0.99, *[0] * 5], 0.99),
    "peaked late": record(FALL, PEAKED["curve"]["val_score"], 0.6, epochs=[*range(100, 190, 10)]),
}


@pytest.mark.parametrize("name", [*COLLAPSED, *SOUND])
def test_what_counts_as_a_collapse(name):
    result = judged((COLLAPSED | SOUND)[name])
    expected = ("collapsed", None) if name in COLLAPSED else ("ok", 0.5)
    assert (result["status"], result["test_score"]) == expected


def test_a_rate_that_kills_a_deep_network_is_told_from_one_that_is_too_low(tmp_path):
    grid = {"tasks": "sparse_parity", "hidden_layers": 8, "budgets": 1000, "seeds": 0}
    training = {"lr": [1e-5, 2], "max_epochs": 150, "train_rows": 500}
    run_plainly({"grid": grid | {"training": training}}, tmp_path)
    results = analysis.load(tmp_path)
    assert results.runs.sort_values("lr")["status"].tolist() == ["ok", "collapsed"]
    assert results.runs["test_score"].count() == 1
    assert [*cautions.gaps(results)] == ["1 of 2 runs collapsed."]


@pytest.mark.parametrize("tune", [{}, {"trials": 6}])
def test_tuning_does_not_choose_a_rate_that_collapsed(tune):
    sound = {"val_score": 0.3, "val_loss": 0.7}  # worse than the others' early peak
    rows = answered(plan(tune=tune), lambda spec: PEAKED if spec.training.lr > 0.01 else sound)
    assert rows["lr"].max() > 0.01
    assert rows.query("settings == 'tuned'")["lr"].max() <= 0.01


@pytest.mark.parametrize("extend", [0, 8])
def test_tuning_falls_back_when_the_best_short_runs_collapse_at_full_length(extend):
    def answer(spec):
        lr, is_full = spec.training.lr, spec.training.max_epochs == 1500
        return PEAKED if is_full and lr > 0.2 else {"val_score": 0.3, "val_loss": 2 - lr}

    tune = {"extend": extend, "parameters": "lr", "ranges": {"lr": [1e-3, 0.3]}}
    rows = answered(plan(tune=tune), answer)
    full = rows.query("rung == 1 and phase != 'extended'")
    assert full["lr"][:2].min() > 0.2
    assert rows.query("settings == 'tuned'")["lr"].iloc[0] not in set(full["lr"][:2])


def with_losses(status, lost):
    """2 layers lead in the seeds that they survive."""
    runs = simulated_runs({1: 0.7, 2: 0.95, 4: 0.8}, seeds=5)
    gone = (runs["hidden_layers"] == 2) & (runs["seed"] < lost)
    runs.loc[gone, ["train_score", "val_score", "test_score"]] = np.nan
    runs.loc[gone, "status"] = status
    return runs


@pytest.mark.parametrize("status", ["collapsed", "diverged"])
def test_a_depth_does_not_win_by_its_survivors(status):
    runs = with_losses(status, 1)
    assert tables.best_sets(runs)["standing"].tolist() == ["beaten", status, "best"]
    assert tables.reliability(runs)[f"{status}_rate"].tolist() == [0, 0.2, 0]
    claims = tables.claims(runs).set_index("claim")["verdict"]
    assert claims["On regression, 2 hidden layers beat 1"] == "undecided"


def test_a_collapse_on_noise_makes_no_winner():
    runs = simulated_runs({1: 0.0, 2: 0.0}, seeds=5)
    runs.loc[0, ["val_score", "test_score", "status"]] = np.nan, np.nan, "collapsed"
    assert tables.decisions(runs)["decision"].item() != "winner"


def test_a_mean_is_of_sound_runs_and_only_where_they_are_most():
    most, few = (tables.scores(with_losses("collapsed", lost)).iloc[1] for lost in (2, 3))
    assert (most["seeds"], most["lost_seeds"], few["seeds"], few["lost_seeds"]) == (3, 2, 2, 3)
    assert most["test_score"] == pytest.approx(0.95, abs=0.03)
    assert few[["test_score", "val_score"]].isna().all()


@pytest.mark.parametrize(("status", "lost"), [("collapsed", 1), ("diverged", 4), ("failed", 5)])
def test_no_figure_draws_the_mean_of_survivors(status, lost):
    runs = with_losses(status, lost)
    (line,) = figures.variants(runs).axes[0].lines
    assert np.isnan(line.get_ydata()).tolist() == [False, True, False]
    assert figures.heat_map(runs).axes[0].images[0].get_array().mask[:, 0].tolist() == [0, 1, 0]
    means = [bar.lines[0].get_ydata()[0] for bar in figures.score_by_depth(runs).axes[0].containers]
    assert pd.isna(means).tolist() == [False, True, False]


def test_a_seed_that_diverged_counts_against_a_separation():
    path = path_table(
        {"seed": seed, "hidden_layers": layers, "relative_error": error, "test_score": 1 - error}
        for seed in range(7)
        for layers, error in ((1, 0.6), (2, 0.05))
    )
    path = path.assign(val_samples=500, val_score=path["test_score"], metric="r2", split_overlap=0)
    gone = (path["hidden_layers"] == 2) & (path["seed"] >= 3)
    path.loc[gone, ["relative_error", "train_error", "val_score", "test_score"]] = np.nan
    path.loc[gone, "status"] = "diverged"
    floors = path.query("hidden_layers == 1").assign(error_floor=0.5)
    assert tables.certified(path, floors)[["separated", "seeds"]].to_numpy().tolist() == [[3, 7]]
    assert tables.samples_needed(path)["bound"].tolist() == ["more than"] * 2
    assert tables.norm_gains(path)["depth"].tolist() == ["unclear"]
    assert "holds" not in set(tables.claims(path=path, certificates=floors)["verdict"])


def stopped_by(val_scores, train_losses=(1, 1, 1, 1), checkpoint="score", **fields):
    curve = {"epoch": [10, 50, 75, 100], "val_score": val_scores, "train_loss": train_losses}
    result = {"status": "ok", "metric": "accuracy", "epochs": 100, "best_epoch": 10, "curve": curve}
    result |= {"hit_epoch_cap": False, "train_score": 1.0, "val_score": max(val_scores)}
    return cut_short(result | fields, checkpoint)


def test_runs_that_were_cut_short_while_improving():
    capped = {"hit_epoch_cap": True, "best_epoch": 100}
    assert stopped_by([0.5, 0.88, 0.896, 0.9], **capped) == "max_epochs"
    assert stopped_by([0.5, 0.88, 0.899, 0.9], **capped) is None
    assert stopped_by([-1.3, -1.21, -1.202, -1.2], train_score=-1.0, **capped) == "max_epochs"
    assert stopped_by([0.52, 0.5, 0.5, 0.5], (1, 0.7, 0.6, 0.5), train_score=0.55) == "patience"
    after_a_jump = [0.9, 0.5, 0.6, 0.8], (0.1, 3, 1, 0.5)
    assert stopped_by(*after_a_jump, train_score=0.9) == "patience"
    assert stopped_by(*after_a_jump, train_score=1.0) is None  # it had overfitted


def test_a_run_that_overfits_was_not_cut_short():
    fitting = 1, 0.5, 0.2, 0.1
    assert stopped_by([0.9, 0.9, 0.89, 0.88], fitting) is None
    assert stopped_by([0.9, 0.9, 0.87, 0.89], fitting) is None  # its score wanders
    assert stopped_by([0.9, 0.9, 0.87, 0.89], fitting, hit_epoch_cap=True, best_epoch=95) is None
    assert stopped_by([0.52, 0.5, 0.5, 0.5], fitting) is None
    assert stopped_by([0.52, 0.5, 0.5, 0.5], fitting, "loss", train_score=0.55) is None
