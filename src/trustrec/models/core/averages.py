"""The averages that serve as baselines and as every model's fallback.

They are closed formulas over the current rows. So they need no fitting, follow live changes, and
can leave one rating out exactly.
"""

from typing import NamedTuple

import numpy as np

from trustrec.data.rows import Tables, find, length, ratings_of, span
from trustrec.data.sparse_set import run_end
from trustrec.models.results import Kind, Part
from trustrec.support.arrays import Floats, Indices
from trustrec.support.jit import kernel


class Shrinkage(NamedTuple):
    """How many average ratings are imagined beside a user's and an item's real ones.

    Infinity switches that offset off.
    """

    user: float
    item: float


AVERAGES = {
    "bias": Shrinkage(6.0, 3.0),
    "partial-bias": Shrinkage(6.0, 3.0),
    "user-mean": Shrinkage(0.0, np.inf),
    "item-mean": Shrinkage(np.inf, 0.0),
}


@kernel
def _terms(
    tables: Tables, users: Indices, items: Indices, shrink: Shrinkage, total: int, terms: Floats
) -> None:
    """Write the mean, the user's offset and the item's offset of pairs grouped by user.

    Where `total`, the number of ratings, is not 0, a pair's own rating is left out.
    """
    by_item = tables.by_item
    start = 0
    while start < len(users):
        user, end = users[start], run_end(users, start)
        # The user's ratings less their items' offsets sum to `level - slope * mean`.
        level = slope = 0.0
        by_user, row = ratings_of(tables, user)
        for at in span(by_user, row):
            item = by_user.column[at]
            share = 1 / max(1, by_item.length[item] + shrink.item)  # a visitor's item may have none
            level += by_user.value[at] - by_item.total[item] * share
            slope += 1 - by_item.length[item] * share
        for pair in range(start, end):
            item = items[pair]
            mean, own_level, own_slope = tables.mean, level, slope
            rated, raters = length(by_user, row), length(by_item, item)
            item_total = by_item.total[item] if raters else 0.0
            at = find(by_user, row, item) if total > 1 else -1
            if at >= 0:
                rating, share = by_user.value[at], 1 / (raters + shrink.item)
                mean = (mean * total - rating) / (total - 1)
                own_level -= rating - item_total * share
                own_slope -= 1 - raters * share
                rated, raters, item_total = rated - 1, raters - 1, item_total - rating
            terms[pair, 0] = mean
            if rated:
                terms[pair, 1] = (own_level - own_slope * mean) / (rated + shrink.user)
            if raters:
                terms[pair, 2] = (item_total - raters * mean) / (raters + shrink.item)
        start = end


def average_terms(
    tables: Tables, users: Indices, items: Indices, shrink: Shrinkage, *, leave_out: bool = False
) -> Floats:
    """For each pair, three terms that add up to its estimate."""
    terms = np.zeros((len(users), 3))
    total = int(tables.by_user.length.sum()) if leave_out else 0
    _terms(tables, users, items, shrink, total, terms)
    return terms


def average_parts(tables: Tables, user: int, item: int, shrink: Shrinkage) -> list[Part]:
    pair = np.array([[user], [item]], np.int32)
    mean, by_user, by_item = average_terms(tables, pair[0], pair[1], shrink)[0].tolist()
    offsets = [
        Part("your rating habit", by_user, kind=Kind.HABIT),
        Part("item's standing", by_item, kind=Kind.STANDING),
    ]
    return [Part("overall mean", mean), *(part for part in offsets if part.contribution)]
