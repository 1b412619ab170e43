"""What format version 1 stored must open for ever. Never regenerate these fixtures."""

import shutil

import pandas as pd
import pytest

import analysis
from analysis.report.writing import write_report
from depthsep.predicting import predict_file
from study.tabular.options import ReadOptions
from tests.helpers import ROOT

FIXTURES = ROOT / "tests/fixtures"


def test_results_open_whole(tmp_path):
    folder = shutil.copytree(FIXTURES / "results_v1", tmp_path / "results")
    results = analysis.load(folder)
    assert results.missing.empty
    for name in ("runs", "path", "tuning", "theory", "curves"):
        expected = pd.read_csv(FIXTURES / "results_v1_frames" / f"{name}.csv").dropna(
            axis=1, how="all"
        )
        found = getattr(results, name)[expected.columns].astype(expected.dtypes.to_dict())
        pd.testing.assert_frame_equal(found, expected)
    assert "Under a parameter budget" in " ".join(write_report(folder))


def test_a_model_predicts_as_it_did(tmp_path):
    model = FIXTURES / "model_v1"
    predict_file(model, model / "held_out.csv", ReadOptions(), tmp_path / "p.csv")
    right = (
        pd.read_csv(tmp_path / "p.csv")["prediction"]
        == pd.read_csv(model / "held_out.csv")["level"]
    )
    assert right.mean() == pytest.approx(29 / 30)
