"""The two trainables in real Tuners. The script has a process of its own, as a user's would."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, depthsep


@pytest.mark.ray
@pytest.mark.usefixtures("unrendered")
def test_a_users_own_tuners_and_the_report_on_them(tmp_path):
    script, example = Path(__file__).with_name("own_tuners.py"), ROOT / "examples/tune_study.py"
    done = subprocess.run(
        [sys.executable, script, example, ROOT],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT), "HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert done.returncode == 0, done.stderr
    depthsep("report", *sorted(tmp_path.glob("*MLP_*/depthsep")), "--out", tmp_path / "report")
    assert "stopped 1 of" in (tmp_path / "report/report.md").read_text("utf-8")
