"""The order of ids, which breaks ties in lists, kept up to date without sorting them all."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import numpy as np

from trustrec.support.arrays import Indices

_PLACES = 2**31
_CROWDING = 0.8  # a stretch of p places may hold p ** _CROWDING ids


class SpacedOrder:
    """A number for each index that sorts as its id does, with gaps for ids that come later.

    Where a gap is used up, the smallest uncrowded stretch around it is spread out again, which
    costs O(log n) an id over time (Bender and others, "Two simplified algorithms for maintaining
    order in a list", 2002).
    """

    def __init__(self, in_order: Indices, capacity: int, key: Callable[[int], Any]) -> None:
        self.places = np.zeros(capacity, np.int32)
        self._key = key
        self._first = in_order
        self._added: list[int] = []
        self._spread(in_order, 0, _PLACES)

    def insert(self, index: int) -> None:
        below, above = -1, _PLACES
        run: Any
        for run in (self._first, self._added):
            at = bisect_left(run, self._key(index), key=self._key)
            if at > 0:
                below = max(below, int(self.places[run[at - 1]]))
            if at < len(run):
                above = min(above, int(self.places[run[at]]))
        self._added.insert(at, index)
        self.places[index] = max(0, (below + above) // 2)
        if above - below < 2:
            self._make_room(index, below)

    def remove(self, index: int) -> None:
        place = int(self.places[index])
        added = self._within(self._added, place, 1)
        if self._added[added]:
            del self._added[added]
        else:
            self._first = np.delete(self._first, self._within(self._first, place, 1))

    def _make_room(self, index: int, below: int) -> None:
        size = 16
        while True:
            start = max(below, 0) // size * size
            first, added = (self._within(run, start, size) for run in (self._first, self._added))
            count = first.stop - first.start + added.stop - added.start
            if size == _PLACES or count < size**_CROWDING:
                break
            size *= 2
        members = np.concatenate([self._first[first], np.array(self._added[added], np.int32)])
        # The newcomer shares a place with a neighbour so far; it goes just after `below`.
        keys = np.where(members == index, below + 0.5, self.places[members])
        self._spread(members[np.argsort(keys, kind="stable")], start, size)

    def _within(self, run: Any, start: int, size: int) -> slice:
        ends = (bisect_left(run, end, key=self.places.item) for end in (start, start + size))
        return slice(*ends)

    def _spread(self, members: Indices, start: int, size: int) -> None:
        self.places[members] = start + np.arange(1, len(members) + 1) * size // (len(members) + 1)
