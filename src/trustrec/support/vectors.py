"""Arithmetic on short dense vectors, for kernels."""

import math

import numpy as np

from trustrec.support.arrays import Array, Floats
from trustrec.support.jit import inline, vector_kernel

_TILE = 48


@vector_kernel
def dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for at in range(len(one)):
        total += one[at] * other[at]
    return total


@inline
def add_scaled(target: Floats, scale: float, source: Floats) -> None:
    for at in range(len(target)):
        target[at] += scale * source[at]


@vector_kernel
def dot32(one: Array, other: Array) -> float:
    """`dot` in single precision, which is twice as wide."""
    total = np.float32(0)
    for at in range(len(one)):
        total += one[at] * other[at]
    return total  # type: ignore[return-value]


def steady_product(rows: Array, matrix: Array) -> Array:
    """`rows @ matrix`, with the same bits for a row whether it comes alone or in any batch.

    BLAS rounds by a row's position, so the work is in double precision and the result in single.
    Rows go in tiles too small for BLAS to start threads of its own.
    """
    count, width = rows.shape
    tiles = np.empty((-(-count // _TILE), _TILE, width))
    flat = tiles.reshape(-1, width)
    flat[:count], flat[count:] = rows, 0
    product = tiles @ matrix.astype(np.float64)
    return product.reshape(-1, matrix.shape[1])[:count].astype(np.float32)


@inline
def sigmoid(value: float) -> float:
    return 1 / (1 + math.exp(-value))
