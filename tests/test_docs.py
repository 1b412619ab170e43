"""The manual's snippets run, and its names exist."""

import doctest
import inspect
import pkgutil
import posixpath
import re
import runpy
import shlex
import shutil
import subprocess
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

import analysis
import depthsep
from analysis.store import schema
from study.config.files import parse_config
from study.config.schema import Config
from tests.helpers import ROOT, TINY, run_plainly
from tests.helpers import depthsep as command
from trainables import results as run_results
from trainables.data.tabular.options import TableOptions
from trainables.sections import Section

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
TEXT = {page.relative_to(ROOT).as_posix(): page.read_text("utf-8") for page in PAGES}
RELEASED = {
    path.stem: path.read_text("utf-8") for path in sorted(ROOT.glob("tests/fixtures/snippets_*.md"))
}


def snippets(language):
    found = {
        code: name
        for name, text in (RELEASED | TEXT).items()
        for code in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    }
    return [pytest.param(code, id=name) for code, name in found.items()]


PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (depthsep, analysis.tables, analysis.figures, analysis.rules)
    for name in module.__all__
    if inspect.isfunction(getattr(module, name))
}
STARTS_RAY = "depthsep.result_grid"  # tests/depthsep/test_on_ray.py runs its example


SMALL_STUDY = {
    "grid": {
        "tasks": "sparse_parity",
        "hidden_layers": [1, 2],
        "budgets": 200,
        "seeds": 0,
        "training": TINY,
        "tune": {"trials": 2},
    },
    "separation": {
        "dims": 2,
        "samples": 30,
        "seeds": 0,
        "lambda_trials": 3,
        "solver": "convex",
        "convex": {"max_rounds": 3},
        "training": {"steps": 300},
    },
    "theory": {"dims": [4, 8]},
}


@pytest.fixture(scope="module")
def todays_results(tmp_path_factory):
    """Some snippets train a run again, which only the code and machine that made it can match."""
    folder = tmp_path_factory.mktemp("results")
    run_plainly(SMALL_STUDY, folder)
    return folder


@pytest.fixture
def beside_results(todays_results, tmp_path, monkeypatch):
    shutil.copytree(todays_results, tmp_path / "results/default")
    shutil.copytree(ROOT / "tests/fixtures/model_v1", tmp_path / "houses")
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
@pytest.mark.usefixtures("unrendered")
@pytest.mark.parametrize("code", snippets("python"))
def test_python_snippets_run(code, beside_results):
    exec(code, {"__name__": __name__})


@pytest.mark.slow
@pytest.mark.usefixtures("unrendered")
@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_function_documents_its_parameters_columns_and_an_example(name, beside_results):
    text = inspect.getdoc(PUBLIC[name])
    explained = re.findall(r"^    \**(\w+): ", re.split("Returns:|Raises:", text)[0], re.MULTILINE)
    assert explained == list(inspect.signature(PUBLIC[name]).parameters)
    example = "".join(line.source for line in doctest.DocTestParser().get_examples(text))
    assert f"{name}(" in example
    names = {
        "analysis": analysis,
        "pandas": pd,
        "depthsep": depthsep,
        "results": depthsep.load("results/default"),
    }
    if name != STARTS_RAY:
        exec(example, names)
    if name.startswith("analysis.tables.") and name != "analysis.tables.to_latex":
        assert isinstance(names["table"], pd.DataFrame)
        assert set(names["table"].columns) <= set(re.findall(r"`(\w+)`", text))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_page_for_a_paper_compiles_as_shown(beside_results):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", TEXT["docs/how-to/paper.md"], re.DOTALL))
    exec(blocks["python"], {})
    Path("paper.tex").write_text(blocks["latex"])
    log = subprocess.check_output(["pdflatex", "-halt-on-error", "paper"], stdin=subprocess.DEVNULL)
    assert b"Overfull" not in log
    assert Path("paper.pdf").exists()


@pytest.mark.parametrize("code", snippets("yaml"))
def test_yaml_snippets_are_configs(code):
    assert parse_config(YAML(typ="safe").load(code)).resolved()


