"""Runs the studies behind the findings, and copies their tables and figures to this folder.

    python docs/findings/refresh.py [STUDY ...]

Together they take six hours or more on two cores. Each resumes from results/STUDY, so delete that
folder to measure anew. The pages' text is written by hand, from these tables.
"""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import depthsep

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
RUN = ["task", "variant", "settings", "budget", "hidden_layers", "seed"]
SCORED = [
    "status",
    "final_train_loss",
    "train_score",
    "val_score",
    "test_score",
    "fresh_test_score",
]


@dataclass(frozen=True)
class Kept:
    """What the findings take from one study."""

    tables: tuple[str, ...] = ()
    figures: tuple[str, ...] = ()
    runs: bool = False
    """Whether runs.csv lists every scored run of the grid."""
    script: str = ""
    """The arguments of a Python command, whose output is kept as printed.txt."""

    @property
    def has_report(self) -> bool:
        return bool(self.tables or self.figures)

    @property
    def files(self) -> set[str]:
        names = {f"{name}.csv" for name in self.tables} | {f"{name}.png" for name in self.figures}
        optional = {"runs.csv": self.runs, "printed.txt": self.script}
        return names | {name for name, is_kept in optional.items() if is_kept}


# A study is the file examples/NAME.yaml, or else the preset of that name.
STUDIES = {
    "theorem": Kept(("certified", "certificates", "paper_target", "cost_bounds"), ("certified",)),
    "f_5": Kept(("outcomes",)),
    "growth_ablations": Kept(script="examples/growth_ablations.py"),
    "growth_memorisers": Kept(script="examples/growth_memorisers.py"),
    "theta": Kept(("theta_costs",)),
    "law": Kept(("samples_needed", "proved_samples", "sample_growth"), ("theorem",)),
    "spectral_control": Kept(script="examples/spectral_control.py"),
    "survival": Kept(("survival",)),
    "separation": Kept(
        ("samples_needed", "sample_ratios", "outcomes", "solver_gaps"), ("error_by_samples",)
    ),
    "teachers": Kept(("samples_needed", "sample_ratios")),
    "wide": Kept(("outcomes",)),
    "tables": Kept(
        ("depth_gains", "ranking", "rank_tests", "robustness", "cautions"),
        ("regret_by_task",),
        runs=True,
        script="examples/suite_findings.py results/tables",
    ),
    "hard": Kept(("depth_gains", "factor_effects", "gains_at_equal_flops"), ("factor_effects",)),
    "tables_norm": Kept(("norm_gains", "chosen_networks")),
    "suite_norm_control": Kept(("norm_gains",)),
    "linear_layers": Kept(script="examples/linear_layers.py"),
    "kinks": Kept(figures=("learned_function",), script="examples/kinks.py"),
    "published": Kept(("scores", "convergence")),
    "robustness": Kept(
        (
            "robustness",
            "decisions",
            "scores",
            "tuned_settings",
            "claims",
            "cautions",
        ),
        ("variants",),
        runs=True,
    ),
    "robustness_longer": Kept(("best_sets", "depth_gains")),
    "ball": Kept(("scores", "cautions")),
    "scaling": Kept(("scaling_laws", "scores")),
    "error_rates": Kept(script="-m benchmarks.error_rates"),
}


def config_of(study: str) -> Path | str:
    example = ROOT / "examples" / f"{study}.yaml"
    return example if example.exists() else study


def copy_from_report(study: str, folder: Path) -> None:
    kept, out = STUDIES[study], ROOT / "results" / study
    results = depthsep.run(config_of(study), out)
    for name in kept.tables:
        shutil.copy(out / "tables" / f"{name}.csv", folder)
    for name in kept.figures:
        shutil.copy(out / "figures" / f"{name}.png", folder)
    if kept.runs:
        runs = results.runs[RUN + SCORED].dropna(axis=1, how="all").sort_values(RUN)
        runs.to_csv(folder / "runs.csv", index=False, float_format="%.5g")


def refresh(study: str) -> None:
    kept, folder = STUDIES[study], HERE / "data" / study
    folder.mkdir(exist_ok=True)
    if kept.has_report:
        copy_from_report(study, folder)
    if kept.script:
        printed = subprocess.check_output([sys.executable, *kept.script.split()], cwd=ROOT)
        (folder / "printed.txt").write_bytes(printed)


if __name__ == "__main__":
    for study in sys.argv[1:] or STUDIES:
        refresh(study)
