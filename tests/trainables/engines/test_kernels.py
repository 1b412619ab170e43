import numpy as np
import pytest

from trainables.engines import kernels


@pytest.mark.parametrize("seed", range(20))
def test_product_matches_numpy_and_stays_inside_its_output(seed):
    rng = np.random.default_rng(seed)
    rows, inner, columns = rng.integers(1, 20), rng.integers(1, 40), 16 * rng.integers(1, 6)
    a, b = (
        rng.normal(size=(inner, rows)).astype("f").T,
        rng.normal(size=(inner, columns)).astype("f"),
    )
    before = rng.normal(size=(rows + 6, columns + 16)).astype("f")
    z, old = a @ b, before[:rows, :columns]
    finishes = {
        kernels.SET: z,
        kernels.ADD: z + old,
        kernels.RELU: z.clip(0),
        kernels.MASK: z * (old > 0),
    }
    for finish, value in finishes.items():
        out, expected = before.copy(), before.copy()
        kernels.product(a, b, out[:rows, :columns], finish)
        expected[:rows, :columns] = value
        np.testing.assert_allclose(out, expected, atol=1e-4)


def test_a_matrix_too_large_for_the_cache_gives_the_very_sums_of_its_halves():
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape, np.float32) for shape in ((7, 1100), (1100, 1024)))
    whole, halves = np.zeros((2, 7, 1024), np.float32)
    kernels.product(a, b, whole, kernels.SET)
    for half in (slice(0, 512), slice(512, None)):
        kernels.product(a, b[:, half], halves[:, half], kernels.SET)
    assert (whole == halves).all()
    assert whole == pytest.approx(a @ b, abs=1e-3)


@pytest.mark.parametrize("vectors", range(1, 6))
def test_columns_taken_in_pairs_of_vectors_give_the_very_sums_of_single_vectors(vectors):
    random, columns = np.random.default_rng(vectors), 16 * vectors
    x, weights, head = (
        random.standard_normal(shape, np.float32) for shape in ((7, 9), (9, columns), (1, columns))
    )
    x[:, 0] = 1
    whole, strips, mask = np.zeros((3, 7, columns), np.float32)
    kernels.product(x, weights, whole, kernels.SET)
    for strip in (slice(left, left + 16) for left in range(0, columns, 16)):
        kernels.product(x, weights[:, strip], strips[:, strip], kernels.SET)
    assert (whole == strips).all()

    sums, by_lane = np.zeros((2, 7, 16), np.float32)
    kernels.gate(x, weights, head, mask, sums)
    for lane in range(16):  # a lane's sum is a product of that lane's units with their weights
        lane_sums = np.zeros((7, 16), np.float32)
        outer = np.repeat(head[0, lane::16, None], 16, axis=1)
        kernels.product(whole.clip(0)[:, lane::16], outer, lane_sums, kernels.SET)
        by_lane[:, lane] = lane_sums[:, 0]
    assert (mask == (whole > 0)).all()
    assert (sums == by_lane).all()
