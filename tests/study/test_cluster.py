import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from study.execution import launch
from tests.helpers import ROOT, depthsep, finish, records, start, wait_until
from tests.study.test_command import assert_same_as_without_ray, custom, write

TOKEN = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "only-for-this-test"}


@pytest.fixture
def cluster():
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch:
        Path(scratch, "ray").mkdir()
        env = os.environ | launch.SETTINGS | TOKEN
        env |= launch.private_home(Path(scratch)) | {
            "RAY_TMPDIR": scratch,
            "RAY_USAGE_STATS_REPORT_URL": "off",
        }
        script = [sys.executable, Path(__file__).with_name("ray_nodes.py")]
        with subprocess.Popen(
            script, env=env, cwd=scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as nodes:

            def tell(line):
                print(line, file=nodes.stdin, flush=True)
                assert nodes.stdout.readline() == "done\n"

            yield nodes.stdout.readline().strip(), tell


def test_nodes_join_and_die_mid_study_and_the_tables_are_the_same(cluster, tmp_path):
    (address, tell), config, out = cluster, custom(tmp_path, 40), tmp_path / "out"
    arguments = (*write(tmp_path, config), "--address", address)
    assert "too small" in depthsep(*arguments, "--wait", 1, status=2, **TOKEN)[1]

    (tmp_path / "hold").touch()  # runs wait, so that each node is in the middle of one
    process = start(*arguments, "--wait", 300, **TOKEN)
    for nodes in (1, 2):
        tell("add")
        wait_until(lambda nodes=nodes: len([*tmp_path.glob("node-*")]) == nodes)
    assert not records(out)
    tell("remove")
    (tmp_path / "hold").unlink()
    assert finish(process)[1] == ""
    assert_same_as_without_ray(tmp_path, config)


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
    assert "security_group" not in config["provider"]
    assert any("-c constraints.txt" in command for command in config["setup_commands"])
    for role in ("head", "worker"):
        command = config[f"{role}_start_ray_commands"][-1]
        assert "RAY_AUTH_MODE=token" in command
        assert "0.0.0.0" not in command
