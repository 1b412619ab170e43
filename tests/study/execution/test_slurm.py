"""The Slurm script, with stand-ins for `srun` and `scontrol` that make this machine one node."""

import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil
import pytest

from tests.helpers import (
    ROOT,
    command_with,
    end,
    finish,
    niceness_of_workers,
    processes_of,
    records,
    run_plainly,
    wait_until,
)
from tests.study.faulty import assert_same_as_without_ray, custom, write

WITHOUT_REPORT = command_with({"depthsep.running.write_and_log_report": "lambda *_: None"})
STAND_INS = {
    "srun": 'echo "$RAY_AUTH_TOKEN" >> tokens; exec "${@: -3}"',
    # Ray takes 127.0.0.1 to mean that it should look for another address.
    "scontrol": 'if [[ $1 == show ]]; then echo NodeAddr=127.0.1.1; else echo "$@" > asked; fi',
    "depthsep": f'exec {shlex.join(WITHOUT_REPORT)} "$@"',
}
ALLOCATION = {"SLURM_JOB_NUM_NODES": "1", "SLURM_CPUS_ON_NODE": "3", "SLURMD_NODENAME": "node"}
ALLOCATION["SLURM_MEM_PER_CPU"] = "1000"


def ray_nodes(job):
    """The flags of each `ray start` that the job has running."""
    lines = []
    for process in processes_of(job):
        with suppress(psutil.NoSuchProcess):
            lines.append(process.cmdline())
    return [dict(pairwise(line)) for line in lines if "--block" in line]


@pytest.mark.ray
@pytest.mark.skipif(sys.platform != "linux", reason="Slurm runs on Linux")
def test_a_job_outlasts_its_neighbour_and_requeues_itself(tmp_path, request):
    config, out, commands = custom(tmp_path, 2), tmp_path / "out", tmp_path / "bin"
    config["engine"] = "autograd"
    arguments = write(tmp_path, config)[1:]
    commands.mkdir()
    for name, code in STAND_INS.items():
        (commands / name).write_text(f"#!/bin/bash\n{code}\n")
        (commands / name).chmod(0o755)
    env = {name: value for name, value in os.environ.items() if not name.startswith("SLURM")}
    env |= ALLOCATION | {"NUMBA_DISABLE_JIT": "1"}  # or each new cluster compiles the kernels
    env["PATH"] = f"{commands}:{Path(sys.executable).parent}:{env['PATH']}"

    def submit(job_id):
        job = subprocess.Popen(
            ["bash", ROOT / "examples" / "slurm.sbatch", *arguments],
            cwd=tmp_path,
            env=env | {"SLURM_JOB_ID": str(job_id)},
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        request.addfinalizer(lambda: end(processes_of(job)))
        return job

    job_id = os.getpid()  # it decides a port, and other tests may run beside this one
    (tmp_path / "hang1").touch()
    job = submit(job_id)
    wait_until(lambda: records(out) or job.poll() is not None)
    finished = records(out)
    assert len(finished) == 1, finish(job)
    assert niceness_of_workers(job) == {os.nice(0)}
    head, worker = sorted(ray_nodes(job), key=lambda flags: flags["--num-cpus"])
    assert (head["--num-cpus"], worker["--num-cpus"], worker["--num-gpus"]) == ("0", "3", "0")
    assert int(worker["--memory"]) + int(worker["--object-store-memory"]) == 3000 * 2**20
    folders = [Path(node["--temp-dir"]).parent for node in (head, worker)]
    assert [folder.stat().st_mode & 0o777 for folder in folders] == [0o700, 0o700]

    # A second job starts its own Ray on the node, and is refused the folder.
    neighbour = submit(job_id + 1)
    assert "Another depthsep is running" in finish(neighbour, status=2)[1]
    wait_until(lambda: not processes_of(neighbour))
    assert len(ray_nodes(job)) == 2

    job.send_signal(signal.SIGUSR1)
    asked = tmp_path / "asked"
    assert wait_until(lambda: asked.exists() and asked.read_text()) == f"requeue {job_id}\n"
    job.terminate()  # Slurm would signal every process, but the script must not count on that
    finish(job, status=-signal.SIGTERM)
    wait_until(lambda: not processes_of(job))
    assert not any(folder.exists() for folder in folders)

    (tmp_path / "hang1").unlink()
    assert run_plainly(config, out, tmp_path) == 1
    assert finished.items() < records(out).items()
    assert len(set((tmp_path / "tokens").read_text().split())) == 2
    assert_same_as_without_ray(tmp_path, config)
