"""Tables to judge `fit` on. Each has its target in the column `y`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

ROWS = 4000


def _frame(x: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def _bundled(name: str) -> pd.DataFrame:
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return _frame(x, y if name == "diabetes" else np.char.add("class ", y.astype(str)))


def friedman() -> pd.DataFrame:
    """Smooth, with as many useless columns as useful ones."""
    return _frame(*datasets.make_friedman1(ROWS, noise=1, random_state=0))


def steps() -> pd.DataFrame:
    """For trees: 40 jumps along five columns, two boxes, and 15 useless columns."""
    random = np.random.default_rng(0)
    x = random.uniform(size=(ROWS, 20))
    cuts, heights = np.sort(random.uniform(size=(5, 8))), random.normal(size=(5, 9))
    y = sum(heights[j][np.digitize(x[:, j], cuts[j])] for j in range(5))
    y += 3 * ((x[:, 0] > 0.6) & (x[:, 1] < 0.5)) - 3 * ((x[:, 2] > 0.3) & (x[:, 3] > 0.7))
    return _frame(x, y + random.normal(0, 0.3, ROWS))


def rules() -> pd.DataFrame:
    """For trees: classes from a decision list, on skewed columns, gaps and categories."""
    random = np.random.default_rng(0)
    x, shop = random.lognormal(size=(ROWS, 12)), random.integers(12, size=ROWS)
    conditions = [
        (x[:, 0] > 2) & (x[:, 1] < 1),
        (shop % 3 == 0) & (x[:, 2] > 0.7),
        (x[:, 3] > 0.8) & (x[:, 3] < 1.3),
        (x[:, 4] < 0.5) ^ (x[:, 5] > 1.5),
    ]
    y = np.select(conditions, ["a", "b", "c", "a"], "b")
    y = np.where(random.random(ROWS) < 0.05, random.choice(["a", "b", "c"], ROWS), y)
    x[random.random(x.shape) < 0.03] = np.nan
    return _frame(x, y).assign(shop=np.char.add("shop ", shop.astype(str)))


def checkerboard() -> pd.DataFrame:
    """For trees: a random level on each of 6 by 6 squares, and 6 useless columns."""
    random = np.random.default_rng(0)
    x = random.uniform(size=(ROWS, 8))
    row, column = (6 * x[:, :2]).astype(int).T
    return _frame(x, random.normal(size=(6, 6))[row, column] + random.normal(0, 0.2, ROWS))


def _wine_quality(path: Path) -> pd.DataFrame:
    """Without its copies of rows, which would flatter whatever memorises."""
    return pd.read_csv(path, sep=";").drop_duplicates().rename(columns={"quality": "y"})


def _airfoil(path: Path) -> pd.DataFrame:
    values = np.loadtxt(path)
    return _frame(values[:, :-1], values[:, -1])


def _auto_mpg(path: Path) -> pd.DataFrame:
    values = pd.read_csv(path, sep=r"\s+", header=None, na_values="?").iloc[:, :8].to_numpy()
    return _frame(values[:, 1:], values[:, 0])


def _penguins(path: Path) -> pd.DataFrame:
    return pd.read_csv(path).rename(columns={"body_mass_g": "y"}).dropna(subset="y")


_PUBLIC = {
    "winequality-white.csv": _wine_quality,
    "airfoil_self_noise.dat": _airfoil,
    "auto-mpg.data": _auto_mpg,
    "penguins.csv": _penguins,
}


def tables(public: Path | None = None) -> dict[str, Callable[[], pd.DataFrame]]:
    """`public` is a folder with the files of three UCI tables and the Palmer penguins."""
    found: dict[str, Callable[[], pd.DataFrame]] = {}
    if public:
        found |= {Path(name).stem: partial(read, public / name) for name, read in _PUBLIC.items()}
    found |= {name: partial(_bundled, name) for name in ("diabetes", "breast_cancer", "digits")}
    return found | {make.__name__: make for make in (friedman, steps, rules, checkerboard)}
