import json
import os
import re
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import analysis
from study.execution import ray_adapter
from tests.helpers import (
    ROOT,
    assert_only_loopback,
    contents,
    depthsep,
    finish,
    records,
    run_plainly,
    start,
    traced,
    wait_until,
)
from tests.study.faulty import assert_same_as_without_ray, custom, write
from tests.trainables.tabular.tables import csv, homes
from trainables.errors import RunsFailedError

TOKEN = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "only-for-this-test"}
QUICK_HEALTH_CHECKS = {
    "RAY_health_check_initial_delay_ms": "500",
    "RAY_health_check_period_ms": "300",
}


@pytest.fixture
def cluster():
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch:
        Path(scratch, "ray").mkdir()
        env = os.environ | ray_adapter.SETTINGS | ray_adapter.QUICK_START | QUICK_HEALTH_CHECKS
        env |= ray_adapter.private_home(Path(scratch)) | TOKEN
        env |= {"RAY_TMPDIR": scratch, "RAY_USAGE_STATS_REPORT_URL": "off"}
        env["RAY_worker_niceness"] = "0"  # as the guide says, or a busy machine starves the nodes
        script = [sys.executable, Path(__file__).with_name("ray_nodes.py")]
        with subprocess.Popen(
            script, env=env, cwd=scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as nodes:

            def tell(line):
                print(line, file=nodes.stdin, flush=True)
                assert nodes.stdout.readline() == "done\n"

            yield nodes.stdout.readline().strip(), tell


@pytest.mark.ray
def test_nodes_join_and_die_mid_study_and_then_the_head_does(cluster, tmp_path):
    """One death of its worker would fail a run here, so the death of its node must not count."""
    (address, tell), config, out = cluster, custom(tmp_path, 2), tmp_path / "out"
    constants = {
        "study.execution.run_queue.MOST_DEATHS": 1,
        "depthsep.running.write_and_log_report": "lambda *_: None",
    }
    arguments = (*write(tmp_path, config), "--address", address)
    (tmp_path / "hold").touch()  # runs wait, so that each node is in the middle of one
    process = start(*arguments, "--wait", 300, constants=constants, **TOKEN)
    for package in ("analysis", "depthsep", "study", "trainables"):  # nodes have what they are sent
        (tmp_path / f"{package}.py").write_text("raise ImportError('not on this node')")
    for nodes in (1, 2):
        tell(f"add {tmp_path}")
        wait_until(lambda nodes=nodes: len([*tmp_path.glob("node-*")]) == nodes)
    assert not records(out)
    tell("remove")
    (tmp_path / "hold").unlink()
    assert finish(process)[1] == ""
    assert_same_as_without_ray(tmp_path, config)

    (tmp_path / "homes.csv").write_text(csv(homes(60)))
    fit = "fit", tmp_path / "homes.csv", "--target", "price", "--max-params", "2K"
    process = start(
        *fit, "--out", tmp_path / "fit", "--address", address, constants=constants, **TOKEN
    )
    wait_until(lambda: records(tmp_path / "fit"))
    tell("behead")
    _, err = finish(process, status=1)
    assert set(analysis.load(tmp_path / "fit").tuning["status"]) == {"ok"}
    assert re.fullmatch("error: .*head at .* has stopped.*run the same command again.*\n", err)


@pytest.mark.ray
def test_an_empty_cluster_localhost_a_missing_package_and_a_wrong_token(cluster, tmp_path):
    (address, tell), trace = cluster, tmp_path / "trace"
    (tmp_path / "numba.py").write_text("raise ModuleNotFoundError(\"No module named 'numba'\")")
    arguments = (*write(tmp_path, {"theory": {"dims": 2}}), "--address")
    localhost = address.replace("127.0.1.1", "localhost")
    assert "too small" in finish(start(*arguments, address, "--wait", 0, **TOKEN), status=2)[1]
    assert not (tmp_path / "out").exists()
    tell(f"add {tmp_path}")
    outgoing = traced(trace, "connect,sendto,sendmmsg")  # a driver listens to its cluster's nodes
    out, _ = finish(start(*arguments, localhost, prefix=outgoing, **TOKEN), status=1)
    assert "1 failed: ModuleNotFoundError: No module named 'numba'" in out
    assert "kernels.py" in analysis.load(tmp_path / "out").theory["traceback"].item()
    wrong = TOKEN | {"RAY_AUTH_TOKEN": "another"}
    assert "could not join" in finish(start(*arguments, localhost, **wrong), status=2)[1]
    assert_only_loopback(trace)


def test_an_unreachable_address_is_a_clear_error(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        _, err = depthsep("--preset", "smoke", status=2, cwd=tmp_path, RAY_ADDRESS=address)
    assert f"cannot reach a Ray head at {address}" in err


def test_the_cluster_file_fits_rays_schema_and_stays_closed():
    script = (
        "import json, yaml; from ray.autoscaler._private.util import validate_config;"
        "config = yaml.safe_load(open('cluster.yaml')); validate_config(config); "
        "print(json.dumps(config))"
    )
    config = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT))
    template = YAML(typ="safe").load(ROOT / "examples/aws/head_role.yaml")["Resources"]
    head = config["available_node_types"]["head"]["node_config"]
    assert head["IamInstanceProfile"]["Name"] in template["Profile"]["Properties"].values()
    (policy,) = template["Role"]["Properties"]["Policies"]
    (ending,) = (
        s for s in policy["PolicyDocument"]["Statement"] if "Terminate" in str(s["Action"])
    )
    assert [*ending["Condition"]["StringEquals"].values()] == [config["cluster_name"]]
    assert "security_group" not in config["provider"]
    assert any("-c constraints.txt" in command for command in config["setup_commands"])
    for role in ("head", "worker"):
        command = config[f"{role}_start_ray_commands"][-1]
        assert "RAY_AUTH_MODE=token" in command
        assert "RAY_worker_niceness=0 ~/venv/bin/ray start" in command
        assert "0.0.0.0" not in command


