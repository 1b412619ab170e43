"""The manual's snippets run, and its names exist."""

import pkgutil
import re
import shutil

import pytest
from ruamel.yaml import YAML

import analysis
from study.config import schema as config
from study.config.files import parse_config
from study.tabular.options import TableOptions
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TEXT = {page.name: page.read_text("utf-8") for page in PAGES}


def snippets(language):
    return [
        pytest.param(code, id=name)
        for name, text in TEXT.items()
        for code in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    ]


@pytest.mark.parametrize("code", snippets("python"))
def test_python_snippets_run(code, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "tests/fixtures/results_v1", tmp_path / "results/default")
    shutil.copytree(ROOT / "tests/fixtures/model_v1", tmp_path / "houses")
    monkeypatch.chdir(tmp_path)
    exec(code, {})


@pytest.mark.parametrize("code", snippets("yaml"))
def test_yaml_snippets_are_configs(code):
    assert parse_config(YAML(typ="safe").load(code)).resolved()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", TEXT[page.name])
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_key_column_and_function_is_documented():
    sections = [*config.Section.__subclasses__(), TableOptions]
    keys = {key for section in sections for key in section.model_fields}
    results = analysis.load(ROOT / "tests/fixtures/results_v1")
    columns = {*results.runs, *results.path, *results.tuning, *results.theory, *results.curves}
    functions = {*analysis.tables.__all__, *analysis.figures.__all__, *analysis.rules.__all__}
    words = set(re.findall(r"\w+", TEXT["config.md"] + TEXT["data.md"] + TEXT["results.md"]))
    assert (keys | columns | functions) - words == set()


def test_the_lemma_table_names_real_code_and_tests():
    table = TEXT["method.md"].split("| statement |")[1]
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/*/test_*.py"))
    for name in re.findall(r"`([\w.]+)`", table):
        if name.startswith("test_"):
            assert f"def {name}(" in tests
        else:
            package = "analysis" if name.startswith(("rules.", "tables.")) else "trainables"
            package += {"cost": ".models", "bounds": ".theory", "constructions": ".theory"}.get(
                name.split(".")[0], ""
            )
            assert callable(pkgutil.resolve_name(f"{package}.{name}"))
