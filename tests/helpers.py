"""Ways to run the product, and simulated results."""

import io
import logging
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, chdir, nullcontext, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import psutil
import pytest

import depthsep as library
from depthsep import cli
from depthsep.commands import signals, terminal
from study.execution import runner

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, str(ROOT / "study" / "run.py")]
STRACE = shutil.which("strace")
TIMINGS = ["seconds", "seconds_to_threshold"]
SOUND_TASK = {"trainables.config.isolation.check_in_child": "lambda check, *_: check()"}
"""Spares a task the process that checks it, which takes seconds to import torch."""
TINY = {"max_epochs": 12, "train_rows": 100, "test_rows": 50}


def command_with(constants):
    """The command, with some of the package's names given other values, so that it waits less."""
    constants = SOUND_TASK | constants
    lines = [
        f"import {name.rpartition('.')[0]}; {name} = {value}" for name, value in constants.items()
    ]
    script = "\n".join(["import depthsep.cli", *lines, "depthsep.cli.main()"])
    return [sys.executable, "-P", "-c", f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{script}"]


def start(*args, cwd=None, prefix=(), constants=None, **env):
    """Start the command in a process of its own, where it trains on Ray."""
    return subprocess.Popen(
        [*prefix, *(command_with(constants) if constants else COMMAND), *map(str, args)],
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


def depthsep(*args, status=0, cwd=".", **env):
    """Run the command in this process, without Ray, and return its output and its errors."""
    out, err, log = io.StringIO(), io.StringIO(), logging.getLogger("depthsep")
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(sys, "argv", ["depthsep", *map(str, args)])
        patch.setattr(terminal, "take_over", lambda: log.setLevel(logging.INFO))
        patch.setattr(signals, "as_interrupts", nullcontext)
        patch.setattr(log, "handlers", [logging.StreamHandler(out)])
        patch.setattr(runner, "_runs_in_process", lambda *given: not given[2].address)
        stack.enter_context(joblib.parallel_config("sequential"))
        for name, value in env.items():
            patch.setenv(name, value)
        for context in (chdir(cwd), redirect_stdout(out), redirect_stderr(err)):
            stack.enter_context(context)
        stack.callback(log.setLevel, log.level)
        with pytest.raises(SystemExit) as stop:
            cli.main()
    assert stop.value.code == status, out.getvalue() + err.getvalue()
    return out.getvalue(), err.getvalue()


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


def processes_of(job):
    """Those in the job's session, which orphans stay in."""
    found = []
    for process in psutil.process_iter():
        with suppress(ProcessLookupError):
            if os.getsid(process.pid) == job.pid:
                found.append(process)
    return alive(found)


def niceness_of_workers(job):
    def training():
        found = set()
        for process in processes_of(job):
            with suppress(psutil.NoSuchProcess):
                if re.match(r"ray::(\w*MLP|ResourceTrainable|Inner)", " ".join(process.cmdline())):
                    found.add(process.nice())
        return found

    return wait_until(training)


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
        "objective": "train_error",
    }.items():
        path[loss] = path.get(loss, path[error])
    return path


def take_step(engine, rates, rows):
    """Take one step, and return each network's loss from before it."""
    return [*map(float, engine.steps([rates], [rows])[0])]
