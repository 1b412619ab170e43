"""One λ of depth 3 on the sawtooth at d = 16, as a share of the arithmetic that one core can do."""

import time
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numba import njit

from benchmarks.common import size
from benchmarks.solvers import run, sawtooth
from trainables.data.arrays import Array
from trainables.engines.kernels import aligned
from trainables.engines.simd import LANES, PAIRS_FIT, load, multiply_add, paired_zeros, store, zeros
from trainables.solvers.descent import Descent

_ROUNDS = 100_000
_zeros = paired_zeros if PAIRS_FIT else zeros


@njit  # type: ignore[untyped-decorator]
def _multiply_adds(values: Array, rounds: int) -> None:
    """Six sums that stay in twelve registers, which is enough to keep the processor busy."""
    x = load(values, 6, 0, _zeros())
    a, b, c = load(values, 0, 0, x), load(values, 1, 0, x), load(values, 2, 0, x)
    d, e, f = load(values, 3, 0, x), load(values, 4, 0, x), load(values, 5, 0, x)
    for _ in range(rounds):
        a, b, c = multiply_add(a, x, x), multiply_add(b, x, x), multiply_add(c, x, x)
        d, e, f = multiply_add(d, x, x), multiply_add(e, x, x), multiply_add(f, x, x)
    store(values, 0, 0, a + b + c + d + e + f)


def peak_flops() -> float:
    values, seconds = aligned(7, 2 * LANES) + np.float32(0.5), []
    for _ in range(size(3000, 2)):
        began = time.perf_counter()
        _multiply_adds(values, _ROUNDS)
        seconds.append(time.perf_counter() - began)
    return 2 * 6 * LANES * (2 if PAIRS_FIT else 1) * _ROUNDS / min(seconds)


def flops(sizes: Sequence[int], rows: int) -> int:
    """Each weight takes a multiply-add forward, one for its gradient, and one on the way back."""
    weights = [fan_in * width for fan_in, width in pairwise(sizes)]
    return 2 * rows * (3 * sum(weights) - weights[0])  # no gradient goes back to the inputs


if __name__ == "__main__":
    d, samples = 16, size(64_000, 300)
    method = Descent(widths=(512, 32), steps=size(40_000, 2), lr=0.005)  # the defaults there
    run(sawtooth(2, 10, 1, Descent(widths=(4, 4), steps=1)))  # imports
    peak, result = peak_flops(), run(sawtooth(d, samples, 1e-4, method))
    rate = flops([2 * d, *method.widths, 1], method.steps * method.batch_size) / result.seconds
    print(
        f"{result.seconds:.1f} s, sampling and scoring included: {rate / 1e9:.1f} of "
        f"{peak / 1e9:.1f} GFLOP/s, or {rate / peak:.0%}; error {result.relative_error:.3f}"
    )