@pytest.mark.slow
@pytest.mark.parametrize("state", ["finished", "unfinished", "failed", "empty", "copy fails"])
def test_the_guides_teardown_waits_for_every_result(tmp_path, state):
    guide = (ROOT / "docs/how-to/cluster.md").read_text("utf-8")
    (script,) = [code for code in re.findall(r"```\n(.*?)```", guide, re.S) if "ray down" in code]
    head, commands, config = tmp_path / "out", tmp_path / "bin", custom(tmp_path, 2)
    write(tmp_path, config)
    run_plainly(config, tmp_path / "results/cluster", tmp_path)  # from an earlier cluster
    earlier = contents(tmp_path / "results/cluster")
    if state == "failed":
        (tmp_path / "raise1").touch()
    head.mkdir()
    if state != "empty":
        with suppress(RunsFailedError):
            run_plainly(config, head, tmp_path)
    if state == "unfinished":
        min(head.glob("runs/*")).unlink()
    copy = f'cp -R {head}/. "$4"; exit {int(state == "copy fails")}'
    stand_ins = {
        "ray": f"case $1 in down) touch down;; rsync-down) {copy};; esac",
        "depthsep": "true",  # as `report` succeeds on an unfinished study
        "python": f'exec {sys.executable} "$@"',
    }
    commands.mkdir()
    for name, code in stand_ins.items():
        (commands / name).write_text(f"#!/bin/sh\n{code}\n")
        (commands / name).chmod(0o755)
    env = {"PATH": f"{commands}:/usr/bin:/bin", "PYTHONPATH": str(ROOT)}
    subprocess.run(["/bin/sh", "-c", script], cwd=tmp_path, env=env, check=False)
    assert (tmp_path / "down").exists() == (state == "finished")
    assert contents(tmp_path / "results/cluster") == earlier
