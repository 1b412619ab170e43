import json
import re
import shutil
import subprocess
import sys
from functools import partial

import matplotlib
import pandas as pd
import pytest

import analysis
import depthsep
from analysis import figures, formats
from analysis.labels import OPEN
from analysis.report import drawing, headings
from analysis.report.pages import write_pages
from analysis.report.sections import Section
from analysis.report.terms import terms_in
from analysis.report.writing import write_report
from tests.helpers import ROOT, TINY, contents, run_plainly, simulated_runs
from trainables import words

NASTY = r"=1+1<script>$\alpha_{x$|*b* [l](u) 50% #&^~ é 深" + "\u0378"  # no font has the last
CONFIG = {
    "grid": {"tasks": "sparse_parity", "hidden_layers": [1, 2], "budgets": 1500, "training": TINY},
    "separation": {
        "dims": 2,
        "samples": 40,
        "seeds": 0,
        "lambdas": [1e-5, 0.1],
        "training": {"steps": 500},
    },
    "theory": {"dims": [4, 8]},
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    run_plainly(CONFIG, folder)
    return folder


@pytest.fixture
def folder(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "moved")


@pytest.mark.slow
def test_a_moved_folder_reports_without_ray_or_torch_and_user_text_stays_text(folder):
    index = folder / "index.jsonl"
    text = index.read_text()
    for task in ("sparse_parity", "sawtooth"):
        text = text.replace(f'"{task}"', json.dumps(NASTY))
    index.write_text(text)
    script = (
        "import sys; from depthsep.commands.app import app; app(standalone_mode=False); "
        "assert not {'ray', 'torch'} & {*sys.modules}"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "report", folder], cwd=ROOT, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    html, markdown = ((folder / name).read_text("utf-8") for name in ("report.html", "report.md"))
    assert "&lt;script&gt;" in html
    assert "<script" not in html
    assert 'src="figures' not in html
    assert r"\<script\>" in markdown
    assert "[l](u)" not in markdown.replace(r"\[l\](u)", "")
    assert "| 1,500 |" in markdown
    assert "u0378" in markdown
    assert set(pd.read_csv(folder / "grid.csv")["task"]) == {"'" + NASTY}
    assert set(pd.read_parquet(folder / "grid.parquet")["task"]) == {NASTY}
    assert len([*folder.glob("figures/*.png")]) == len([*folder.glob("figures/*.pdf")]) == 6
    if shutil.which("pdflatex"):
        body = "\n\n".join(rf"\input{{tables/{path.name}}}" for path in folder.glob("tables/*.tex"))
        (folder / "all.tex").write_text(
            rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
        )
        subprocess.run(
            ["pdflatex", "-halt-on-error", "all.tex"],
            cwd=folder,
            check=True,
            stdin=subprocess.DEVNULL,
        )


@pytest.mark.usefixtures("unrendered")
@pytest.mark.slow
def test_a_partial_study_says_what_is_missing(folder):
    results = analysis.load(folder)
    for key in [*results.runs["key"][1:], *results.path["key"][1:]]:
        (folder / "runs" / f"{key}.json").unlink()
    (folder / "runs" / f"{results.theory['key'][0]}.json").write_text("{")
    with (folder / "index.jsonl").open("a") as index:
        index.write('{"key": "torn')
    assert "5 grid not run, 3 path not run and 1 theory damaged" in " ".join(write_report(folder))


@pytest.mark.usefixtures("unrendered")
@pytest.mark.slow
def test_a_new_study_clears_old_tables_but_not_the_users_files(tmp_path):
    run_plainly({"theory": {"dims": 4}}, tmp_path)
    write_report(tmp_path)
    (tmp_path / "figures" / "mine.png").write_text("")
    run_plainly({"grid": CONFIG["grid"] | {"training": TINY | {"lr": 1e30}}}, tmp_path)
    assert "6 of 6 runs diverged." in write_report(tmp_path)
    assert [path.name for path in tmp_path.glob("figures/*")] == ["mine.png"]
    assert not (tmp_path / "tables" / "cost_bounds.csv").exists()


def test_several_folders_load_as_one(stored, tmp_path):
    run_plainly({"grid": CONFIG["grid"] | {"seeds": [2, 3]}}, tmp_path)
    results = analysis.load(stored, tmp_path)
    assert results.runs["seed"].tolist() == [0, 1, 2, 3] * 2
    assert results.curves.groupby(["hidden_layers", "seed"])["epoch"].max().tolist() == [12] * 8
    with pytest.raises(analysis.FolderError, match="manifest"):
        analysis.load(tmp_path / "runs")


def test_numbers_are_not_rounded_into_other_numbers():
    assert [words.compact(n) for n in (1500, 1550, 20_000, 999)] == ["1.5K", "1,550", "20K", "999"]
    assert [words.number(n) for n in (1500, 0.5, 1e-6, 2.78e12)] == [
        "1,500",
        "0.500",
        "1e-6",
        "2.78e12",
    ]


def test_formulas_are_made_inert_but_numbers_and_signs_are_not():
    assert [formats.inert(t) for t in ("=A1", "@x", "-2+3", "-1.5", "+", "a=b")] == [
        "'=A1",
        "'@x",
        "'-2+3",
        "-1.5",
        "+",
        "a=b",
    ]


@pytest.mark.slow
def test_figures_are_the_same_files_on_any_number_of_cores(tmp_path):
    draw = partial(figures.heat_map, simulated_runs({1: 0.5}, seeds=1))
    drawing.save_figures({tmp_path / "alone": draw}, cores=1)
    drawing.save_figures({tmp_path / str(number): draw for number in range(8)}, cores=2)
    files = contents(tmp_path)
    assert (len(files), len(set(files.values()))) == (18, 2)


def test_a_reports_figure_is_the_same_whatever_the_users_rcparams(tmp_path):
    draw = partial(figures.variants, simulated_runs({1: 0.5}, seeds=2))
    drawing.save_figures({tmp_path / "plain": draw}, cores=1)
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "savefig.bbox": "tight"}):
        drawing.save_figures({tmp_path / "styled": draw}, cores=1)
    assert len(set(contents(tmp_path).values())) == 2


