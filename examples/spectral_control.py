"""A control: given the spectral fit and no penalty, depth 2 learns f_3 too.

The fit finds a matrix A for which the target depends on ‖x·A‖ alone. The network here is the mean
of φ(|u·x·A|) over directions u, with one piecewise-linear φ fitted to the same training rows. That
is one hidden layer, with two units for each direction and knot.
"""

import numpy as np

from trainables.data.splits import load_task, noisy_path_rows
from trainables.settings import TaskRef
from trainables.solvers.spectral import fit_form, form_root

SAMPLES, SEEDS, DIRECTIONS, KNOTS = 2250, 5, 20_000, 200


def even_directions():
    """Fibonacci's spiral on a hemisphere, with a column for each point."""
    steps = np.arange(DIRECTIONS) + 0.5
    height, turn = steps / DIRECTIONS, np.pi * (1 + np.sqrt(5)) * steps
    radius = np.sqrt(1 - height**2)
    return np.array([radius * np.cos(turn), radius * np.sin(turn), height])


def features(row, weights, knots):
    """For each knot, the mean over the directions of [|row·w| − knot]₊."""
    sizes = np.sort(np.abs(row @ weights))
    sums_from = np.append(np.cumsum(sizes[::-1])[::-1], 0)
    first_above = np.searchsorted(sizes, knots)
    return (sums_from[first_above] - knots * (DIRECTIONS - first_above)) / DIRECTIONS


def control(data):
    """The network's relative test error and its cost."""
    x, (forms, y, fit) = data.train.x, fit_form(data.train)
    root = form_root(*np.linalg.eigh(forms.form(fit.direction)[0]))
    weights = root @ even_directions()
    weights /= np.linalg.norm(weights, axis=0).mean()
    knots = np.linspace(0, np.abs(x @ weights).max(), KNOTS, endpoint=False)
    train, test = ([features(row, weights, knots) for row in rows] for rows in (x, data.test.x))
    outer = np.linalg.lstsq(train, y, rcond=1e-7)[0]
    error = np.mean((test @ outer - data.test.y) ** 2)
    lengths = np.sqrt(np.square(weights).sum(axis=0)[:, None] + knots**2)
    return error / data.test.y.var(), 2 * lengths.mean(axis=0) @ np.abs(outer)


if __name__ == "__main__":
    task = load_task(TaskRef(name="sawtooth", parameters={"cycles": "paper"}), {})
    for seed in range(SEEDS):
        error, cost = control(noisy_path_rows(task, 3, SAMPLES, seed, 0)[0])
        print(f"seed {seed}: test error {error:.3f}, cost {cost:.2g}")