@pytest.mark.parametrize("page", TEXT)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r'(?:\]\(|src=")(?!https:)([^)#"]*)#?([^)"]*)', TEXT[page]):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def subclasses(kind):
    return [each for child in kind.__subclasses__() for each in (child, *subclasses(child))]


def test_every_key_is_named_as_code_on_its_page():
    def as_code(*pages):
        spans = re.findall(r"(?<!`)`([^`\n]+)`", "".join(TEXT[f"docs/{p}"] for p in pages))
        return set(re.findall(r"\w+", " ".join(spans)))

    ours = [kind for kind in subclasses(Section) if not kind.__module__.startswith("tests")]
    in_tables = {key for kind in TableOptions.__mro__ if kind in ours for key in kind.model_fields}
    in_configs = {
        key for kind in ours if kind not in TableOptions.__mro__ for key in kind.model_fields
    }
    assert set(Config.model_fields) <= in_configs
    assert in_configs <= as_code("reference/config.md", "how-to/grid.md", "how-to/tune.md")
    assert in_tables <= as_code("reference/tables.md", "how-to/tables.md", "how-to/fit.md")


def test_the_contents_lead_to_every_page():
    linked = {
        posixpath.normpath(f"docs/{file}")
        for file in re.findall(r"\]\((.*?)\)", TEXT["docs/README.md"])
    }
    assert linked == set(TEXT) - {"README.md", "docs/README.md"}


def test_no_column_is_declared_twice():
    assert len({column.name for column in schema.COLUMNS}) == len(schema.COLUMNS)


@pytest.mark.parametrize(
    ("table", "result"),
    [
        ("grid", run_results.GridResult),
        ("baselines", run_results.BoostingResult),
        ("path", run_results.PathResult),
        ("theory", run_results.TheoryResult),
        ("certificates", run_results.CertificateResult),
        ("least_errors", run_results.LeastErrorResult),
    ],
)
def test_every_field_of_a_result_is_a_column(table, result):
    assert {field.name for field in fields(result)} - {
        "started",
        "curve",
        "weights",
        "layers",
        "function",
    } <= set(schema.dtypes(table))


def test_the_lemma_table_names_real_code():
    table = TEXT["docs/findings/norm-method.md"].split("| statement |")[1].split("\n\n")[0]
    names = re.findall(r"`([\w.]+)`", table)
    assert names
    for name in names:
        package = "analysis" if name.startswith(("rules.", "tables.")) else "trainables"
        assert callable(pkgutil.resolve_name(f"{package}.{name}"))


def test_the_findings_keep_only_files_that_a_study_refreshes():
    script = runpy.run_path(str(ROOT / "docs/findings/refresh.py"))
    for folder in (ROOT / "docs/findings/data").glob("*/"):
        assert {file.name for file in folder.iterdir()} == script["STUDIES"][folder.name].files


def test_the_generated_pages_are_up_to_date():
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert TEXT[f"docs/reference/{name}"] == text


@pytest.mark.slow
@pytest.mark.usefixtures("unrendered", "few_teachers")
def test_the_tutorial_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    needing_a_compiler = []
    for language, code in re.findall(r"```(\w+)\n(.*?)```", TEXT["docs/tutorial.md"], re.DOTALL):
        if language == "py":
            exec(code, {})
        elif language != "sh":
            briefly = code.replace("{lr: 0.01}", "{lr: 0.01, max_epochs: 10}")
            Path({"yaml": "question.yaml", "c": "main.c"}[language]).write_text(briefly, "utf-8")
        for program, *arguments in map(shlex.split, code.splitlines() if language == "sh" else []):
            if program == "depthsep":
                command(*arguments)
            else:
                needing_a_compiler.append([program, *arguments])
    assert Path("depth.pdf").exists()
    assert Path("question/figures/variants.pdf").exists()
    if not shutil.which("cc"):
        pytest.skip("the tutorial's last step needs a C compiler")
    printed = [subprocess.check_output(line, text=True) for line in needing_a_compiler]
    assert printed[-1] == "0\n"
