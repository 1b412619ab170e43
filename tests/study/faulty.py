"""A study whose task misbehaves whenever a file in its folder tells it to."""

import json

import pandas as pd

import analysis
from tests.helpers import TIMINGS, TINY, run_plainly

TASK = """
import ctypes, os, pathlib, time, torch

def make(rows, generator, folder: str, d=2):
    seed, folder = generator.initial_seed(), pathlib.Path(folder)
    if rows != 256:  # not the driver's probe
        if (folder / f"raise{seed}").exists():
            raise RuntimeError("no <data> today")
        if (folder / f"exit{seed}").exists():
            os._exit(3)
        while (folder / f"hang{seed}").exists():
            time.sleep(0.1)
        if (folder / f"jam{seed}").exists():
            ctypes.PyDLL(None).sleep(1000)  # holds Python's lock
        if (folder / "home").exists():
            beside = pathlib.Path(__file__).with_name("beside.txt").read_text()
            assert beside == pathlib.Path("beside.txt").read_text() == "beside"
            assert pathlib.Path("~/mine.txt").expanduser().read_text() == "at home"
        (folder / f"worker-{os.getpid()}").touch()
        while (folder / "hold").exists():
            import ray
            (folder / f"node-{ray.get_runtime_context().get_node_id()}").touch()
            time.sleep(0.1)
        time.sleep(0.1 * (folder / "slow").exists())
    x = torch.randn(rows, d, generator=generator)
    return x, x.sum(1)
"""


def write(folder, config):
    (folder / "task.py").write_text(TASK)
    (folder / "config.yaml").write_text(json.dumps(config))
    return "run", folder / "config.yaml", "--out", folder / "out"


def custom(folder, seeds):
    task = {"name": "task.py:make", "folder": str(folder)}
    grid = {
        "tasks": task,
        "hidden_layers": 1,
        "budgets": 50,
        "seeds": [*range(seeds)],
        "training": TINY,
    }
    return {"grid": grid}


def assert_same_as_without_ray(folder, config):
    for flag in ("slow", "hold"):
        (folder / flag).unlink(missing_ok=True)
    run_plainly(config, folder / "plain", folder)
    for name in ("runs", "path"):
        frames = (getattr(analysis.load(folder / out), name) for out in ("out", "plain"))
        incidental = [*TIMINGS, "folder", "node"]
        pd.testing.assert_frame_equal(
            *(f.drop(columns=incidental, errors="ignore") for f in frames), check_exact=True
        )
