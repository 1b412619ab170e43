"""What the config asked for is what ran, and the columns say so."""

import numpy as np
import pandas as pd
import pytest

import depthsep
from analysis import tables
from analysis.report.writing import write_report
from study.config.files import load_config, parse_config
from study.planning.plan import make_plan
from tests.helpers import ROOT, TINY, run_plainly
from trainables.models.networks import hidden_widths

PATH = {"dims": 2, "samples": 200, "seeds": 0, "lambdas": 1e-4, "training": {"steps": 5}}
PAPER_TARGET = {"name": "sawtooth", "cycles": "paper"}


def results_of(config, folder):
    run_plainly(config, folder / "out", folder)
    return depthsep.load(folder / "out")


def first_specs(config, base=ROOT):
    searches = make_plan(config, base).searches
    return [next(search.begin())[0].spec for search in searches]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "settings", "judged"),
    [
        ({}, "protocol", True),
        ({"training": {"max_epochs": 800}}, "protocol", True),
        ({"training": {"max_epochs": 1}}, "custom", False),
        ({"training": {"max_epochs": 1}, "tune": {"trials": 1, "compare": False}}, "tuned", False),
        ({"tasks": {"name": "smooth_regression", "inputs": 2}}, "protocol", False),
    ],
)
def test_only_the_papers_own_protocol_judges_its_claims(tmp_path, changes, settings, judged):
    grid = {"tasks": "smooth_regression", "hidden_layers": [1, 2], "budgets": 40, "seeds": 0}
    runs = results_of({"grid": grid | changes}, tmp_path).runs
    assert set(runs["settings"]) == {settings}
    assert (len(tables.claims(runs)) > 0) == judged
    assert len(tables.claims(runs.assign(task="my own label"))) == len(tables.claims(runs))


def test_format_1_runs_of_a_changed_protocol_judge_no_claim():
    runs = depthsep.load(ROOT / "tests/fixtures/results_v1").runs
    claims = tables.claims(runs)
    assert set(claims["verdict"]) == {"undecided"}
    assert claims["ours"].str.endswith("not under the paper's training").all()
    assert tables.claims(runs.drop(columns=["as_published", "task_name", "from_format_1"])).empty


def test_the_papers_target_keeps_its_table_with_noise_or_another_label(tmp_path):
    block = PATH | {"tasks": PAPER_TARGET, "hidden_layers": 2}
    path = results_of({"separation": [block, block | {"noise": 0.1}]}, tmp_path).path
    table = tables.paper_target(path)
    assert table[["noise", "seeds"]].to_numpy().tolist() == [[0, 1], [0.1, 1]]
    pd.testing.assert_frame_equal(tables.paper_target(path.assign(task=path["key"])), table)
    as_in_format_1 = path.drop(columns=["task_name", "noise", "cycles"])
    pd.testing.assert_frame_equal(tables.paper_target(as_in_format_1), table)


def test_max_width_caps_every_layer_of_every_start(tmp_path):
    block = PATH | {"tasks": PAPER_TARGET, "dims": 3, "hidden_layers": 2, "max_width": 12}
    results = results_of({"separation": block | {"starts": ["random", "spectral"]}}, tmp_path)
    assert results.path["status"].tolist() == ["ok", "ok"]
    for key in results.path["key"]:
        assert max(hidden_widths(depthsep.network(results, key))) == 12
    block["starts"] = "construction"
    with pytest.raises(depthsep.InputError, match="needs 20 units in its second layer"):
        results_of({"separation": block}, tmp_path)
    assert (
        results_of({"separation": block | {"max_width": 20}}, tmp_path).path["width"].item() == 20
    )


@pytest.mark.parametrize(
    ("changes", "rate"),
    [
        ({"samples": 8192}, 0.005),
        ({"samples": 8192, "training": {"width": 64}}, 0.01),
        ({"samples": 8192, "max_width": 64}, 0.01),
        ({"samples": 100, "training": {"width": 4096}}, 0.005),
    ],
)
def test_the_rate_follows_the_width_that_is_used(changes, rate):
    config = parse_config({"separation": PATH | {"hidden_layers": 1} | changes})
    assert [spec.method.lr for spec in first_specs(config)] == [rate]


