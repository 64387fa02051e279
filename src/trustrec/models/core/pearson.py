"""Pearson correlation of one user with every other, or of one item with every other.

Ratings are centred on each user's overall mean. Nothing is stored, so live changes count at once.
"""

from typing import NamedTuple

import numpy as np

from trustrec.data.rows import Tables, ratings_of, row_mean, span
from trustrec.data.sparse_set import SparseSet, clear, mark, new_sparse_set, slot_of
from trustrec.support.arrays import Array, Floats
from trustrec.support.jit import inline, kernel

EVERYONE = 2**31
_NO_VARIANCE = 1e-18
_SUMS = np.dtype([(name, np.float64) for name in ("shared", "xx", "yy", "xy", "centre")])
_DAMPING = 1 / (1 + np.exp(-np.arange(80) / 2))  # from here on it rounds to 1


class Correlations(NamedTuple):
    others: SparseSet
    """All that have a rating in common with the subject."""
    sums: Array
    damped: Floats
    """sigmoid(shared / 2) times the correlation, by `others.place`: entry 0 is for the rest."""


def new_correlations(size: int) -> Correlations:
    return Correlations(new_sparse_set(size), np.empty(size, _SUMS), np.zeros(size + 1))


@inline
def pearson(xx: float, yy: float, xy: float, noise: float) -> float:
    """From sums of centred products. NaN where either sum of squares is under `noise`."""
    if min(xx, yy) < noise:
        return np.nan
    return float(min(1.0, max(-1.0, xy / np.sqrt(xx * yy))))


@inline
def correlation(correlations: Correlations, slot: int) -> float:
    """0 where it is undefined, or is only rounding noise."""
    sums = correlations.sums[slot]
    value = pearson(sums.xx, sums.yy, sums.xy, _NO_VARIANCE)
    return value if abs(value) > 1e-9 else 0.0


@inline
def similarity(correlations: Correlations, other: int) -> float:
    """The correlation, damped where few ratings are shared."""
    return float(correlations.damped[correlations.others.place[other]])


@inline
def _open(correlations: Correlations, other: int, centre: float) -> int:
    slot = mark(correlations.others, other)
    sums = correlations.sums[slot]
    sums.shared = sums.xx = sums.yy = sums.xy = 0.0
    sums.centre = centre
    return slot


@inline
def _add(correlations: Correlations, slot: int, x: float, y: float) -> None:
    sums = correlations.sums[slot]
    sums.shared += 1
    sums.xx += x * x
    sums.yy += y * y
    sums.xy += x * y


@kernel
def _finish(correlations: Correlations) -> None:
    for slot in range(correlations.others.size[0]):
        damping = _DAMPING[min(int(correlations.sums[slot].shared), len(_DAMPING) - 1)]
        correlations.damped[slot + 1] = damping * correlation(correlations, slot)


@kernel
def correlate_user(tables: Tables, user: int, max_raters: int, correlations: Correlations) -> None:
    """Of an item with more than `max_raters`, only that many are looked at."""
    ratings, raters = tables.by_user, tables.by_item
    clear(correlations.others)
    given, row = ratings_of(tables, user)
    mean = row_mean(given, row, 0.0)
    for own in span(given, row):
        item, x = given.column[own], given.value[own] - mean
        count = min(raters.length[item], max_raters)
        first = raters.start[item] + user % (raters.length[item] - count + 1)
        for at in range(first, first + count):
            other = raters.column[at]
            if other == user:
                continue
            slot = slot_of(correlations.others, other)
            if slot < 0:
                slot = _open(correlations, other, row_mean(ratings, other, 0.0))
            _add(correlations, slot, x, raters.value[at] - correlations.sums[slot].centre)
    _finish(correlations)


@kernel
def correlate_item(tables: Tables, item: int, correlations: Correlations) -> None:
    ratings, raters = tables.by_user, tables.by_item
    clear(correlations.others)
    for own in span(raters, item):
        mean = row_mean(ratings, raters.column[own], 0.0)
        for at in span(ratings, raters.column[own]):
            other = ratings.column[at]
            if other == item:
                continue
            slot = slot_of(correlations.others, other)
            if slot < 0:
                slot = _open(correlations, other, 0.0)
            _add(correlations, slot, raters.value[own] - mean, ratings.value[at] - mean)
    _finish(correlations)
