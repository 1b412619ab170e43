"""How the networks of `fit` are trained: on which rows, for how long, and with what to try."""

from dataclasses import dataclass, replace

from study.planning.searches import tpe_study
from trainables.data.arrays import Fold
from trainables.quantities import rounded
from trainables.settings import Distillation

_SPACE = {"lr": (1e-3, 0.05), "weight_decay": (1e-4, 0.3)}
_EPOCHS = 32
_MOST_SYNTHETIC, _MOST_SYNTHETIC_CELLS = 88_000, 25_000_000


@dataclass(frozen=True)
class SearchEffort:
    thorough: bool
    proposals: int
    """Recipes that Optuna proposes."""
    divisors: tuple[int, ...]
    """The sizes tried are the limit divided by each."""
    depths: tuple[int, ...]
    cross_validated_rows: int
    share_of_rows: float
    """This effort takes this share of the usual synthetic rows, and so of the steps."""
    full_size: int
    """Larger networks get fewer epochs, so that they take no longer."""


FULL = SearchEffort(
    thorough=True,
    proposals=2,
    divisors=(1, 4, 16),
    depths=(1, 2, 4, 8),
    cross_validated_rows=2000,
    share_of_rows=1,
    full_size=20_000,
)
QUICK = SearchEffort(
    thorough=False,
    proposals=0,
    divisors=(1, 8),
    depths=(1, 2, 4),
    cross_validated_rows=500,
    share_of_rows=0.3,
    full_size=7000,
)


@dataclass(frozen=True)
class Recipe:
    lr: float = 0.01
    weight_decay: float = 0.001
    real: bool = True
    synthetic: bool = True


REAL_ROWS_ONLY = Recipe(synthetic=False, weight_decay=0.1)


def first_recipes(effort: SearchEffort) -> list[Recipe]:
    recipes = [Recipe(), Recipe(lr=0.025), REAL_ROWS_ONLY]
    return [*recipes, Recipe(lr=0.004), Recipe(real=False)] if effort.thorough else recipes


def proposals(losses: dict[Recipe, float], count: int) -> list[Recipe]:
    """Ask Optuna for more rates and decays, to try with the kind of rows that did best."""
    best = min(losses, key=losses.__getitem__)
    known = [
        ({name: getattr(recipe, name) for name in _SPACE}, loss)
        for recipe, loss in losses.items()
        if recipe.synthetic == best.synthetic
    ]
    study, ranges = tpe_study(_SPACE, known, seed=0)
    points = [study.ask(ranges).params for _ in range(count)]
    return [
        replace(best, lr=rounded(p["lr"]), weight_decay=rounded(p["weight_decay"])) for p in points
    ]


def distillation_for(fold: Fold, recipe: Recipe, effort: SearchEffort) -> Distillation:
    """Real rows are a tenth of a small table's distillation, and all that a large one has."""
    rows = len(fold.train)
    wanted = min(max(22_000, 30 * rows), 100 * rows, _MOST_SYNTHETIC)
    room = _MOST_SYNTHETIC_CELLS // (fold.inputs + fold.outputs)
    synthetic = min(round(wanted * effort.share_of_rows), room)
    real = max(rows, synthetic // 9) if recipe.real else 0
    if not recipe.synthetic:
        real, synthetic = max(real, synthetic), 0
    return Distillation(real_rows=real, synthetic_rows=synthetic, thorough=effort.thorough)


def epochs_for(distillation: Distillation, budget: int, effort: SearchEffort) -> int:
    """Many rows need fewer passes."""
    most_rows = _EPOCHS * 2 * _MOST_SYNTHETIC * effort.share_of_rows
    epochs = min(_EPOCHS, max(3, most_rows / distillation.rows))
    share = min(1, max(0.25, effort.full_size / budget))
    return max(2, round(epochs * share))
