"""The real command on a real, local Ray."""

import ntpath
import os
import posixpath
import random
import re
import signal
import subprocess
import time

import pandas as pd
import pytest

from study.execution import launch
from tests.helpers import (
    COMMAND,
    TINY,
    alive,
    assert_only_loopback,
    depthsep,
    descendants,
    end,
    finish,
    records,
    run_plainly,
    start,
    traced,
    wait_until,
)
from tests.study.faulty import assert_same_as_without_ray, custom, write

KILLS = int(os.environ.get("DEPTHSEP_TEST_KILLS", "2"))
CONFIG = {
    "grid": {"hidden_layers": [1, 2], "budgets": 300, "seeds": [0, 1], "training": TINY},
    "separation": {
        "dims": 2,
        "samples": 50,
        "seeds": 0,
        "lambda_trials": 5,
        "training": {"steps": 100},
    },
}


def test_a_study_is_quiet_tidy_on_loopback_and_equal_to_plain_calls(tmp_path):
    arguments, home = write(tmp_path, CONFIG), tmp_path / "home"
    home.mkdir()
    for shadow in ("analysis", "trainables", "random"):
        (tmp_path / f"{shadow}.py").write_text("raise SystemExit('the user file was imported')")
    trace = tmp_path / "trace"
    process = start(*arguments, "--workers", 2, cwd=tmp_path, prefix=traced(trace), HOME=str(home))
    wait_until(lambda: records(tmp_path / "out"))
    ray = descendants(process)
    out, err = finish(process)
    assert err == ""
    assert re.fullmatch(
        r"(\d+/18 runs, about .* left\n)+18 runs: 18 trained.*\n\n"
        r"Read with care.*\n\nUnder a parameter budget.*\n  .*png\n\nOn sawtooth.*\n  .*png\n\n"
        r"Report: .*html\n",
        out,
    )
    assert not [*home.iterdir()]
    wait_until(lambda: not alive(ray), 20)
    assert_same_as_without_ray(tmp_path, CONFIG)
    assert_only_loopback(trace)


def test_a_private_home_hides_the_real_one_on_every_system(tmp_path):
    with launch.environment(launch.private_home(tmp_path)):
        assert posixpath.expanduser("~") == ntpath.expanduser("~") == str(tmp_path)
    assert (tmp_path / "ray_bootstrap_config.yaml").exists()


def test_a_killed_worker_is_replaced_and_a_raising_task_is_retried_next_time(tmp_path):
    config = custom(tmp_path, 4)
    arguments = (*write(tmp_path, config), "--workers", 1)
    (tmp_path / "die1").touch()
    (tmp_path / "raise2").touch()
    out, _ = depthsep(*arguments, status=1)
    assert "1 failed: RuntimeError: no <data> today" in out
    assert not (tmp_path / "die1").exists()
    assert pd.read_csv(tmp_path / "out/grid.csv")["status"].tolist() == ["ok", "ok", "failed", "ok"]
    (tmp_path / "raise2").unlink()
    assert run_plainly(config, tmp_path / "out", tmp_path) == 1
    assert_same_as_without_ray(tmp_path, config)


def test_signals_and_kills_lose_nothing_and_repeat_nothing(tmp_path):
    config, out = custom(tmp_path, 60 * (KILLS + 2)), tmp_path / "out"
    arguments, rng, kept = write(tmp_path, config), random.Random(0), {}
    for number in [signal.SIGINT, signal.SIGTERM, *[signal.SIGKILL] * KILLS]:
        (tmp_path / "slow").touch()
        process = start(*arguments, "--workers", 2)
        if number == signal.SIGKILL and rng.random() < 0.6:
            time.sleep(rng.uniform(1, 8))  # most likely during start-up
        else:
            wait_until(lambda kept=kept: len(records(out)) > len(kept))
            time.sleep(rng.uniform(0, 0.05))
        ray = descendants(process)
        try:
            if number == signal.SIGKILL:
                process.kill()
                process.wait()
            else:
                (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
                assert "run the same command again" in finish(process, 130)[1]
                wait_until(lambda ray=ray: not alive(ray), 30)
        finally:
            end(ray)
            process.communicate()
        assert records(out).items() >= kept.items()
        kept = records(out)
    (tmp_path / "slow").unlink()
    assert f"{len(kept):,} already stored" in depthsep(*arguments)[0]
    assert records(out).items() >= kept.items()
    assert_same_as_without_ray(tmp_path, config)


def test_a_disk_that_fills_mid_study_is_a_clear_error(tmp_path):
    arguments = write(tmp_path, custom(tmp_path, 3))
    if os.geteuid() or subprocess.run(["unshare", "-m", "true"], check=False).returncode:
        pytest.skip("needs the right to mount a tiny disk")
    (tmp_path / "out").mkdir()
    mount = 'mount -t tmpfs -o size=24k tmpfs "$0" && exec "$@"'
    command = ["unshare", "-m", "sh", "-c", mount, tmp_path / "out", *COMMAND, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert done.returncode == 1
    assert re.fullmatch(
        "error: .*No space left.*run the same command again to resume.\n", done.stderr
    )
