"""The statements that open a report say what was planted in the results."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import analysis
from analysis import tables
from analysis.report import answers, budget_findings, findings, norm_findings, task_findings
from analysis.report.terms import terms_in
from analysis.tables.variants import leads
from tests.helpers import ROOT, path_table, simulated_runs

PAPER = {1: 0.85, 2: 0.92, 4: 0.90}


def two_starts(spread, rng=0, seeds=10):
    def variant(number, init, means):
        runs = simulated_runs(means, seeds, (5000, 50_000), sd=0.002, rng=2 * rng + number)
        return runs.assign(variant=init, variant_number=number, init=init)

    return pd.concat([variant(0, "paper", PAPER), variant(1, "spread", spread)])


def budget(runs):
    return answers.budget(runs, budget_findings.setups(runs, budget_findings.compare(runs)))


def test_a_start_that_turns_the_lead_round_is_named_with_both_leads():
    text, table = budget(two_starts({1: 0.97, 2: 0.95, 4: 0.90}))
    assert "the safest network has 2 hidden layers" in text
    assert "How the networks start matters" in text
    (row,) = table.to_dict("records")
    assert row["rival"] == 1
    assert (row["first_lead"], row["lead"]) == pytest.approx((0.07, -0.02), abs=0.003)
    assert f"{row['lead']:+.3f} [" in text


@pytest.mark.slow
def test_a_start_that_lifts_every_depth_alike_is_seldom_said_to_matter():
    lifted = {depth: score + 0.03 for depth, score in PAPER.items()}
    found = [leads(two_starts(lifted, rng), 2, ("paper", "protocol")) for rng in range(40)]
    assert pd.concat(found)["differs"].sum() <= 4


def test_two_seeds_name_no_safest_depth():
    text, _ = budget(two_starts(PAPER, seeds=2))
    assert "safest" not in text
    assert "cannot tell the depths apart" in text


def cells(shallow_train_error):
    errors = {(2, 1): 0.05, (2, 2): 0.05, (3, 1): 0.6, (3, 2): 0.07, (4, 1): 0.9, (4, 2): 0.9}
    return path_table(
        {"d": d, "hidden_layers": layers, "seed": seed, "relative_error": error}
        | {"train_error": shallow_train_error if layers == 1 else 0.01}
        for (d, layers), error in errors.items()
        for seed in range(3)
    )


def clearest_cell(path, epsilon):
    return answers.clearest_cell(tables.outcomes(path, epsilon))


def test_ordinary_training_separates_only_where_one_depth_learns_and_the_other_fits():
    text = answers.separation(clearest_cell(cells(0.01), 0.1))
    assert all(part in text for part in ("d = 3", "0.070", "0.600", "3 of 3 seeds"))
    assert clearest_cell(cells(0.5), 0.1) is None
    assert clearest_cell(cells(0.01).replace({"start": {"random": "spectral"}}), 0.1) is None


def test_a_certified_separation_is_stated_at_the_largest_d_that_has_one():
    path = cells(0.01).assign(val_samples=500)
    samples = path[["task", "d", "samples", "seed", "status"]].drop_duplicates()
    floors = samples.assign(error_floor=np.where(samples["d"] > 2, 0.5, 0.01))
    text = answers.certified(tables.certified(path, floors))
    assert all(part in text for part in ("at d = 3", "0.070", "at least 0.500"))
    assert answers.certified(tables.certified(path, floors.assign(error_floor=0.05))) is None


def test_open_conditions_name_no_best_depth_and_say_what_would_settle_them():
    runs = simulated_runs({1: 0.8, 2: 0.8}, 5, (5000,), sd=0.05)
    assert "no depth is shown to be the best" in budget(runs)[0]
    assert "max_seeds" in budget(runs.assign(split_overlap=0.0))[0]
    assert "max_seeds" in budget(runs.assign(split_overlap=0.25))[0]
    many = simulated_runs({1: 0.8, 2: 0.8}, 10, (5000,), sd=0.05)
    assert "only more rows" in budget(many.assign(split_overlap=0.25))[0]


def test_a_tasks_scores_are_stated_with_the_gain_and_boosting():
    gains = tables.depth_gains(simulated_runs({1: 0.7, 2: 0.9, 4: 0.8}, 5, sd=1e-5))
    (text,) = task_findings.task_scores(gains.assign(boosting_test_score=0.75))
    assert "0.700 with 1 hidden layer" in text
    assert "more layers clearly do better" in text
    assert "2 hidden layers validates best, and changes that score by +0.200" in text
    assert "boosting scores 0.750" in text
    many = pd.concat([gains.assign(boosting_test_score=0.75)] * 7)
    assert "2 more" in [*task_findings.task_scores(many)][-1]


def test_a_report_explains_only_the_terms_that_it_uses():
    found = terms_in("Depth 3 at d = 8 beats the floors. A bodied cellar isn't opened.")
    assert set(found) == {"d", "depth 2, depth 3", "floor"}


def test_a_report_counts_diverged_runs_but_not_the_trials_of_tuning():
    results = analysis.load(ROOT / "tests/fixtures/results_v3")
    trials = replace(results, tuning=results.tuning.assign(status="diverged"))
    assert len(trials.tuning) and not [*findings.gaps(trials)]
    (said,) = findings.gaps(replace(trials, runs=results.runs.assign(status="diverged")))
    assert re.fullmatch(rf"{len(results.runs)} of \d+ runs diverged.", said)


@pytest.mark.parametrize(("seeds", "decided"), [(1, False), (2, False), (3, True)])
def test_a_separation_takes_three_seeds(seeds, decided):
    path = cells(0.01).assign(val_samples=500).query(f"seed < {seeds}")
    floors = path.query("hidden_layers == 1").assign(error_floor=0.5)
    table = tables.certified(path, floors)
    assert (clearest_cell(path, 0.1) is not None) == decided
    assert (answers.certified(table) is not None) == decided
    assert ("holds" in set(tables.claims(path=path, certificates=floors)["verdict"])) == decided
    ratios, needed = tables.depth_ratios(path), tables.samples_needed(path)
    notes = norm_findings.separation(path, ratios, needed, 0.1)
    notes += norm_findings.certified(table, floors, 0.1)
    assert ["3 seeds or more" not in note for note in notes] == [decided] * 2


def test_a_dimension_with_one_seed_is_not_listed_among_those_that_separate():
    path = cells(0.01).assign(val_samples=500).query("d == 2 or seed == 0")
    floors = path.query("hidden_layers == 1").assign(error_floor=0.5)
    table, claims = tables.certified(path, floors), tables.claims(path=path, certificates=floors)
    assert table["separated"].tolist() == [3, 1, 0]
    (note,) = norm_findings.certified(table, floors, 0.1)
    for text in (answers.certified(table), note, claims["ours"].iloc[-1]):
        assert re.findall(r"d = ([\d, and]*\d)", text) == ["2"]
