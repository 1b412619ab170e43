"""What is too large for the machine is refused before it takes the memory."""

import os
import re
import subprocess
import sys
import tempfile
from unittest.mock import Mock

import pytest

import depthsep
from study.execution import machine
from tests.helpers import COMMAND, ROOT
from trainables import shortages

pytestmark = pytest.mark.slow

REFUSE = """
import sys, resource, psutil, depthsep
run, room = depthsep.run, psutil.Process().memory_info().vms + 400_000_000
import ray
resource.setrlimit(resource.RLIMIT_AS, (room + 600_000_000, -1))
resource.setrlimit(resource.RLIMIT_CPU, (60, -1))
for path in sys.argv[1:]:
    try:
        run(path)
    except depthsep.InputError as error:
        print(error)
"""


def command_after(setup, *arguments, cwd, mounts=False):
    """Run the command after a line of shell, whose mounts no other process sees."""
    private = ["unshare", "-m"] if mounts else []
    if mounts and (os.geteuid() or subprocess.run([*private, "true"], check=False).returncode):
        pytest.skip("needs the right to mount")
    command = [*private, "sh", "-c", f'{setup} && exec "$@"', "sh", *COMMAND, *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, check=False, timeout=400)


def doubling(pattern):
    return "a0: &a0 {x: 1}\n" + "".join(pattern.format(i + 1, i) for i in range(40))


CONFIGS = {
    doubling("a{0}: &a{0} [*a{1}, *a{1}]\n"): "too large",
    doubling("a{0}: &a{0} {{<<: [*a{1}, *a{1}]}}\n"): "nested more than 50",
    "a: &a " + "x" * 9000 + "\nb: [" + "*a, " * 9000 + "]": "too large",
    "grid: " + "[" * 1000 + "]" * 1000: "nested more than 50",
    "grid: " + "[" * 60 + "]" * 60: "nested more than 50",
    "grid: {tasks: {name: 't.py:f', loop: &loop [*loop]}}": "contains itself",
    "grid: {tasks: {name: sparse_parity, bits: 1e6}}": "too small",
    "grid: {tasks: {name: sparse_parity, bits: 1e9}, budgets: 1e10}": "GB of memory",
    "separation: {tasks: {name: teacher, units: 1e9}}": "GB of memory",
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_huge_configs_are_refused_under_a_cap_on_memory(tmp_path):
    paths = [tmp_path / f"{number}.yaml" for number in range(len(CONFIGS))]
    for path, text in zip(paths, CONFIGS, strict=True):
        path.write_text(text)
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    out = subprocess.check_output([sys.executable, "-c", REFUSE, *paths], cwd=tmp_path, env=env)
    for line, message in zip(out.decode().splitlines(), CONFIGS.values(), strict=True):
        assert message in line


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ("echo 100000 100000 > cpu.max", b"on 1 worker."),
        ("echo 1500000000 > memory.max", b"on 1 worker."),
        ("echo 400000000 > memory.max", b"this machine has 0.4 GB"),
    ],
)
def test_a_containers_limits_count(tmp_path, limits, expected):
    mock = f"mount -t tmpfs tmpfs /sys/fs/cgroup && (cd /sys/fs/cgroup && {limits})"
    done = command_after(mock, "--preset", "published", "--dry-run", cwd=tmp_path, mounts=True)
    assert expected in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("0::/jobs/7/step", "jobs/7/memory.max"),
        ("4:memory:/job", "memory/job/memory.limit_in_bytes"),
    ],
)
def test_the_cap_of_a_nested_cgroup_counts(tmp_path, monkeypatch, line, file):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("1000000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "own").write_text(f"5:cpu:/other\n{line}\n")
    monkeypatch.setattr(shortages, "_CGROUPS", tmp_path)
    monkeypatch.setattr(shortages, "_OWN_CGROUPS", tmp_path / "own")
    assert machine.memory_bytes() == 10**9
    with pytest.raises(depthsep.StudyError, match=r"memory.* 1 GB"):
        depthsep.run({"theory": {"dims": 2}}, tmp_path / "out", executor="tune")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "granted", [{"MEM_PER_NODE": 900}, {"MEM_PER_CPU": 300, "CPUS_ON_NODE": 3}]
)
def test_a_slurm_jobs_memory_counts_without_a_cgroup(tmp_path, monkeypatch, granted):
    for name, value in granted.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert machine.memory_bytes() == 900 * 2**20
    with pytest.raises(depthsep.InputError, match=r"has 0\.9 GB"):
        depthsep.run({"grid": {"budgets": "20M"}}, tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize(
    ("kilobytes", "arguments"),
    [(1_000_000, ["run"]), (400_000, ["report", "."]), (200_000, ["pick", "."])],
)
def test_a_cap_on_virtual_memory_is_named_in_one_line(tmp_path, kilobytes, arguments):
    done = command_after(f"ulimit -v {kilobytes}", *arguments, cwd=tmp_path)
    assert done.returncode == 1
    assert re.fullmatch(b"error: .*memory.*ulimit.*\n", done.stderr)


@pytest.mark.parametrize(
    "error", [MemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory")]
)
def test_memory_that_runs_out_later_is_our_own_error(tmp_path, monkeypatch, error):
    monkeypatch.setattr("depthsep.running.make_plan", Mock(side_effect=error))
    with pytest.raises(depthsep.StudyError, match="memory"):
        depthsep.run("smoke", tmp_path)
    monkeypatch.setattr("depthsep.running.make_plan", Mock(side_effect=KeyError("a bug")))
    with pytest.raises(KeyError):
        depthsep.run("smoke", tmp_path)


def test_a_full_temporary_disk_is_named_in_one_line(tmp_path):
    with tempfile.TemporaryDirectory(dir="/tmp") as tiny:
        mount = f"mount -t tmpfs -o size=8k tmpfs {tiny} && export TMPDIR={tiny}"
        done = command_after(mount, "--preset", "smoke", cwd=tmp_path, mounts=True)
    assert done.returncode == 1
    assert re.fullmatch(f"error: No space .*{tiny}.*\n", done.stderr.decode())
    assert not [*tmp_path.iterdir()]


def test_a_ray_that_starts_too_slowly_ends_the_study_with_a_message(tmp_path, monkeypatch):
    slow = Exception("The current node timed out during startup. This could happen because")
    monkeypatch.setattr("ray.init", Mock(side_effect=slow))
    with pytest.raises(depthsep.StudyError, match="busy"):
        depthsep.run({"theory": {"dims": 4}}, tmp_path, executor="tune")