def test_an_interval_is_shown_only_where_it_says_something():
    rows = [(800, 800, float("inf")), (0, 0, 0), (2, 1, 3), (5, None, None)]
    table = pd.DataFrame(rows, columns=["samples", "samples_low", "samples_high"])
    shown = formats.as_text(table)["samples"]
    assert shown.tolist() == ["800 [800 or more]", "0", "2 [1, 3]", "5"]


@pytest.mark.usefixtures("unrendered")
@pytest.mark.slow
def test_labels_reach_every_page_and_only_asked_for_maths_is_set(folder):
    labels = {"sparse_parity": "from $5 to $6", "sawtooth": {"math": r"saw_1 $|\psi_d|$"}}
    assert run_plainly(CONFIG | {"labels": labels}, folder) == 0
    assert not (folder / "earlier").exists()
    said = " ".join(write_report(folder))
    assert r"saw_1 |\psi_d|" in said
    assert r"saw\_1 $|\psi_d|$" in (folder / "tables/outcomes.tex").read_text()
    assert r"from \$5 to \$6" in (folder / "tables/scores.tex").read_text()
    assert r"saw_1 $\vert{}\psi_d\vert{}$" in (folder / "tables/outcomes.md").read_text()
    page = (folder / "report.html").read_text("utf-8")
    assert 'saw_1 <img class="maths"' in page
    assert "from $5 to $6" in page
    assert set(pd.read_csv(folder / "path.csv")["task"]) == {"sawtooth"}
    results = analysis.load(folder)
    runs = results.runs.query("task == 'sparse_parity'")
    assert analysis.tables.to_latex(runs) == (folder / "tables/score_by_depth.tex").read_text()
    assert r"from \$5 to \$6" in analysis.tables.to_latex(runs)
    assert r"from \$5 to \$6" in figures.learning_curves(results.curves).axes[0].get_title()
    figure = figures.error_by_samples(results.path, task="sawtooth")
    assert figure.get_suptitle() == r"saw_1 $|\psi_d|$"
    texts = [path for path in folder.rglob("*") if path.suffix in (".html", ".md", ".csv", ".tex")]
    assert not [path for path in texts if OPEN in path.read_text("utf-8")]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"sawtoth": "a"}, "Did you mean 'sawtooth'"),
        ({"sawtooth": "sparse_parity"}, "two tasks or variants would be called"),
        ({"sawtooth": {"math": r"$\nonsense$"}}, "cannot be set as maths"),
        ({"sawtooth": {"math": "$a"}}, "between two"),
        ({"sawtooth": 5}, "expected text"),
    ],
)
def test_a_bad_label_is_refused_before_anything_runs(tmp_path, labels, message):
    with pytest.raises(depthsep.InputError, match=message):
        run_plainly(CONFIG | {"labels": labels}, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("unrendered")
@pytest.mark.slow
def test_a_report_shows_tables_with_plain_headings_and_links_to_all(folder):
    write_report(folder)
    html, markdown = ((folder / name).read_text("utf-8") for name in ("report.html", "report.md"))
    stored = {path.stem for path in folder.glob("tables/*.csv")}
    for page in html, markdown:
        assert set(re.findall(r'[("]tables/(\w+).csv[)"]', page)) == stored
    shown = re.findall(r"<details open>\n.*?tables/(\w+).csv", html)
    assert shown == ["robustness", "samples_needed", "decisions", "claims"]
    assert markdown.count("\n| :--") == len(shown)
    assert "| mean score lost | most lost |" in markdown
    assert "| leads |" in (folder / "tables/robustness.md").read_text("utf-8")
    assert "| leads |" not in markdown


@pytest.mark.parametrize("name", headings.HEADINGS)
def test_every_heading_belongs_to_a_column_of_its_table(name):
    documented = getattr(analysis.tables, name).__doc__
    assert set(headings.HEADINGS[name]) <= set(re.findall(r"`(\w+)`", documented))


def test_a_shown_table_keeps_its_intervals_and_tells_its_variants_apart():
    table = pd.DataFrame({"variant": ["a", "b"], "settings": ["custom", "tuned"], "leads": 1})
    table = table.assign(mean_regret=0.5, mean_regret_low=0.25, mean_regret_high=0.75)
    text = formats.as_text(*headings.for_readers("robustness", table))
    assert text.to_dict("list") == {
        "training": ["a", "b, tuned"],
        "mean score lost": ["0.500 [0.250, 0.750]"] * 2,
    }
    assert "training" not in formats.as_text(*headings.for_readers("robustness", table[:1]))


@pytest.mark.parametrize("floor", [0.3, float("nan")])
def test_a_legend_speaks_of_a_shaded_area_only_if_there_is_one(stored, floor):
    figure = figures.lambda_path(analysis.load(stored).path.assign(error_floor=floor))
    named = any("of that cost" in text.get_text() for text in figure.legends[0].texts)
    assert named == bool(figure.axes[1].collections) == (floor == 0.3)


def test_a_report_explains_only_the_terms_that_it_uses():
    found = terms_in("Depth 3 at d = 8 beats the floors. A bodied cellar isn't opened.")
    assert set(found) == {"d", "depth 2, depth 3", "floor"}


def test_errors_are_shown_however_many_there_are(tmp_path):
    section = Section("Provenance")
    section.table("errors", "Why.", pd.DataFrame({"error": [f"cause {n}" for n in range(30)]}))
    write_pages(tmp_path, "A study", [], [section], {})
    assert "<details open>" in (tmp_path / "report.html").read_text("utf-8")
    assert "| cause 29 |" in (tmp_path / "report.md").read_text("utf-8")
