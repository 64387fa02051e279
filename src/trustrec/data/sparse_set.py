"""A set of indices that is cleared by its list of members, never by a sweep."""

from typing import NamedTuple

import numpy as np

from trustrec.data.rows import Rows, find, length, span
from trustrec.support.arrays import Indices, Offsets
from trustrec.support.jit import inline, kernel, unsigned

_SEARCH_COST = 12  # a binary search costs about as much as scanning this many entries


class SparseSet(NamedTuple):
    place: Indices
    """For each index, one more than its position in `members`; 0 for a non-member."""
    members: Indices
    size: Offsets
    """The number of members, in an array of one so that kernels can change it."""


def new_sparse_set(capacity: int) -> SparseSet:
    return SparseSet(
        np.zeros(capacity, np.int32), np.empty(capacity, np.int32), np.zeros(1, np.int64)
    )


@inline
def slot_of(indices: SparseSet, member: int) -> int:
    """A member's position in `members`, or -1."""
    return int(indices.place[unsigned(member)]) - 1


@inline
def mark(indices: SparseSet, member: int) -> int:
    """Add a member if it is new, and return its position."""
    place = indices.place[unsigned(member)]
    if place == 0:
        indices.members[unsigned(indices.size[0])] = member
        place = indices.place[unsigned(member)] = indices.size[0] = indices.size[0] + 1
    return int(place - 1)


@inline
def clear(indices: SparseSet) -> None:
    for slot in range(indices.size[0]):
        indices.place[unsigned(indices.members[slot])] = 0
    indices.size[0] = 0


@inline
def mark_row(indices: SparseSet, rows: Rows, row: int) -> None:
    """Make a row's columns the only members, so that slot k is the row's k-th entry."""
    clear(indices)
    for at in span(rows, row):
        mark(indices, rows.column[at])


@kernel
def marked_in_row(indices: SparseSet, rows: Rows, row: int, found: Offsets) -> int:
    """Write the positions of a row's marked entries to `found`, and return how many.

    The cost follows the smaller side, so a huge row is no burden to a small set.
    """
    count = 0
    if indices.size[0] * _SEARCH_COST < length(rows, row):
        for slot in range(indices.size[0]):
            found[count] = find(rows, row, indices.members[slot])
            count += found[count] >= 0
    else:
        for at in span(rows, row):
            found[unsigned(count)] = at
            count += indices.place[unsigned(rows.column[unsigned(at)])] != 0
    return count


@inline
def run_end(keys: Indices, start: int) -> int:
    """Where the run of equal keys that begins at `start` ends."""
    end = start + 1
    while end < len(keys) and keys[end] == keys[start]:
        end += 1
    return end
