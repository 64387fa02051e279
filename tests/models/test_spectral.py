import numpy as np
import pytest
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from trustrec.models.core.spectral import truncated_svd


def of_rank(rows, columns, rank):
    random = np.random.default_rng(0)
    return random.random((rows, rank)) @ random.random((rank, columns))


@pytest.mark.parametrize(
    ("rows", "columns", "rank"),
    [(1, 1, 1), (3, 9, 3), (40, 30, 30), (300, 1, 1), (300, 50, 4), (300, 50, 50), (300, 5, 0)],
)
def test_the_svd_of_any_shape_and_rank_is_numpys(rows, columns, rank):
    matrix, count = of_rank(rows, columns, rank), min(rank, 10)
    values, vectors = truncated_svd(csr_array(matrix), 10, seed=0)
    left, expected, _ = np.linalg.svd(matrix)
    assert vectors.flags.c_contiguous  # as after loading, or kernels would round differently
    assert values == pytest.approx(expected[:count])
    assert abs(vectors) == pytest.approx(abs(left[:, :count]), abs=1e-5)


@pytest.mark.parametrize("rank", [3, 20])
def test_the_svd_repeats_at_any_thread_count(rank):
    matrix, found = csr_array(of_rank(20_000, 20, rank)), []
    for threads in (1, 4):
        with threadpool_limits(threads):
            found.append(truncated_svd(matrix, 10, seed=0)[1])
    assert np.array_equal(*found)
