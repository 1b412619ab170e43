"""What the benchmarks share: their size, and timing the real command."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import psutil
import scipy

COMMAND = [sys.executable, str(Path(__file__).parent.parent / "study" / "run.py")]

T = TypeVar("T")


def size(full: T, tiny: T) -> T:
    return tiny if "--tiny" in sys.argv else full


def with_interval(differences: pd.Series) -> str:
    """The mean over tables, with its 95% interval."""
    if len(differences) < 2:
        return f"{differences.mean():+.4f}"
    low, high = scipy.stats.ttest_1samp(differences, 0).confidence_interval()
    return f"{differences.mean():+.4f} [{low:+.4f}, {high:+.4f}]"


@dataclass
class Usage:
    seconds: float = 0.0
    driver_bytes: dict[float, int] = field(default_factory=dict)
    """The memory of the command's own process, by the time at which it was measured."""
    worker_bytes: int = 0


def measure(*arguments: object) -> Usage:
    usage, began = Usage(), time.perf_counter()
    process = psutil.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):  # a process may end at any moment, and this one is awaited
            usage.driver_bytes[time.time()] = process.memory_info().rss
            workers = [child.memory_info().rss for child in process.children(recursive=True)]
            usage.worker_bytes = max([usage.worker_bytes, *workers])
            process.wait(timeout=0.5)
    if process.wait():
        raise SystemExit(f"depthsep {arguments} failed")
    usage.seconds = time.perf_counter() - began
    return usage


def run_config(config: dict[str, Any], folder: Path, *flags: object) -> Usage:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(json.dumps(config))
    return measure("run", folder / "config.yaml", "--out", folder, *flags)


def run_times(folder: Path) -> tuple[pd.Series, pd.Series]:
    """The Unix times at which the folder's runs began, and at which they ended."""
    runs = pd.DataFrame(
        json.loads(path.read_text())["result"] for path in folder.glob("runs/*.json")
    )
    return runs["started"], runs["started"] + runs["seconds"]


def training_seconds(folder: Path) -> float:
    """From the start of the first run to the end of the last."""
    starts, ends = run_times(folder)
    return float(ends.max() - starts.min())
