"""Which networks a folder keeps."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch

import analysis
import depthsep
from analysis.store.files import checksum, weights_checksum
from analysis.store.writing import Store
from analysis.tables.picks import chosen_keys
from tests.helpers import ROOT, TINY, records, run_plainly
from trainables import execute
from trainables.results import failure

GRID = {"tasks": "smooth_regression", "hidden_layers": 1, "budgets": 100, "seeds": 0}
GRID |= {"training": TINY, "tune": {"trials": 2}}
LAMBDAS = [1e-6, 1e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3, 1]
PATH = {"tasks": "teacher", "dims": 2, "samples": 30, "seeds": 0, "hidden_layers": 2}
PATH |= {"lambdas": LAMBDAS, "training": {"steps": 200, "width": 16}}
STUDY = {"grid": GRID, "separation": PATH}


def with_weights(folder):
    return {file.stem for file in (folder / "runs").iterdir() if file.suffix != ".json"}


def shown_as_chosen(path, epsilon=0.1):
    """With one seed, the medians in the tables are the picks' own values."""
    tables = [
        analysis.tables.rule_picks(path, epsilon),
        analysis.tables.start_choices(path, epsilon),
    ]
    place = ["samples", "start", "cost", "relative_error"]
    return {key for table in tables for key in path.merge(table[place])["key"]}


def forbid_training(monkeypatch):
    monkeypatch.setattr(execute, "execute", lambda *_: pytest.fail("a run was trained again"))


def stop_after(runs):
    def on_progress(progress):
        if progress.done_runs >= runs:
            raise KeyboardInterrupt

    return on_progress


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    run_plainly(STUDY, folder)
    return folder


def test_by_default_scored_runs_and_chosen_lambdas_come_back_without_training(whole, monkeypatch):
    results = analysis.load(whole)
    chosen = shown_as_chosen(results.path)
    assert 1 < len(chosen) < len(results.path)
    assert len(results.tuning) == 2
    assert with_weights(whole) == chosen | set(results.runs["key"])
    forbid_training(monkeypatch)
    scores = {
        run.key: run.test_score for run in [*results.runs.itertuples(), *results.path.itertuples()]
    }
    for key in with_weights(whole):
        test = depthsep.data(results, key).test
        outputs = depthsep.network(results, key)(torch.tensor(test.x)).detach().numpy()[:, 0]
        score = 1 - np.mean((outputs - test.y) ** 2) / test.y.var()
        assert score == pytest.approx(scores[key], abs=1e-4)


@pytest.mark.slow
def test_the_rules_choose_across_blocks_starts_and_searched_sizes(tmp_path):
    base = {key: value for key, value in PATH.items() if key != "samples"} | {"epsilon": 0.6}
    searched = {"sample_search": {"min": 15, "max": 30}, "lambdas": LAMBDAS[::2]}
    listed = {"samples": 15, "starts": ["random", "spectral"], "lambdas": LAMBDAS[1::2]}
    run_plainly({"separation": [base | searched, base | listed]}, tmp_path)
    path = analysis.load(tmp_path).path
    assert with_weights(tmp_path) == shown_as_chosen(path, 0.6) < set(path["key"])


def test_a_network_that_the_oracle_picks_only_among_starts_is_chosen():
    columns = ["key", "start", "cost", "train_loss", "val_loss", "oracle_loss"]
    rows = [
        ("beaten", "random", 2, 0.5, 1, 1),  # off the frontier once the other start is offered
        ("next best", "random", 5, 0.3, 2, 2),
        ("never", "random", 6, 0.2, 3, 3),
        ("rival", "spectral", 1, 0.4, 4, 4),
    ]
    same = {"task": "t", "d": 2, "samples": 9, "seed": 0, "hidden_layers": 2, "solver": "descent"}
    path = pd.DataFrame(rows, columns=columns).assign(
        **same, status="ok", lam=1, train_error=1, relative_error=1
    )
    assert chosen_keys(path, 0.1, 2) == {"beaten", "next best", "rival"}


@pytest.mark.parametrize("runs", [3, 8])
def test_a_stopped_study_ends_with_the_same_networks(whole, tmp_path, runs):
    with pytest.raises(KeyboardInterrupt):
        depthsep.run(STUDY, tmp_path, executor="process", on_progress=stop_after(runs))
    stopped, stored = analysis.load(tmp_path), len(records(tmp_path))
    assert set(stopped.path["key"]) <= with_weights(tmp_path)
    assert run_plainly(STUDY, tmp_path) == len(records(whole)) - stored > 0
    assert {f.name for f in tmp_path.glob("runs/*")} == {f.name for f in whole.glob("runs/*")}


