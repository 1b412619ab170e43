"""What a user is told before a study, and while it runs."""

import re
from dataclasses import replace
from itertools import pairwise

import pytest

from analysis.store.writing import Store
from depthsep.commands.progress import ProgressDisplay
from study.config.files import parse_config, presets
from study.execution.options import Options, Progress
from study.execution.runner import run_plan
from study.planning.plan import make_plan
from study.planning.searches import Search
from tests.helpers import ROOT, TINY, depthsep, run_plainly
from tests.trainables.tabular.tables import csv, homes

GRID = {"tasks": "ball", "hidden_layers": 1, "budgets": 50, "training": TINY}


def numbers(line):
    return [int(each.replace(",", "")) for each in re.findall(r"\b\d[\d,]*\b", line)]


def screen(*arguments, cwd):
    lines = depthsep(*arguments, "--dry-run", cwd=cwd)[0].splitlines()
    assert sum(-(-len(line) // 100) or 1 for line in lines) <= 24
    start = next(n for n, line in enumerate(lines) if line.startswith("part "))
    end = next(n for n, line in enumerate(lines) if "to train" in line)
    assert max(map(len, lines[start:])) <= 100
    parts = [numbers(line[60:])[:2] for line in lines[start + 1 : end]]
    assert [*map(sum, zip(*parts, strict=True))] == numbers(lines[end])[:2]
    return parts


@pytest.mark.parametrize(
    "name", [name for name, path in presets().items() if "suite:" not in path.read_text()]
)
def test_a_presets_dry_run_fits_on_a_screen_and_adds_up(tmp_path, name):
    assert screen("--preset", name, cwd=tmp_path)


def test_so_does_that_of_many_tables_with_long_names(tmp_path):
    for number in range(25):
        (tmp_path / f"{'long' * 20}{number}.csv").write_text(csv(homes(40 + number)))
    (tmp_path / "c.yaml").write_text("grid: {tasks: {name: '*.csv', target: price}, seeds: 0}")
    assert screen("c.yaml", cwd=tmp_path) == [[25 * 4 * 3, 0], [25, 0]]


def test_a_dry_run_counts_what_each_part_has_stored(tmp_path):
    run_plainly({"grid": GRID}, tmp_path / "out")
    larger = GRID | {"tasks": ["ball", "teacher"], "seeds": [0, 1, 2, 3]}
    (tmp_path / "c.yaml").write_text(str({"grid": larger}))
    assert screen("c.yaml", "--out", "out", cwd=tmp_path) == [[4, 3], [4, 0]]


@pytest.mark.parametrize(("allowed", "totals"), [(9, [9, 9, 9, 9, 4]), (2, [2, 2, 4, 4, 4])])
def test_progress_never_goes_back_when_a_search_outgrows_its_estimate(tmp_path, allowed, totals):
    plan = make_plan(parse_config({"grid": GRID | {"seeds": range(4)}}), ROOT)
    jobs = [next(search.begin())[0] for search in plan.searches]

    def steps():
        yield [replace(job, seconds=1) for job in jobs[:2]]
        yield [replace(job, seconds=50) for job in jobs[2:]]

    plan, seen = replace(plan, searches=[Search("longer", steps, allowed, 2, 1e6)]), []
    run_plan(plan, Store(tmp_path), Options(executor="process", on_progress=seen.append))
    assert [each.total_runs for each in seen] == totals
    assert [each.asked_runs for each in seen] == [2, 2, 4, 4, 4]
    assert [each.extra_runs for each in seen] == [0, 0, 2, 2, 2]
    assert all(a.fraction < b.fraction for a, b in pairwise(seen))
    assert [each.fraction for each in (seen[0], seen[1], seen[-1])] == [0, 0.5, 1]


def test_the_log_says_when_a_total_is_a_limit_and_by_how_much_it_fell(capsys):
    said = []
    with ProgressDisplay() as display:
        for done, total, asked, extra in (0, 90, 20, 0), (20, 90, 30, 10), *[(30, 30, 30, 10)] * 2:
            display.show(Progress(done, total, done / 30, 5, (), asked, extra))
            said.append(capsys.readouterr().out)
    assert "up to 90" in said[0]
    assert "longer" in said[1]
    assert numbers(said[2]) == [30, 30, 60]
    assert said[3] == ""
