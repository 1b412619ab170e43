"""SOAP: Adam in the eigenbases of the running means of GGᵀ and GᵀG, for each layer's gradient G.

The bases start as the identity and follow by power steps, so there is no eigendecomposition to
fail on a run that diverges.
"""

import torch
from torch import Tensor

from trainables.optimizers.base import Shapes
from trainables.optimizers.by_layer import (
    BETA2,
    LayerOptimizer,
    Moments,
    adam_direction,
    adam_moments,
)
from trainables.optimizers.products import times

LONGEST_SIDE = 300
"""A longer side is not rotated, which keeps time and memory linear in a wide layer."""
STEPS_A_REFRESH = 20
SHIFT = 1e-5
"""This share of the trace is added to each eigenvalue. Where there has been no gradient, a basis
then stays as it is, and does not follow rounding errors."""

_SIDES = {"left": 1, "right": 2}


def _is_rotated(length: int) -> bool:
    return 1 < length <= LONGEST_SIDE


def _facing(side: str, matrices: Tensor) -> Tensor:
    """A view with that side as its rows."""
    return matrices if side == "left" else matrices.mT


def _sides(moments: Moments) -> list[tuple[str, Tensor, Tensor]]:
    rotated = [side for side in _SIDES if f"{side}_basis" in moments]
    return [(side, moments[f"{side}_gram"], moments[f"{side}_basis"]) for side in rotated]


class Soap(LayerOptimizer):
    name = "soap"
    defaults = {"lr": 0.03, "weight_decay": 0.1}
    ranges = {"lr": (1e-3, 1.0), "weight_decay": (1e-3, 10.0)}

    def start(self, like: Tensor, is_linear: bool) -> Moments:
        """Adam's two moments are kept in the bases, whose columns are the eigenvectors."""
        moments = adam_moments(like)
        for side, axis in _SIDES.items():
            if is_linear and _is_rotated(like.shape[axis]):
                identity = like.new_ones(len(like), like.shape[axis]).diag_embed()
                moments |= {f"{side}_gram": torch.zeros_like(identity), f"{side}_basis": identity}
        return moments

    def direction(self, moments: Moments, gradient: Tensor, count: int | Tensor) -> Tensor:
        rotated = gradient
        for side, gram, basis in _sides(moments):
            rows = _facing(side, gradient)
            gram.mul_(BETA2).add_(times(rows, rows.mT))  # its scale does not matter
            rotated = _facing(side, basis.mT.bmm(_facing(side, rotated)))
        direction = adam_direction(moments, rotated, count)
        for side, _, basis in _sides(moments):
            direction = _facing(side, basis.bmm(_facing(side, direction)))
        return direction

    def refreshes_after(self, count: int) -> bool:
        return count % STEPS_A_REFRESH == 1

    def refresh(self, moments: Moments) -> None:
        """Take a power step, with the greatest eigenvalue first, and bring Adam's moments along."""
        for side, gram, basis in _sides(moments):
            trace = gram.diagonal(dim1=1, dim2=2).sum(dim=1)[:, None, None]
            power = gram.bmm(basis) / trace.clamp(min=1e-30) + SHIFT * basis
            order = (basis * power).sum(dim=1).argsort(descending=True, stable=True)
            new = torch.linalg.qr(power.gather(2, order[:, None].expand_as(power))).Q
            mean, square = _facing(side, moments["mean"]), _facing(side, moments["square"])
            mean.copy_(new.mT.bmm(basis.bmm(mean)))
            square.copy_(square.gather(1, order[:, :, None].expand_as(square)))
            basis.copy_(new)

    def flops(self, shapes: Shapes, of_gradient: float) -> float:
        sides = [(side, sum(each) - side) for each in shapes for side in each if _is_rotated(side)]
        return of_gradient + sum(side**2 * (6 * other + side / 2) for side, other in sides)

    def floats(self, shapes: Shapes) -> float:
        bases = sum(6 * side**2 for shape in shapes for side in shape if _is_rotated(side))
        return bases + sum(3 * rows * columns for rows, columns in shapes)
