"""What a released format stored must open for ever. Never regenerate these fixtures."""

import pickle
import shutil
from io import StringIO

import pandas as pd
import pytest

import analysis
import depthsep
from analysis.report.writing import write_report
from analysis.store.files import FORMAT_VERSION, read_versioned, write_json
from depthsep.fitting.predicting import predict_file
from tests.helpers import ROOT, run_plainly
from trainables.data.tabular.options import ReadOptions

FIXTURES = ROOT / "tests/fixtures"


@pytest.mark.slow
@pytest.mark.usefixtures("unrendered")
@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_results_open_whole(tmp_path, version):
    folder = shutil.copytree(FIXTURES / f"results_v{version}", tmp_path / "results")
    results = analysis.load(folder)
    assert results.missing.empty
    frames = sorted((FIXTURES / f"results_v{version}_frames").iterdir())
    assert len(frames) >= 5
    for frame in frames:
        expected = pd.read_csv(frame, dtype={"test_file": "boolean"}).dropna(axis=1, how="all")
        found = getattr(results, frame.stem)[expected.columns].astype(expected.dtypes.to_dict())
        pd.testing.assert_frame_equal(found, expected)
    assert "Under a parameter budget" in " ".join(write_report(folder))


@pytest.mark.parametrize("version", [2, 3, 4])
def test_stored_networks_open_with_their_sizes(version):
    results = analysis.load(FIXTURES / f"results_v{version}")
    for key, params in results.runs[["key", "params"]].to_numpy():
        assert sum(p.numel() for p in depthsep.network(results, key).parameters()) == params


def test_a_folder_of_release_1_3_has_its_labels_and_a_config_that_finds_its_table(tmp_path):
    folder = shutil.copytree(FIXTURES / "results_v4", tmp_path / "study")
    shutil.copy(FIXTURES / "release_1_2/houses.csv", folder)
    before = analysis.load(folder).runs
    assert "$f$, smooth" in set(before["task_label"])
    run_plainly(folder / "config.yaml", tmp_path / "again")
    again = analysis.load(tmp_path / "again").runs
    cell = ["task", "variant", "settings", "budget", "hidden_layers", "seed"]
    pd.testing.assert_frame_equal(again[cell], before[cell])


def test_a_study_of_release_1_2_keeps_its_networks_of_the_grid(tmp_path):
    folder = shutil.copytree(FIXTURES / "results_v3", tmp_path / "study")
    before = analysis.load(folder).runs.query("task_name != 'table'")
    run_plainly(FIXTURES / "release_1_2/study.yaml", folder)
    assert len(before)
    assert set(before["key"]) <= set(analysis.load(folder).runs["key"])


@pytest.mark.parametrize("version", [2, 3, 4])
def test_a_model_predicts_as_it_did(tmp_path, version):
    model = FIXTURES / f"model_v{version}"
    predict_file(model, model / "held_out.csv", ReadOptions(), tmp_path / "p.csv")
    found, expected = (pd.read_csv(f) for f in (tmp_path / "p.csv", model / "predictions.csv"))
    pd.testing.assert_series_equal(found["prediction"], expected["prediction"], rtol=1e-5)


def test_a_format_1_model_predicts_as_it_did(tmp_path):
    model = FIXTURES / "model_v1"
    predict_file(model, model / "held_out.csv", ReadOptions(), tmp_path / "p.csv")
    right = (
        pd.read_csv(tmp_path / "p.csv")["prediction"]
        == pd.read_csv(model / "held_out.csv")["level"]
    )
    assert right.mean() == pytest.approx(29 / 30)


@pytest.mark.slow
@pytest.mark.parametrize("release", ["1_0", "1_1"])
def test_a_released_study_run_again_is_kept_whole_beside_todays(tmp_path, release):
    stored = FIXTURES / f"release_{release}"
    folder = shutil.copytree(stored / "study", tmp_path / "study")
    before, claims = analysis.load(folder), pd.read_csv(stored / "claims.csv")
    found = analysis.tables.claims(
        before.runs, before.path, before.theory, 0.1, before.certificates
    )
    assert set(claims["claim"]) <= set(found["claim"])
    assert (found["paper"] == "budget").sum() == (claims["paper"] == "budget").sum()
    assert run_plainly(stored / "study.yaml", folder) > 0
    for old, kept in zip(
        before.run_tables, analysis.load(folder / "earlier/1").run_tables, strict=True
    ):
        assert set(old["key"]) == set(kept["key"])


def test_a_fit_of_release_1_1_predicts_as_it_did():
    stored = FIXTURES / "release_1_1"
    folder = stored / "fit"
    expected = pd.read_csv(stored / "predictions.csv")["prediction"]
    rows = pd.read_parquet(stored / "table.parquet")
    assert depthsep.load_model(folder).predict(rows).to_numpy() == pytest.approx(expected, abs=1e-6)
    assert analysis.load(folder).missing.empty


def test_a_model_of_release_1_1_reads_durations_and_zones_as_it_did():
    stored = FIXTURES / "release_1_1/times"
    rows = pd.read_parquet(stored / "rows.parquet")
    expected = pd.read_csv(stored / "predictions.csv")["prediction"]
    assert depthsep.load_model(stored).predict(rows).to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("version", "folds_labels", "in_seconds"),
    [(1, True, False), (2, False, False), (3, False, True)],
)
def test_an_old_model_is_told_how_it_read_text(tmp_path, version, folds_labels, in_seconds):
    folder = shutil.copytree(FIXTURES / f"model_v{version}", tmp_path / "model")
    encoder = depthsep.load_model(folder).encoder
    assert (encoder.folds_labels, encoder.durations_in_seconds) == (folds_labels, in_seconds)
    # `pick` writes back what it read, under today's format.
    path = folder / "model.json"
    write_json(path, read_versioned(path) | {"format_version": FORMAT_VERSION})
    assert depthsep.load_model(folder).encoder == encoder


def test_a_model_that_release_1_1_pickled_gains_the_later_fields():
    folder = FIXTURES / "release_1_1/times"
    old, expected = depthsep.load_model(folder), depthsep.load_model(folder).encoder
    fields = vars(old.encoder)
    del fields["spellings"], fields["folds_labels"], fields["durations_in_seconds"]
    fields["version"] = 2
    (date,) = old.encoder.dates.values()
    del date.zone, date.seconds.held, date.seconds.markers
    assert pickle.loads(pickle.dumps(old)).encoder.model_dump() == expected.model_dump()


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_the_frames_that_a_release_exported_still_give_their_tables(version):
    results = analysis.load(FIXTURES / f"results_v{version}")
    frames = FIXTURES / f"results_v{version}_frames"
    runs, path = pd.read_csv(frames / "runs.csv"), pd.read_csv(frames / "path.csv")
    for table, old, new in [
        (analysis.tables.scores, runs, results.runs),
        (analysis.tables.outcomes, path, results.path),
        (analysis.tables.paper_target, path, results.path),
    ]:
        found, expected = (pd.read_csv(StringIO(table(f).to_csv())) for f in (old, new))
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)
