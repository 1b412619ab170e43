"""One bad run costs one run, and the true cause is given."""

import os
import pty
import random
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import pytest

import analysis
from analysis.errors import InputError
from study.config.files import parse_config
from study.planning.plan import make_plan
from tests.helpers import COMMAND, TINY, alive, depthsep, descendants, finish, start, wait_until
from tests.study.faulty import assert_same_as_without_ray, custom, write

WORKER_KILLS = int(os.environ.get("DEPTHSEP_TEST_WORKER_KILLS", "4"))


def errors(folder):
    return analysis.load(folder / "out").runs.set_index("seed")["error"].dropna().to_dict()


def test_a_run_that_exits_hangs_or_jams_fails_alone(tmp_path):
    arguments = write(tmp_path, custom(tmp_path, 30))
    for flag in ("exit3", "hang17", "jam29"):
        (tmp_path / flag).touch()
    depthsep(*arguments, "--time-limit", 6, status=1)
    found = errors(tmp_path)
    assert list(found) == [3, 17, 29]
    assert found[3].startswith("its worker died 4 times: it exited")
    assert found[17] == found[29] == "it was still running at the time limit of 6 s"
    assert "worker process has died" in (tmp_path / "out/report.md").read_text("utf-8")


def test_an_overdue_run_is_named_and_a_closed_terminal_leaves_nothing_behind(tmp_path):
    arguments = write(tmp_path, custom(tmp_path, 20))
    (tmp_path / "hang7").touch()
    screen, terminal = pty.openpty()
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        process = subprocess.Popen(
            [*COMMAND, *arguments],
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
            while b"19/20 runs, 1 run far overdue" not in shown:
                assert time.monotonic() < deadline, shown[-1000:]
                shown += os.read(screen, 65536)
            ray = descendants(process)
            assert [*Path(scratch).glob("ds*/session_latest")]
        finally:
            os.close(screen)
            os.killpg(process.pid, signal.SIGHUP)
            status = process.wait(timeout=120)
        assert status == 130
        assert re.search(rb"Far overdue: task.py:make.* seed=7 settings=custom\. ", shown)
        assert not [*Path(scratch).glob("ds*")]
    wait_until(lambda: not alive(ray), 30)


def test_workers_killed_at_random_moments_fail_no_run(tmp_path):
    config, rng = custom(tmp_path, 40 * WORKER_KILLS), random.Random(0)
    (tmp_path / "slow").touch()
    process, kills = start(*write(tmp_path, config), "--workers", 2), 0
    wait_until(lambda: [*tmp_path.glob("worker-*")])
    while kills < WORKER_KILLS:
        time.sleep(rng.uniform(0, 4))
        assert process.poll() is None, process.communicate()
        try:  # starting, training or idle
            workers = [
                each for each in descendants(process) if each.cmdline()[0].startswith("ray::")
            ]
            rng.choice([each for each in workers if "Agent" not in each.cmdline()[0]]).kill()
        except (psutil.NoSuchProcess, IndexError):
            continue
        kills += 1
    (tmp_path / "slow").unlink()
    assert finish(process)[1] == ""
    assert_same_as_without_ray(tmp_path, config)


def test_a_task_opens_files_beside_itself_and_at_home_and_its_reader_may_leave(tmp_path):
    for folder in ("tasks", "home"):
        (tmp_path / folder).mkdir()
    (tmp_path / "tasks/scale.txt").write_text("3")
    (tmp_path / "home/shift.txt").write_text("2")
    (tmp_path / "tasks/t.py").write_text(
        "import pathlib\n"
        "SCALE = float((pathlib.Path(__file__).parent / 'scale.txt').read_text())\n"
        "def make(rows, generator):\n"
        "    shift = float(pathlib.Path('scale.txt').read_text())\n"
        "    shift += float(pathlib.Path('~/shift.txt').expanduser().read_text())\n"
        "    return [[i] for i in range(rows)], [SCALE * i + shift for i in range(rows)]\n"
    )
    grid = {"tasks": "tasks/t.py:make", "hidden_layers": 1, "budgets": 50, "training": TINY}
    with start(*write(tmp_path, {"grid": grid}), HOME=str(tmp_path / "home")) as process:
        process.stdout.readline()
        process.stdout.close()  # as `| head -1` does
        assert (process.stderr.read(), process.wait()) == ("", 0)
    assert analysis.load(tmp_path / "out").runs["status"].tolist() == ["ok"] * 3
    assert (tmp_path / "out/report.html").exists()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import os\nos._exit(0)", "crashed with exit status 0"),
        ("import ctypes\ndef f(rows, random):\n    ctypes.string_at(0)", "signal 11.*at line 3"),
        ("def f(rows, random):\n    while True: pass", "after 1 s, at line 2.*time_limit"),
    ],
)
def test_a_task_that_crashes_or_hangs_in_the_start_up_check_is_refused(tmp_path, code, message):
    (tmp_path / "t.py").write_text(code)
    limit = {"time_limit": 1} if "while" in code else {}
    with pytest.raises(InputError, match=f"grid.tasks: t.py:f: .*{message}"):
        make_plan(parse_config({"grid": {"tasks": "t.py:f"}} | limit), tmp_path)
