"""A depth-3 start from training rows alone, assuming only that y depends on one quadratic form."""

from operator import attrgetter

import numpy as np
from torch import nn

from trainables.data.arrays import Array, Split
from trainables.solvers.quadratic_forms import Forms
from trainables.solvers.single_index import Fit, refine, thin_knots
from trainables.theory.constructions import compose, polyline, square, sum_of_squares
from trainables.theory.from_norms import cheap_compose, norm_difference

_SLICES = (0.2, 0.5, 0.8)
_CANDIDATES_PER_END = 2
_COARSEST = 12
_EXPLAINED = 0.02
"""A fit that leaves less than this share of the variance ends the search."""
_FAINT = 0.05
_loss = attrgetter("loss")


def _guides(y: Array) -> list[Array]:
    """Centred functions of y to steer by: whether it is far from its median, and y itself.

    A fast oscillation is uncorrelated with every quadratic, but its envelope is not, and a slice
    of the envelope does not oscillate at all.
    """
    size = np.abs(y - np.median(y))
    slices = [(size > level).astype(np.float64) for level in np.unique(np.quantile(size, _SLICES))]
    return [guide - guide.mean() for guide in (*slices, y)]


def _follow(forms: Forms, guide: Array, covariance: Array, finest: int) -> Fit:
    """Explain a guide: from the best extreme eigenvector, through ever finer links."""
    vectors = np.linalg.eigh(covariance)[1].T
    candidates = (*vectors[:_CANDIDATES_PER_END], *vectors[-_CANDIDATES_PER_END:])
    fit = min((refine(forms, guide, vector, _COARSEST) for vector in candidates), key=_loss)
    pieces = 2 * _COARSEST
    while pieces <= finest:
        fit = refine(forms, guide, fit.direction, pieces)
        pieces *= 2
    return fit


def _best_fit(forms: Forms, y: Array, pieces: int) -> Fit:
    """Follow each guide until y itself can be seen, and keep the least training loss."""
    guides, fits = _guides(y), []
    for guide, covariance in zip(guides, forms.covariances(guides), strict=True):
        near = _follow(forms, guide, covariance, finest=max(pieces, 8 * _COARSEST))
        rough = refine(forms, y, near.direction, pieces)
        fits.append(refine(forms, y, rough.direction, 3 * pieces))
        if fits[-1].loss < _EXPLAINED * y.var():
            break
    return min(fits, key=_loss)


def fit_form(train: Split) -> tuple[Forms, Array, Fit]:
    """The rows' quadratic forms, their targets in float64, and the form and link that fit best."""
    forms, y = Forms(train.x), train.y.astype(np.float64)
    return forms, y, _best_fit(forms, y, pieces=12 * max(4, train.x.shape[1]))


def spectral_start(train: Split, pieces: int, max_width: int | None = None) -> nn.Sequential:
    """The fitted form and link as a network, with `pieces` knots on each side of a square.

    `max_width` caps the second hidden layer, which holds the link.
    """
    forms, y, fit = fit_form(train)
    form, constant = forms.form(fit.direction)
    factors, directions = np.linalg.eigh(form)
    unit = square(float(np.abs(train.x @ directions).max()), pieces, centred=True)
    link = polyline(*thin_knots(fit, forms.values(fit.direction), y, 2e-5, max_width))
    return compose(link, sum_of_squares(directions, factors, constant, unit))


def form_root(factors: Array, directions: Array) -> Array:
    """A matrix whose norm squared is the form's positive part, less its faintest directions."""
    kept = factors > _FAINT * np.abs(factors).max()
    return directions[:, kept] * np.sqrt(factors[kept]) if kept.any() else 0 * directions[:, :1]


def cheap_spectral_start(train: Split, count: int, max_width: int | None = None) -> nn.Sequential:
    """`spectral_start` with a difference of two norms in place of that of their squares.

    The one rises with the other if the squares have a constant sum, as they do for f_d.
    """
    forms, y, fit = fit_form(train)
    factors, directions = np.linalg.eigh(forms.form(fit.direction)[0])
    first, second = form_root(factors, directions), form_root(-factors, directions)
    index = forms.values(fit.direction)
    norms = np.linalg.norm(train.x @ first, axis=1) - np.linalg.norm(train.x @ second, axis=1)
    knots, values = thin_knots(fit, index, y, 2e-4, max_width)
    moved, distinct = np.unique(np.interp(knots, np.sort(index), np.sort(norms)), return_index=True)
    return cheap_compose(polyline(moved, values[distinct]), norm_difference(first, second, count))
