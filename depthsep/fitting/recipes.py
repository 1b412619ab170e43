"""How the networks of `fit` are trained: on which rows, for how long, and with what to try."""

import math
from dataclasses import dataclass

from depthsep.fitting.training.spec import Distillation
from trainables.config.table_training import table_training
from trainables.data.arrays import Fold
from trainables.quantities import rounded

_EPOCHS = 32
_DECAY_WITH_TEACHERS = 0.001
_MOST_SYNTHETIC, _MOST_SYNTHETIC_CELLS = 88_000, 25_000_000


@dataclass(frozen=True)
class Recipe:
    lr: float = 0.01
    synthetic: bool = True
    optimizer: str = "adamw"
    share_of_epochs: float = 1


REAL_ROWS_ONLY = Recipe(lr=0.02, synthetic=False, optimizer="soap", share_of_epochs=0.4)
"""SOAP gets further in fewer steps, and learns a small difference of two large inputs. With made-up
rows it does no better than AdamW in the same time."""


@dataclass(frozen=True)
class SearchEffort:
    recipes: tuple[Recipe, ...]
    divisors: tuple[int, ...]
    """The sizes tried are the limit divided by each."""
    depths: tuple[int, ...]
    cross_validated_rows: int
    full_size: int
    """Larger networks get fewer epochs, so that they take no longer."""
    share_of_rows: float = 1
    """This effort takes this share of the usual synthetic rows, and so of the steps."""
    thorough: bool = True
    """Whether there are more teachers, and those kinds and depths that fall behind are dropped."""
    full_rate_size: float = math.inf
    """Larger networks get a lower rate."""


FULL = SearchEffort(
    recipes=(Recipe(), REAL_ROWS_ONLY),
    divisors=(1, 4, 16),
    depths=(1, 2, 4, 8),
    cross_validated_rows=2000,
    full_size=10_000,
    full_rate_size=5000,
)
QUICK = SearchEffort(
    recipes=(Recipe(), Recipe(lr=0.025), REAL_ROWS_ONLY),
    divisors=(1, 8),
    depths=(1, 2, 4),
    cross_validated_rows=500,
    full_size=7000,
    share_of_rows=0.3,
    thorough=False,
)


def distillation_for(fold: Fold, recipe: Recipe, effort: SearchEffort) -> Distillation:
    """Real rows are a tenth of a small table's distillation, and all that a large one has."""
    rows = len(fold.train)
    wanted = min(max(22_000, 30 * rows), 100 * rows, _MOST_SYNTHETIC)
    room = _MOST_SYNTHETIC_CELLS // (fold.inputs + fold.outputs)
    synthetic = min(round(wanted * effort.share_of_rows), room)
    real = max(rows, synthetic // 9)
    if not recipe.synthetic:
        real, synthetic = max(real, synthetic), 0
    return Distillation(real_rows=real, synthetic_rows=synthetic, thorough=effort.thorough)


def epochs_for(
    distillation: Distillation, recipe: Recipe, budget: int, effort: SearchEffort
) -> int:
    """Many rows need fewer passes."""
    most_rows = _EPOCHS * 2 * _MOST_SYNTHETIC * effort.share_of_rows
    epochs = min(_EPOCHS, max(3, most_rows / distillation.rows))
    share = min(1, max(0.25, effort.full_size / budget))
    return max(2, round(epochs * share * recipe.share_of_epochs))


def decay_for(fold: Fold, recipe: Recipe) -> float:
    """Made-up rows keep a network from overfitting. Without them it decays as in a study."""
    if recipe.synthetic:
        return _DECAY_WITH_TEACHERS
    return table_training(fold, {"optimizer": recipe.optimizer}).weight_decay


def rate_for(recipe: Recipe, budget: int, effort: SearchEffort) -> float:
    """The rate falls as the width grows, which goes with the root of the parameters."""
    if budget <= effort.full_rate_size:
        return recipe.lr
    return rounded(recipe.lr * max(0.1, math.sqrt(effort.full_rate_size / budget)))
