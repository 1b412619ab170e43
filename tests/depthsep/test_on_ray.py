"""The library on a real Ray. The script has a process of its own, as a user's would."""

import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from tensorboardX.proto.event_pb2 import Event

import depthsep
from tests.helpers import ROOT, assert_only_loopback, traced


def scalars(event_file):
    """TensorBoard's records are a length, its checksum, an event and its checksum."""
    raw, at = event_file.read_bytes(), 0
    while at < len(raw):
        (length,) = struct.unpack_from("<Q", raw, at)
        yield from Event.FromString(raw[at + 12 : at + 12 + length]).summary.value
        at += length + 16


@pytest.mark.ray
def test_a_users_script_and_the_example(tmp_path):
    script, example = Path(__file__).with_name("on_ray.py"), ROOT / "examples/explore.py"
    assert not re.search(r"\b(import|from) (study|trainables)|\._", example.read_text("utf-8"))
    done = subprocess.run(
        [*traced(tmp_path / "trace"), sys.executable, script, example],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert re.fullmatch(r"\d+ runs are logged in .*\ndone\n", done.stdout)
    out = tmp_path / "results/explore"
    assert {path.name for path in out.glob("*.png")} == {"along_a_line.png", "optuna_history.png"}
    logs = [*out.glob("tune/1/*/events.out.tfevents.*")]
    assert len(logs) == len(depthsep.load(out).path)
    for log in logs:
        tags = [value.tag for value in scalars(log)]
        for metric in ("val_score", "train_loss", "epoch"):
            assert tags.count(f"ray/tune/{metric}") > 10
    assert_only_loopback(tmp_path / "trace")
