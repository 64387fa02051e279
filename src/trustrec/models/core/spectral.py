"""Sparse linear algebra for the methods that factorise or cluster."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from trustrec.data.rows import Entries
from trustrec.support.arrays import Array
from trustrec.support.progress import track
from trustrec.support.threads import plain_blas

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SPARE_VECTORS = 10  # they take up the slow convergence at the edge of the wanted block
_NEGLIGIBLE = 1e-6
_DENSE_ROWS = 200


def as_matrix(entries: Entries, rows: int, columns: int) -> "csr_array":
    from scipy.sparse import csr_array

    return csr_array((entries.value, (entries.row, entries.column)), shape=(rows, columns))


def truncated_svd(matrix: "csr_array", rank: int, seed: int) -> tuple[Array, Array]:
    """Up to `rank` of the largest singular values above 0, and their left vectors as columns."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    rows, matrix = matrix.shape[0], matrix.astype(np.float64)
    if not matrix.data.any():
        return np.empty(0), np.empty((rows, 0))
    with plain_blas():
        if rows <= max(_DENSE_ROWS, 2 * rank):  # ARPACK needs more rows than vectors
            squares, vectors = np.linalg.eigh((matrix @ matrix.T).toarray())
        else:
            gram = LinearOperator((rows, rows), lambda x: matrix @ (matrix.T @ x), dtype=float)
            squares, vectors = eigsh(gram, rank, tol=_NEGLIGIBLE, rng=seed)
    best = np.argsort(-squares, kind="stable")[:rank]
    best = best[squares[best] > _NEGLIGIBLE**2 * squares.max()]
    return np.sqrt(squares[best]), np.ascontiguousarray(vectors[:, best])


def leading_eigenpairs(
    multiply: Callable[[Array], Array], size: int, count: int, rounds: int, seed: int
) -> tuple[Array, Array]:
    """Up to `count` of a symmetric operator's dominant eigenvalues, and their vectors as columns.

    This is subspace iteration, so its cost is fixed in advance and any size will do. For hundreds
    of vectors it is several times as fast as SciPy's `eigsh`.
    """
    image = np.random.default_rng(seed).standard_normal((size, min(size, count + _SPARE_VECTORS)))
    basis = image
    for _ in track(range(rounds), "Factorising"):
        basis = _orthonormal(image)
        image = multiply(basis).astype(np.float64, copy=False)
    values, rotation = np.linalg.eigh(basis.T @ image)
    return values[::-1][:count], basis @ rotation[:, ::-1][:, :count]


def _orthonormal(block: Array) -> Array:
    """A basis for the columns' span. For a tall block this is several times as fast as QR."""
    squares, rotation = np.linalg.eigh(block.T @ block)
    real = squares > 1e-14 * squares.max(initial=0)
    return np.asarray(block @ (rotation[:, real] / np.sqrt(squares[real])))


def unit_rows(vectors: Array) -> Array:
    """Each row at length 1. A row that is only rounding noise becomes 0."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    real = lengths > _NEGLIGIBLE * lengths.max(initial=0)
    return np.asarray(np.divide(vectors, lengths, out=np.zeros_like(vectors), where=real))
