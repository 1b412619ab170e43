import numpy as np
import pytest

from analysis import rules, tables
from tests.helpers import path_table

NAMES = ("lam", "train_error", "cost", "val_loss", "oracle_loss", "width")
PATH = path_table(
    dict(zip(NAMES, row, strict=True))
    for row in [
        (1, 0.00, 90, 0.5, 0.40, 50),
        (2, 0.04, 40, 0.2, 0.30, 30),
        (3, 0.05, 45, 0.1, 0.01, 10),  # beaten by 2, though it generalises best
        (4, 0.09, 20, 0.3, 0.20, 10),
        (5, 0.90, 1, 0.9, 0.90, 2),
    ]
)


def lams(rows):
    return sorted(rows["lam"])


def test_each_rule_on_a_small_path():
    assert lams(rules.frontier(PATH)) == [1, 2, 4, 5]
    assert lams(rules.theta_rule(PATH, 0.05)) == [2]
    assert lams(rules.theta_rule(PATH, 0.09)) == [4]
    assert lams(rules.alpha_region(PATH, 0.05, 2)) == [2, 3, 4]
    assert lams(rules.oracle(PATH)) == [4]
    assert lams(rules.validation_choice(PATH)) == [3]


def test_bounded_width_forms():
    assert lams(rules.frontier(PATH, max_width=10)) == [3, 4, 5]
    assert lams(rules.theta_rule(PATH, 0.05, max_width=10)) == [3]
    assert lams(rules.alpha_region(PATH, 0.05, max_width=10)) == [3, 4]
    assert lams(rules.oracle(PATH, max_width=10)) == [3]
    assert lams(rules.validation_choice(PATH, max_width=2)) == [5]


def test_ties_go_to_the_lower_cost_and_then_the_larger_lambda():
    tied = path_table(
        [{"lam": 1}, {"lam": 2}, {"lam": 3, "cost": 2}, {"lam": 4, "train_error": 0.02}]
    )
    for path in (tied, tied[::-1]):
        assert lams(rules.frontier(path)) == [1, 2]
        for pick in (rules.oracle(path), rules.validation_choice(path), rules.theta_rule(path, 1)):
            assert lams(pick) == [2]


def test_no_pick_is_said_and_a_diverged_run_is_never_one():
    dead = path_table([{"lam": 1}, {"lam": 2}], status="diverged")
    for rule in (rules.frontier, rules.oracle, rules.validation_choice):
        assert rule(dead).empty
    assert rules.theta_rule(dead, 1).empty
    assert rules.alpha_region(dead, 1).empty
    assert set(tables.rule_picks(dead)["note"]) == {"no finished run"}
    assert list(tables.outcomes(dead)["outcome"]) == ["no finished run"]
    notes = tables.rule_picks(path_table([{"train_error": 0.3}])).set_index("rule")["note"]
    assert notes["θ"].startswith("no λ reaches θ")
    assert notes["oracle"] == ""


@pytest.mark.parametrize("seed", range(10))
def test_frontier_matches_its_definition(seed):
    points = np.random.default_rng(seed).integers(5, size=(30, 3)).tolist()
    path = path_table(
        {"lam": i, "cost": c, "train_error": e, "seed": s} for i, (c, e, s) in enumerate(points)
    )
    expected = [
        i
        for i, (c, e, s) in enumerate(points)
        if not any(s == s2 and c2 <= c and e2 <= e and (c2, e2) != (c, e) for c2, e2, s2 in points)
    ]
    assert lams(rules.frontier(path)) == expected


def test_only_the_oracle_sees_the_truth_and_no_rule_sees_the_test_rows():
    blind = PATH.drop(columns="relative_error")
    assert lams(rules.oracle(blind)) == [4]
    blind = blind.drop(columns="oracle_loss")
    assert lams(rules.validation_choice(blind)) == [3]
    assert lams(rules.alpha_region(blind, 0.05)) == [2, 3, 4]


def test_the_theta_rule_may_prefer_a_memoriser_and_never_gets_the_witness():
    starts = [("random", 50, 1.0), ("spectral", 900, 0.01), ("construction", 10, 0.001)]
    path = path_table(
        ({"start": s, "cost": c, "relative_error": e} for s, c, e in starts), hidden_layers=2
    )
    picks = tables.start_choices(path).set_index("rule")["start"]
    assert (picks["θ"], picks["validation"]) == ("random", "spectral")
    assert "construction" not in set(tables.samples_needed(path)["start"])
