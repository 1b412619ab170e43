"""One bad run costs one run, and the true cause is given."""

import os
import pty
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import analysis
from study.config.files import parse_config
from study.planning.plan import make_plan
from tests.helpers import alive, command_with, descendants, run_plainly, start, wait_until
from tests.study.faulty import assert_same_as_without_ray, custom, write
from trainables.errors import InputError


def errors(folder):
    return analysis.load(folder / "out").runs.set_index("seed")["error"].dropna().to_dict()


@pytest.mark.ray
def test_each_fault_costs_its_own_run_alone_and_the_reader_may_leave(tmp_path):
    """Every run also opens files beside its task and at home. test_in_flight.py counts deaths."""
    config = custom(tmp_path, 8)
    arguments = write(tmp_path, config)
    (tmp_path / "home").mkdir()
    (tmp_path / "home/mine.txt").write_text("at home")
    (tmp_path / "beside.txt").write_text("beside")
    faults = ("raise2", "exit3", "jam5")
    for flag in faults:
        (tmp_path / flag).touch()
    constants = {"study.execution.run_queue.MOST_DEATHS": 1}
    home = str(tmp_path / "home")
    with start(
        *arguments, "--time-limit", 3, "--workers", 1, constants=constants, HOME=home
    ) as process:
        process.stdout.readline()
        process.stdout.close()  # as `| head -1` does
        assert re.fullmatch("error: 3 runs failed.*\n", process.stderr.read())
        assert process.wait() == 1
    found = errors(tmp_path)
    assert list(found) == [2, 3, 5]
    assert found[2] == "RuntimeError: no <data> today"
    assert found[3].startswith("its worker died 1 time: it exited")
    assert found[5] == "it was still running at the time limit of 3 s"
    assert "worker process has died" in (tmp_path / "out/report.md").read_text("utf-8")
    for flag in faults:
        (tmp_path / flag).unlink()
    (tmp_path / "home").rename(tmp_path / "no home")
    assert run_plainly(config, tmp_path / "out", tmp_path) == 3
    assert_same_as_without_ray(tmp_path, config)


@pytest.mark.ray
def test_a_closed_terminal_leaves_nothing_behind(tmp_path):
    arguments = write(tmp_path, custom(tmp_path, 2))
    (tmp_path / "hang1").touch()
    screen, terminal = pty.openpty()
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        process = subprocess.Popen(
            [*command_with({}), *arguments, "--workers", "1"],
            stdout=terminal,
            stderr=terminal,
            env=os.environ | {"TMPDIR": scratch, "TERM": "xterm", "COLUMNS": "300"},
            start_new_session=True,
            # Tests that run under nohup would pass on its deafness to a closed terminal.
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        )
        os.close(terminal)
        shown, deadline = b"", time.monotonic() + 240
        try:
            while b" of 2 runs, about" not in shown:
                assert time.monotonic() < deadline, shown[-1000:]
                shown += os.read(screen, 65536)
            ray = descendants(process)
            assert [*Path(scratch).glob("ds*/session_latest")]
        finally:
            os.close(screen)
            os.killpg(process.pid, signal.SIGHUP)
            status = process.wait(timeout=120)
        assert status == 130
        assert not [*Path(scratch).glob("ds*")]
    wait_until(lambda: not alive(ray), 30)


@pytest.mark.slow
@pytest.mark.isolated
@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import os\nos._exit(0)", "crashed with exit status 0"),
        ("def f(rows): pass", r"it must be a function of \(rows, generator"),
        ("import ctypes\ndef f(rows, random):\n    ctypes.string_at(0)", "signal 11.*at line 3"),
        ("def f(rows, random):\n    while True: pass", "after 1 s, at line 2.*time_limit"),
    ],
)
def test_a_task_that_crashes_or_hangs_in_the_start_up_check_is_refused(tmp_path, code, message):
    (tmp_path / "t.py").write_text(code)
    limit = {"time_limit": 1} if "while" in code else {}
    with pytest.raises(InputError, match=f"grid.tasks: t.py:f: .*{message}"):
        make_plan(parse_config({"grid": {"tasks": "t.py:f"}} | limit), tmp_path)
