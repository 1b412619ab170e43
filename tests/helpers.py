"""Ways to run the product, and simulated results."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import depthsep as library

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, str(ROOT / "study" / "run.py")]
STRACE = shutil.which("strace")
TIMINGS = ["seconds", "seconds_to_threshold"]
TINY = {"max_epochs": 12, "train_rows": 100, "test_rows": 50}


def start(*args, cwd=None, prefix=(), **env):
    return subprocess.Popen(
        [*prefix, *COMMAND, *map(str, args)],
        cwd=cwd,
        env=os.environ | env,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )


def finish(process, status=0):
    try:
        out, err = process.communicate(timeout=400)
    finally:
        process.kill()
    assert process.returncode == status, out + err
    assert "Traceback" not in err
    return out, err


def depthsep(*args, status=0, cwd=None, **env):
    return finish(start(*args, cwd=cwd, **env), status)


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def alive(processes):
    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if running(process)]


def end(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def records(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "runs").glob("*.json")}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def traced(trace, calls="connect,bind,sendto,sendmmsg"):
    """What goes before a command to record its connections, where strace is installed."""
    return ["strace", "-f", "--seccomp-bpf", "-e", f"trace={calls}", "-o", trace] if STRACE else []


def assert_only_loopback(trace):
    if not STRACE:
        pytest.skip("all but the trace of connections passed, and that needs strace")
    text = trace.read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', text))
    assert "127.0.0.1" in addresses
    assert all(re.fullmatch(r"::1|(::ffff:)?127\.[\d.]+", each) for each in addresses), addresses
    assert "htons(53)" not in text


def run_plainly(config, folder, base=ROOT, **options):
    """A whole study in this process, without Ray or a report. Returns how many runs it trained."""
    before = records(folder)
    with chdir(base):
        library.run(config, folder, executor="process", report=False, **options)
    return len(records(folder).items() - before.items())


def simulated_runs(means, seeds=10, budgets=(5000,), sd=0.01, task="smooth_regression", rng=0):
    """Each seed shifts all depths alike, as sharing its data does."""
    rng = np.random.default_rng(rng)
    index = pd.MultiIndex.from_product(
        [budgets, range(seeds), means], names=["budget", "seed", "hidden_layers"]
    )
    runs = index.to_frame(index=False)
    centre = runs["hidden_layers"].map(means) + rng.normal(0, sd, seeds)[runs["seed"]]
    return runs.assign(
        task=task,
        settings="protocol",
        status="ok",
        metric="accuracy" if "parity" in task else "r2",
        width=10,
        params=runs["budget"],
        train_score=1.0,
        val_score=centre + rng.normal(0, sd, len(runs)),
        test_score=centre + rng.normal(0, sd, len(runs)),
        val_samples=600,
        epochs=100,
        epochs_to_threshold=50.0,
        flops_to_threshold=1e9,
        seconds_to_threshold=1.0,
        hit_epoch_cap=False,
        final_train_loss=0.01,
    )


def path_table(rows, **shared):
    """A path table from a few columns; the losses follow the errors."""
    defaults = {"task": "sawtooth", "d": 2, "samples": 100, "hidden_layers": 1, "seed": 0}
    defaults |= {"start": "random", "status": "ok", "solver": "descent", "width": 8, "cost": 1.0}
    defaults |= {"lam": 1e-3, "train_error": 0.01, "relative_error": 0.5}
    path = pd.DataFrame([defaults | shared | row for row in rows])
    for loss, error in {
        "train_loss": "train_error",
        "val_loss": "relative_error",
        "oracle_loss": "relative_error",
    }.items():
        path[loss] = path.get(loss, path[error])
    return path
