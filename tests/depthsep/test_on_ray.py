"""The library on a real Ray. Each script has a process of its own, as a user's would."""

import os
import re
import struct
import subprocess
import sys
from pathlib import Path

from tensorboardX.proto.event_pb2 import Event

import depthsep
from tests.helpers import ROOT, assert_only_loopback, traced


def run_script(script, folder, prefix=()):
    done = subprocess.run(
        [*prefix, sys.executable, script],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout, done.stderr


def test_twice_in_a_thread_with_callbacks_and_on_the_users_ray(tmp_path):
    script, trace = Path(__file__).with_name("on_ray.py"), tmp_path / "trace"
    assert run_script(script, tmp_path, traced(trace)) == ("done\n", "")
    assert_only_loopback(trace)


def scalars(event_file):
    """TensorBoard's records are a length, its checksum, an event and its checksum."""
    raw, at = event_file.read_bytes(), 0
    while at < len(raw):
        (length,) = struct.unpack_from("<Q", raw, at)
        yield from Event.FromString(raw[at + 12 : at + 12 + length]).summary.value
        at += length + 16


def test_the_example_script(tmp_path):
    script = ROOT / "examples/explore.py"
    assert not re.search(r"\b(import|from) (study|trainables)|\._", script.read_text("utf-8"))
    run_script(script, tmp_path)
    out = tmp_path / "results/explore"
    assert {path.name for path in out.glob("*.png")} == {"along_a_line.png", "optuna_history.png"}
    logs = [*out.glob("tune/1/*/events.out.tfevents.*")]
    assert len(logs) == len(depthsep.load(out).path)
    for log in logs:
        tags = [value.tag for value in scalars(log)]
        for metric in ("val_score", "train_loss", "epoch"):
            assert tags.count(f"ray/tune/{metric}") > 10
