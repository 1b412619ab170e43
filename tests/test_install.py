"""The Makefile and the cluster's recipes, with stand-ins for whatever would reach the network."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from ruamel.yaml import YAML

from tests.helpers import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make and a shell")


def executable(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def python_of_version(folder, minor):
    code = f"import sys; sys.version_info = (3, {minor}, 0); exec(sys.argv[2])"
    return executable(folder / f"python3.{minor}", f'exec {sys.executable} -c "{code}" "$@"')


@pytest.fixture
def make(tmp_path):
    (tmp_path / "depthsep").mkdir()
    for name in ("Makefile", "pyproject.toml", "constraints.txt", "depthsep/__init__.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}

    def call(*arguments):
        command = ["make", "--silent", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return call


@pytest.mark.parametrize("minor", [10, 15])
def test_a_python_out_of_range_gets_one_clear_line(make, tmp_path, minor):
    done = make(f"PYTHON={python_of_version(tmp_path, minor)}")
    (line,) = [line for line in done.stderr.splitlines() if not line.startswith("make")]
    assert line.startswith(f"depthsep needs Python 3.11 to 3.14, not 3.{minor}.")
    assert not (tmp_path / ".venv").exists()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["requires-python"] == ">=3.11,<3.15"


@pytest.mark.slow
def test_a_failed_or_unusable_environment_blocks_no_retry(make, tmp_path):
    without_pip = f'[ "$1" = -m ] || exit 0; {sys.executable} "$@" --without-pip; exit 1'
    assert make(f"PYTHON={executable(tmp_path / 'python', without_pip)}").returncode
    assert not (tmp_path / ".venv").exists()

    executable(tmp_path / ".venv/bin/python", "exit 1")
    assert make("venv", f"PYTHON={sys.executable}").returncode == 0
    subprocess.run([tmp_path / ".venv/bin/python", "-c", "import pip"], check=True)
    assert make("venv", "PYTHON=false").returncode == 0  # one that works is kept
    assert len([*tmp_path.glob(".venv.*/bin/python")]) == 1


def test_torch_comes_from_pypi_with_progress_unless_the_cpu_build_is_asked_for(make, tmp_path):
    executable(tmp_path / ".venv/bin/python", '[ "$3" != install ] || echo "$@"')
    install = "-m pip install --constraint constraints.txt"
    assert make("install").stdout.splitlines() == [f"{install} --editable ."]
    (tmp_path / ".venv/.installed").unlink()
    first, _ = make("install", "TORCH=cpu").stdout.splitlines()
    assert first == f"{install} --index-url https://download.pytorch.org/whl/cpu torch"


@pytest.mark.parametrize("has_gpu", [False, True])
def test_only_a_node_with_a_gpu_installs_cuda(tmp_path, has_gpu):
    executable(tmp_path / "venv/bin/pip", 'echo "$@"')
    executable(tmp_path / "bin/nvidia-smi", "exit 0" if has_gpu else "exit 9")
    (tmp_path / "depthsep").mkdir()
    commands = YAML(typ="safe").load(ROOT / "cluster.yaml")["setup_commands"]
    script = "\n".join(command for command in commands if "pip install" in command)
    env = {"HOME": str(tmp_path), "PATH": str(tmp_path / "bin")}
    calls = subprocess.check_output(["/bin/sh", "-ec", script], env=env, text=True).splitlines()
    assert ["whl/cpu" in call for call in calls] == ([False] if has_gpu else [True, False])


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {canonicalize_name(Requirement(line).name) for line in project["dependencies"]}
    ours = {"analysis", "depthsep", "study", "trainables"}
    code = "".join(path.read_text("utf-8") for top in ours for path in (ROOT / top).rglob("*.py"))
    imported = set(
        re.findall(r"(?m)^ *(?:from (?=\S+ import )|import (?=\S+(?: as \w+)?$))(\w+)", code)
    )
    owners = metadata.packages_distributions()
    for name in imported - ours - sys.stdlib_module_names:
        assert declared & {*map(canonicalize_name, owners[name])}, name
