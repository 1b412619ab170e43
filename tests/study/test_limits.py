"""What is too large for the machine is refused before it takes the memory."""

import os
import subprocess
import sys

import pytest

from tests.helpers import ROOT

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
        ("echo 900000000 > memory.max", b"on 1 worker."),
        ("echo 400000000 > memory.max", b"this machine has 0.4 GB"),
    ],
)
def test_a_containers_limits_count(tmp_path, limits, expected):
    if os.geteuid() or subprocess.run(["unshare", "-m", "true"], check=False).returncode:
        pytest.skip("needs the right to mount a mock of the cgroup files")
    mock = f'mount -t tmpfs tmpfs /sys/fs/cgroup && (cd /sys/fs/cgroup && {limits}) && exec "$@"'
    arguments = [ROOT / "study/run.py", "--preset", "published", "--dry-run"]
    command = ["unshare", "-m", "sh", "-c", mock, "sh", sys.executable, *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert expected in done.stdout + done.stderr
