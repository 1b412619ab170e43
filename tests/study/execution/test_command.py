"""The real command on a real, local Ray."""

import ntpath
import os
import posixpath
import random
import re
import signal
import subprocess
import time
from contextlib import suppress

import pandas as pd
import psutil
import pytest

import analysis
from study.execution import ray_adapter
from tests.helpers import (
    SOUND_TASK,
    TINY,
    alive,
    assert_only_loopback,
    command_with,
    depthsep,
    descendants,
    end,
    finish,
    niceness_of_workers,
    records,
    run_plainly,
    start,
    traced,
    wait_until,
)
from tests.study.faulty import assert_same_as_without_ray, custom, write

# Harsher: DEPTHSEP_TEST_KILLS=20 DEPTHSEP_TEST_WORKER_KILLS=30 make test ARGS='-k kill'
KILLS = int(os.environ.get("DEPTHSEP_TEST_KILLS", "1"))
WORKER_KILLS = int(os.environ.get("DEPTHSEP_TEST_WORKER_KILLS", "1"))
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


@pytest.mark.ray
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
    assert re.fullmatch(r"(\d+ of .*runs.*\n)+18 runs: 18 trained(?s:.*)\nReport: .*html\n", out)
    assert not [*home.iterdir()]
    wait_until(lambda: not alive(ray), 20)
    assert_same_as_without_ray(tmp_path, CONFIG)
    assert_only_loopback(trace)


def test_a_private_home_hides_the_real_one_on_every_system(tmp_path):
    with ray_adapter.environment(ray_adapter.private_home(tmp_path)):
        assert posixpath.expanduser("~") == ntpath.expanduser("~") == str(tmp_path)
    assert (tmp_path / "ray_bootstrap_config.yaml").exists()


def kill_a_worker(process, rng):
    """It may be starting, training or idle."""
    while True:
        assert process.poll() is None, process.communicate()
        with suppress(psutil.NoSuchProcess, IndexError):
            titles = {each: each.cmdline()[0] for each in descendants(process)}
            workers = [
                each for each, title in titles.items() if re.match("ray::(?!.*Agent)", title)
            ]
            return rng.choice(workers).kill()


@pytest.mark.ray
def test_signals_and_kills_lose_nothing_and_repeat_nothing(tmp_path):
    config, out = custom(tmp_path, 50 * (KILLS + 2) + 20 * WORKER_KILLS), tmp_path / "out"
    arguments, rng, kept = write(tmp_path, config), random.Random(0), {}
    (tmp_path / "slow").touch()

    def wait_for_a_record():
        count = len(records(out))
        wait_until(lambda: len(records(out)) > count)

    for number in [signal.SIGINT, *[signal.SIGKILL] * KILLS]:
        # Ray would wait a minute for a worker that was killed as it started.
        patience = {"RAY_worker_register_timeout_seconds": "6"}
        process = start(
            *arguments, "--workers", 1, prefix=["nice", "-n", "1"], constants=SOUND_TASK, **patience
        )
        if number == signal.SIGKILL and rng.random() < 0.6:
            time.sleep(rng.uniform(1, 8))  # most likely during start-up
        else:
            wait_for_a_record()
        if number == signal.SIGINT:
            assert niceness_of_workers(process) == {min(os.nice(0) + 1, 19)}
            for _ in range(WORKER_KILLS):
                time.sleep(rng.uniform(0, 2))
                kill_a_worker(process, rng)
            wait_for_a_record()
        time.sleep(rng.uniform(0, 0.05))
        ray = descendants(process)
        try:
            if number == signal.SIGKILL:
                process.kill()
                process.wait()
            else:
                os.killpg(process.pid, number)
                assert re.fullmatch("Interrupted.*same command again.*\n", finish(process, 130)[1])
                wait_until(lambda ray=ray: not alive(ray), 30)
        finally:
            end(ray)
            process.communicate()
        assert records(out).items() >= kept.items()
        kept = records(out)
    assert set(analysis.load(out).runs["status"]) == {"ok"}
    (tmp_path / "slow").unlink()
    assert run_plainly(config, out, tmp_path) == len(config["grid"]["seeds"]) - len(kept)
    assert records(out).items() >= kept.items()
    assert_same_as_without_ray(tmp_path, config)


@pytest.mark.slow
@pytest.mark.usefixtures("unrendered")
def test_the_command_counts_failed_and_stored_runs(tmp_path):
    arguments = write(tmp_path, custom(tmp_path, 4))
    (tmp_path / "raise2").touch()
    assert "1 failed: RuntimeError: no <data> today" in depthsep(*arguments, status=1)[0]
    assert pd.read_csv(tmp_path / "out/grid.csv")["status"].tolist() == ["ok", "ok", "failed", "ok"]
    (tmp_path / "raise2").unlink()
    assert "1 trained, 3 already stored" in depthsep(*arguments)[0]


@pytest.mark.slow
def test_a_disk_that_fills_mid_study_is_a_clear_error(tmp_path):
    grid = {"tasks": "smooth_regression", "hidden_layers": 1, "budgets": 50, "training": TINY}
    arguments = write(tmp_path, {"grid": grid | {"seeds": [*range(9)]}})
    if os.geteuid() or subprocess.run(["unshare", "-m", "true"], check=False).returncode:
        pytest.skip("needs the right to mount a tiny disk")
    (tmp_path / "out").mkdir()
    mount = 'mount -t tmpfs -o size=24k tmpfs "$0" && exec "$@"'
    without_ray = command_with({"study.execution.runner._runs_in_process": "lambda *_: True"})
    command = ["unshare", "-m", "sh", "-c", mount, tmp_path / "out", *without_ray, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert done.returncode == 1
    assert re.fullmatch(
        "error: .*No space left.*run the same command again to resume.\n", done.stderr
    )
