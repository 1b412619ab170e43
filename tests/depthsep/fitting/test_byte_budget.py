import pytest

from depthsep.fitting.byte_budget import most_parameters
from depthsep.fitting.folds import FoldOptions, make_folds
from depthsep.fitting.int8.footprint import FLASH_MARGIN, flash_bytes
from depthsep.fitting.recipes import FULL
from depthsep.fitting.search import fold_task, shapes
from tests.trainables.tabular.tables import from_frame, homes
from trainables.models.base import Shape
from trainables.models.mlp import Mlp


@pytest.mark.parametrize("max_bytes", [700, 1000, 2000, 8000, 100_000])
def test_no_shape_of_a_search_can_exceed_a_budget_of_bytes(max_bytes):
    fold = make_folds(from_frame(homes()), FoldOptions(max_bytes, 0)).refit
    limit = most_parameters(fold.encoder, FULL.depths, max_bytes)
    sizes = []
    for shape in shapes(fold_task("t", fold.data, []), limit, 0, FULL):
        place = Shape(fold.encoder.inputs, 1, shape.hidden_layers)
        width = Mlp().width_for(shape.budget, place, "at_most")
        sizes.append(flash_bytes(fold.encoder, shape.hidden_layers, width) + FLASH_MARGIN)
    assert 0.85 * max_bytes < max(sizes) <= max_bytes