@pytest.mark.parametrize("keep_weights", [None, True])
def test_a_study_stopped_before_it_chose_trains_nothing_again(
    whole, tmp_path, monkeypatch, keep_weights
):
    def stop(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Store, "decide_weights", stop)
        run_plainly(STUDY, tmp_path)
    everything = with_weights(tmp_path)
    assert run_plainly(STUDY, tmp_path, keep_weights=keep_weights) == 0
    assert with_weights(tmp_path) == (everything if keep_weights else with_weights(whole))
    assert not [*tmp_path.glob("runs/*.undecided")]


def test_nothing_is_dropped_while_a_failed_run_could_change_the_choice(
    whole, tmp_path, monkeypatch
):
    real = execute.run_stack

    def fails_at_one_lambda(specs, sources):
        pairs = zip(specs, real(specs, sources), strict=True)
        return [failure(MemoryError()) if spec.lam == 1 else result for spec, result in pairs]

    with monkeypatch.context() as patched, pytest.raises(depthsep.RunsFailedError):
        patched.setattr(execute, "run_stack", fails_at_one_lambda)
        run_plainly({"separation": PATH}, tmp_path)
    assert len(with_weights(tmp_path)) == len(LAMBDAS) - 1
    assert run_plainly(STUDY, tmp_path) > 0
    assert with_weights(tmp_path) == with_weights(whole)


def test_a_path_on_which_every_run_diverges_has_no_choice(tmp_path):
    diverging = PATH | {"samples": 20, "training": {"steps": 20, "width": 16, "lr": 1e30}}
    run_plainly({"separation": [diverging, PATH | {"lambdas": 1e-3}]}, tmp_path)
    path = analysis.load(tmp_path).path
    assert set(path["status"]) == {"ok", "diverged"}
    assert with_weights(tmp_path) == set(path.query("status == 'ok'")["key"])


def test_true_keeps_every_lambda_for_good(whole, tmp_path):
    folder, results = shutil.copytree(whole, tmp_path / "out"), analysis.load(whole)
    everything = {*results.runs["key"], *results.path["key"]}
    assert run_plainly(STUDY, folder, keep_weights=True) == len(everything - with_weights(whole))
    assert run_plainly(STUDY, folder) == 0
    assert with_weights(folder) == everything


def test_false_keeps_none_and_the_default_does_not_train_for_them(tmp_path):
    run_plainly(STUDY | {"keep_weights": False}, tmp_path)
    assert run_plainly(STUDY, tmp_path) == 0
    assert not with_weights(tmp_path)
    assert not (tmp_path / "earlier").exists()


def test_a_released_study_without_weights_resumes_without_training(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/results_v1", tmp_path / "out")
    untuned = analysis.load(folder).manifests[0]["config"]["grid"] | {"tune": None}
    assert run_plainly({"grid": untuned}, folder) == 0


def test_deleted_weights_are_not_missed_and_damaged_ones_are_made_again(whole, tmp_path):
    folder = shutil.copytree(whole, tmp_path / "out")
    deleted, damaged, *_ = sorted(shown_as_chosen(analysis.load(folder).path))
    (folder / f"runs/{deleted}.safetensors").unlink()
    (folder / f"runs/{damaged}.safetensors").write_bytes(b"")
    assert [run_plainly(STUDY, folder) for _ in range(2)] == [1, 0]
    assert with_weights(folder) == with_weights(whole) - {deleted}


def test_wide_networks_are_dropped_while_the_study_runs(tmp_path, monkeypatch):
    size = Store.undecided_bytes
    monkeypatch.setattr(Store, "undecided_bytes", lambda *given: 10_000 * size(*given))
    wide = PATH | {"samples": [10, 20], "training": {"steps": 1, "widths": [8, 8]}}
    held = []
    depthsep.run(
        {"separation": wide},
        tmp_path,
        executor="process",
        report=False,
        on_progress=lambda _: held.append(len(with_weights(tmp_path))),
    )
    assert max(held) < 2 * len(LAMBDAS) - 1
    assert held[-1] == len(with_weights(tmp_path))


def test_large_weights_have_the_checksum_that_every_format_stores():
    weights = np.random.default_rng(0).bytes(2_500_000)
    assert weights_checksum(weights) == checksum({"bytes": weights.hex()})
