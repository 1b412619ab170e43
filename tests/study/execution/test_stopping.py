"""A signal at an awkward moment ends the command in one line, and leaves nothing behind."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.helpers import COMMAND, ROOT, end, finish, processes_of, start, wait_until

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends signals")

DEAF = """
import signal, time

def swallow_ctrl_c():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        pass
    time.sleep(60)
"""


@pytest.mark.parametrize("program", [COMMAND, [sys.executable, "-m", "depthsep"]])
@pytest.mark.parametrize("module", ["typer", "torch"])
def test_ctrl_c_during_an_import(tmp_path, program, module):
    (tmp_path / f"{module}.py").write_text(f"{DEAF}\nswallow_ctrl_c()")
    env = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"}
    done = subprocess.run(program, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 130
    assert re.fullmatch("Interrupted.*\n", done.stderr)


def test_a_swallowed_ctrl_c_comes_again_and_a_second_spares_the_tidying(tmp_path):
    (tmp_path / "deaf.py").write_text(
        f"""{DEAF}
def run(arguments):
    try:
        swallow_ctrl_c()
    finally:
        signal.raise_signal(signal.SIGTERM)
        print("tidy")
"""
    )
    constants = {"deaf.unused": 0, "depthsep.commands.app.run": "deaf.run"}
    process = start(cwd=tmp_path, constants=constants, PYTHONPATH=str(tmp_path))
    assert finish(process, status=130)[0] == "tidy\n"


@pytest.mark.ray
@pytest.mark.parametrize("from_python", [False, True])
def test_signals_while_ray_starts_leave_no_agent_and_no_folder(tmp_path, from_python):
    script = "import depthsep; depthsep.run('smoke', executor='tune')"
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        process = subprocess.Popen(
            [sys.executable, "-c", script] if from_python else [*COMMAND, "--preset", "smoke"],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": scratch, "PYTHONPATH": str(ROOT)},
            text=True,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        try:
            wait_until(lambda: [*Path(scratch).glob("ds*/session_latest/logs/*agent*")])
            process.terminate()
            while not from_python and process.poll() is None:
                process.terminate()
                time.sleep(0.05)
            finish(process, status=128 + signal.SIGTERM if from_python else 130)
            assert not [*Path(scratch).glob("ds*")]
            wait_until(lambda: not processes_of(process), 20)
        finally:
            end(processes_of(process))
