"""Pairs of a user and an item, on their way to a predicted rating."""

from typing import NamedTuple

import numpy as np

from trustrec.support.arrays import Array, Floats, Indices


class Pairs(NamedTuple):
    """Pairs to predict, grouped by user, and the arrays that take the answers.

    An unknown item is -1, and so is a user who is not stored.
    """

    users: Indices
    items: Indices
    rating: Floats
    """NaN until answered. What a method leaves as NaN goes to the fallback."""
    source: Array
    """A position in `Traits.sources`. It starts as 0."""
    spread: Floats
    leave_out: bool
    """Each pair is a known rating, to be predicted as if it had never been given."""

    def piece(self, rows: slice) -> "Pairs":
        arrays = (self.users, self.items, self.rating, self.source, self.spread)
        return Pairs._make((*(array[rows] for array in arrays), self.leave_out))


def new_pairs(users: Array, items: Array, leave_out: bool = False) -> Pairs:
    count = len(users)
    answers = np.full(count, np.nan), np.zeros(count, np.int8), np.zeros(count)
    return Pairs(np.array(users, np.int32), np.array(items, np.int32), *answers, leave_out)


def one_pair(user: int, item: int) -> Pairs:
    return new_pairs(np.array([user]), np.array([item]))
