"""What a released format stored must open for ever. Never regenerate these fixtures."""

import shutil

import pandas as pd
import pytest

import analysis
import depthsep
from analysis.report.writing import write_report
from depthsep.predicting import predict_file
from study.tabular.options import ReadOptions
from tests.helpers import ROOT

FIXTURES = ROOT / "tests/fixtures"


@pytest.mark.parametrize("version", [1, 2])
def test_results_open_whole(tmp_path, version):
    folder = shutil.copytree(FIXTURES / f"results_v{version}", tmp_path / "results")
    results = analysis.load(folder)
    assert results.missing.empty
    frames = sorted((FIXTURES / f"results_v{version}_frames").iterdir())
    assert len(frames) >= 5
    for frame in frames:
        expected = pd.read_csv(frame).dropna(axis=1, how="all")
        found = getattr(results, frame.stem)[expected.columns].astype(expected.dtypes.to_dict())
        pd.testing.assert_frame_equal(found, expected)
    assert "Under a parameter budget" in " ".join(write_report(folder))


def test_format_2_networks_open_with_their_sizes():
    results = analysis.load(FIXTURES / "results_v2")
    for key, params in results.runs[["key", "params"]].to_numpy():
        assert sum(p.numel() for p in depthsep.network(results, key).parameters()) == params


def test_a_format_2_model_predicts_as_it_did(tmp_path):
    model = FIXTURES / "model_v2"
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
