import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import analysis
from analysis.tables import to_latex
from tests.helpers import ROOT, path_table, simulated_runs

FOUR = {1: 0.5, 2: 0.9, 4: 0.7, 8: 0.6}


def cells(text):
    """The last row's cells."""
    return text.partition(" \\\\\n\\bottomrule")[0].splitlines()[-1].split(" & ")


def ended(runs, which, status):
    runs = runs.copy()
    runs.loc[runs.eval(which), ["status", "val_score", "test_score"]] = status, np.nan, np.nan
    return runs


def test_a_cell_is_the_mean_with_students_interval():
    runs = simulated_runs(FOUR, seeds=5)
    for cell, depth in zip(cells(to_latex(runs))[-4:], FOUR, strict=True):
        scores = runs["test_score"][runs["hidden_layers"] == depth]
        half = stats.t.ppf(0.975, 4) * stats.sem(scores)
        assert re.findall(r"\d\.\d+", cell) == [f"{scores.mean():.3f}", f"{half:.3f}"]
        assert ("textbf" in cell) == ("*" in cell) == (depth == 2)


def test_bold_follows_validation_and_a_star_needs_evidence():
    runs = simulated_runs({1: 0.5, 2: 0.9}, seeds=1)
    runs["test_score"] = [0.8, -0.25]
    assert cells(to_latex(runs))[-2:] == ["0.800", r"\textbf{$-$0.250}"]


def test_scores_near_one_get_a_further_digit():
    runs = simulated_runs({1: 0.9991, 2: 0.9994}, seeds=1, sd=0)
    assert cells(to_latex(runs))[-2:] == ["0.9991", r"\textbf{0.9994}"]


def test_cells_without_all_their_runs_say_so_and_survivors_do_not_win():
    runs = simulated_runs(FOUR | {3: 0.1}, seeds=5, budgets=(1, 2))
    runs = ended(runs, "hidden_layers == 2 and seed == 0", "diverged")
    runs = ended(runs, "hidden_layers == 8 and seed > 0", "collapsed")
    runs = ended(runs, "hidden_layers == 1", "stopped")
    one, two, three, four, eight = cells(
        to_latex(runs.query("not (hidden_layers == 3 and budget == 2)"))
    )[-5:]
    assert (one, three, eight) == (r"\textit{stopped}", "--", r"\textit{collapsed}")
    assert "dagger" in two
    assert "textbf" not in two
    assert "textbf" in four


def test_what_cannot_be_tabulated_is_refused():
    runs = simulated_runs(FOUR, seeds=2)
    with pytest.raises(ValueError, match="lr"):
        to_latex(runs.assign(lr=runs["seed"]))
    with pytest.raises(ValueError, match="finished"):
        to_latex(ended(runs, "seed >= 0", "stopped"))
    with pytest.raises(ValueError, match=r"results\.runs"):
        to_latex(runs[["task"]])
    with pytest.raises(ValueError, match="test_score"):
        to_latex(path_table([{}]))


def test_a_path_shows_the_network_that_validates_best():
    rows = [(1, 0.1, 0.3, 0.2), (1, 0.2, 0.4, 0.9), (2, 0.1, 0.2, 0.6), (2, 0.2, 0.1, 0.7)]
    path = path_table(
        {"hidden_layers": h, "lam": lam, "val_loss": loss, "val_score": 1 - loss, "test_score": s}
        for h, lam, loss, s in rows
    ).assign(metric="r2", train_score=1.0, val_samples=50, split_overlap=np.nan)
    assert cells(to_latex(path))[-2:] == ["0.200", r"\textbf{0.700}"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("packages", ["", r"\usepackage{booktabs}"])
def test_four_depths_compile_within_an_articles_width(tmp_path, packages):
    plain = simulated_runs(FOUR, seeds=3, budgets=(5000, 200_000))
    fine = simulated_runs(dict.fromkeys(FOUR, 0.995), seeds=3, budgets=(1, 2, 3), sd=0.001)
    name = r"[a_b] 50% #&^~{ \x 深 é’s_long(name=1) " * 3
    frames = [
        plain,
        pd.concat([plain, fine.assign(task=name, task_label=r"$\psi_d^2$ for \$5")]),
        pd.concat([fine.assign(variant=name + str(n), task=name) for n in range(4)]),
        pd.concat([fine.assign(task=f"task_number({n})") for n in range(4)]),
        plain.assign(task_label=r"$α_é = a & b \% 深$"),
        plain.assign(test_score=-1e4 * plain["test_score"]),
        analysis.load(ROOT / "tests/fixtures/results_v1").runs,
    ]
    body = "\n".join(map(to_latex, frames))
    assert r"$\psi_d^2$ for \$5" in body
    page = rf"\documentclass{{article}}{packages}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "page.tex").write_text(page, "utf-8")
    command = ["pdflatex", "-halt-on-error", "page.tex"]
    log = subprocess.check_output(command, cwd=tmp_path, stdin=subprocess.DEVNULL)
    assert b"Overfull \\hbox" not in log


def test_the_note_names_the_correction_of_splits_that_overlap():
    runs = simulated_runs(FOUR, seeds=3)
    assert "Nadeau" in to_latex(runs.assign(split_overlap=0.25))
    assert "Nadeau" not in to_latex(runs)