@pytest.mark.slow
def test_blocks_that_differ_only_in_training_are_told_apart(tmp_path):
    block = PATH | {"hidden_layers": 2}
    path = results_of({"separation": [block, block | {"training": {"steps": 9}}]}, tmp_path).path
    assert sorted(path["steps"]) == [5, 9]
    assert path["solver_settings"].nunique() == 2
    write_report(tmp_path / "out")
    assert "trained differently" in (tmp_path / "out/report.md").read_text("utf-8")


def test_a_table_gives_as_many_rows_as_are_asked_for(tmp_path):
    x = np.random.default_rng(0).normal(size=500)
    pd.DataFrame({"x": x, "y": x**2}).to_csv(tmp_path / "t.csv", index=False)
    grid = {
        "tasks": {"name": "t.csv", "target": "y"},
        "hidden_layers": 1,
        "budgets": 50,
        "seeds": 0,
    }

    def config(**rows):
        return {"grid": grid | {"training": {"max_epochs": 2, **rows}}}

    (data,) = make_plan(
        parse_config(config(train_rows=100, test_rows=30)), tmp_path
    ).sources.values()
    assert (len(data.train), len(data.val), len(data.test)) == (75, 25, 30)
    runs = [results_of(config(**rows), tmp_path).runs for rows in ({}, {"train_rows": 100})]
    shown = pd.concat(runs)[["train_rows", "val_samples", "test_rows"]]
    assert shown.to_numpy().tolist() == [[400, 100, 100], [100, 25, 100]]
    with pytest.raises(depthsep.InputError, match=r"train_rows: .* has only 400"):
        results_of(config(train_rows=401), tmp_path)


@pytest.mark.slow
def test_a_parameter_is_text_or_a_number_as_the_function_wants(tmp_path):
    (tmp_path / "t.py").write_text(
        "def f(rows, random, a='', b='', c: str | None = None, n=1, m: int | None = None, **k):\n"
        "    return [[i] for i in range(rows)], [i / 2 for i in range(rows)]"
    )
    (tmp_path / "c.yaml").write_text(
        "grid: {hidden_layers: 1, budgets: 50, seeds: 007, tasks: {name: 't.py:f',\n"
        "  a: '007', b: 007, c: 20K, n: '007', m: 20K, code: '007', size: 20K}}"
    )
    (spec,) = first_specs(load_config(tmp_path / "c.yaml"), tmp_path)
    expected = {"a": "007", "b": "007", "c": "20K", "n": 7, "m": 20_000}
    assert spec.task.parameters == expected | {"code": "007", "size": 20_000}
    assert spec.seed == 7


def test_a_constant_target_or_an_odd_error_fails_with_its_true_cause(tmp_path):
    (tmp_path / "t.py").write_text(
        "def flat(rows, generator, d=2):\n"
        "    return [[i] for i in range(rows)], [3.0] * rows\n"
        "def odd(rows, generator, d=2):\n"
        "    raise OSError(b'caf\\xe9'.decode(errors='surrogateescape'))\n"
    )
    grid = {"tasks": ["t.py:flat", "t.py:odd"], "hidden_layers": 1, "budgets": 50, "seeds": 0}
    separation = PATH | {"tasks": "t.py:flat", "hidden_layers": 1}
    with pytest.raises(depthsep.RunsFailedError, match="3 runs failed") as raised:
        results_of({"grid": grid | {"training": TINY}, "separation": separation}, tmp_path)
    flat, odd = raised.value.results.runs.itertuples()
    assert "the target is constant (3)" in flat.error
    assert "the target is constant (3)" in raised.value.results.path["error"].item()
    assert odd.error == r"OSError: caf\udce9"
    assert "3 of 3 runs failed." in write_report(tmp_path / "out")
    for name in ("report.md", "report.html"):
        assert "line 4, in odd" in (tmp_path / "out" / name).read_text("utf-8")
