"""Runs the studies behind the findings, and copies their tables and figures to this folder.

    python docs/findings/refresh.py [STUDY ...]

Together they take about five hours on two cores. Each resumes from results/STUDY, so delete that
folder to measure anew. The pages' text is written by hand, from these tables.
"""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import depthsep

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


@dataclass(frozen=True)
class Kept:
    """The names of the files that the findings take from one study's report."""

    tables: list[str]
    figures: tuple[str, ...] = ()


# A study is the file examples/NAME.yaml, or else the preset of that name.
STUDIES = {
    "fair": Kept(["certified"], ("certified", "least_error")),
    "theorem": Kept(
        ["certified", "samples_needed", "start_choices", "cost_bounds"], ("cost_bounds",)
    ),
    "spectral": Kept(["outcomes"]),
    "theta": Kept(["theta_costs"], ("cost_by_samples",)),
    "separation": Kept(
        ["samples_needed", "sample_ratios", "outcomes", "paper_target", "solver_gaps"],
        ("error_by_samples",),
    ),
    "wide": Kept(["outcomes"]),
    "tables": Kept(["depth_gains", "ranking", "rank_tests", "robustness"], ("regret_by_task",)),
    "suite_control": Kept(["depth_gains"]),
    "tables_norm": Kept(["second_layer"], ("second_layer",)),
    "suite_norm_control": Kept(["norm_gains"]),
    "kinks": Kept([], ("learned_function",)),
    "robustness": Kept(
        ["robustness", "decisions", "variant_effects", "scores", "tuned_settings", "claims"],
        ("variants",),
    ),
    "ball": Kept(["scores"]),
    "scaling": Kept(["scaling_laws"]),
}


def config_of(study: str) -> Path | str:
    example = ROOT / "examples" / f"{study}.yaml"
    return example if example.exists() else study


def refresh(study: str) -> None:
    kept, results, folder = STUDIES[study], ROOT / "results" / study, HERE / "data" / study
    depthsep.run(config_of(study), results)
    folder.mkdir(exist_ok=True)
    for name in kept.tables:
        shutil.copy(results / "tables" / f"{name}.csv", folder)
    for name in kept.figures:
        shutil.copy(results / "figures" / f"{name}.png", folder)


if __name__ == "__main__":
    for study in sys.argv[1:] or STUDIES:
        refresh(study)
