"""A data set that kernels read while it changes. It works on indices and checks nothing."""

import copy
from collections.abc import Callable
from fractions import Fraction
from time import time as now
from typing import NamedTuple

import numpy as np

from trustrec.data.clock import Clock
from trustrec.data.contents import Contents
from trustrec.data.dataset import Dataset
from trustrec.data.ids import Ids
from trustrec.data.rows import NO_ENTRIES, NO_VISITOR, Entries, Rows, Tables, group, tidy, ungroup
from trustrec.live.ids import LiveIds
from trustrec.live.rows import EditableRows, Relation, padded
from trustrec.support.arrays import Indices


class LiveData(Dataset):
    """A copy of a data set, with vacant slots and spare space so that arrays seldom change size."""

    users: LiveIds
    items: LiveIds

    def __init__(self, data: Dataset) -> None:
        users, items = LiveIds(data.users), LiveIds(data.items)
        # What was noted while the data was read is left behind: it could name a forgotten user.
        kind = data.scale, data.implicit, data.library
        self._hold(Contents(users, items, NO_ENTRIES, NO_ENTRIES, *kind))
        self.withdrawn = data.withdrawn
        tables = data.tables
        self.rated = Relation(tables.by_user, tables.by_item)
        self._trust = Relation(tables.trusts, tables.trusted_by)
        self._distrust = Relation(tables.distrusts, _transposed(tables.distrusts))
        self._dismissed = EditableRows(data.dismissed)
        self._sum = Fraction(float(data.ratings.value.sum()))  # exact, so that it never drifts
        self._clock = copy.copy(data.clock)
        self.widen()

    @property
    def links_dated(self) -> bool:
        return self._trust.dated or self._distrust.dated

    def widen(self) -> None:
        """Make room for all slots of `users` and `items`."""
        users, items = len(self.users), len(self.items)
        self.rated.widen(users, items)
        self._trust.widen(users, users)
        self._distrust.widen(users, users)
        self._dismissed.widen(users)
        self.withdrawn = padded(self.withdrawn, items)
        self._trends.clear()
        self._changed()

    def _changed(self) -> None:
        rated, trust = self.rated, self._trust
        mean = float(self._sum / rated.size) if rated.size else sum(self.scale) / 2
        sides = (rated.forward, rated.backward, trust.forward, trust.backward)
        self.tables = Tables._make(
            (*(side.rows for side in sides), self._distrust.forward.rows, mean, NO_VISITOR)
        )
        self.dismissed = self._dismissed.rows
        self._derived = {}

    def set_rating(self, user: int, item: int, value: float | None, time: float | None) -> None:
        """A value of None removes the rating."""
        if value is None:
            old = self.rated.remove(user, item)
        else:
            time = now() if time is None and self.rated.dated else time
            old = self.rated.put(user, item, value, time)
            if self.implicit:
                self.scale = (min(self.scale[0], value), max(self.scale[1], value))
        self._sum += Fraction(value or 0) - Fraction(old or 0)
        self._changed()
        self._update_trends(user, item, value, time, replaced=old is not None)

    @property
    def clock(self) -> Clock:
        return self._clock

    def _update_trends(
        self, user: int, item: int, value: float | None, time: float | None, *, replaced: bool
    ) -> None:
        before, waiting, dated = self._clock.present, self._clock.waiting, self.rated.dated
        if dated and value is not None and time is not None and value >= self.liked_from:
            self._clock.observe(user, time)
        present = self._clock.present
        if present < before or waiting <= present or before == -np.inf < present:
            # Other ratings have crossed the present.
            self._clock = Clock(self.tables.by_user, self.liked_from)
            self._trends.clear()
        for trends in self._trends:
            if replaced or value is None:
                trends.recount(self.tables.by_item, item, present)
            else:
                ids = np.array([[item], [user]], np.int32)
                trends.add(
                    Entries(ids[0], ids[1], np.array([value]), np.array([time][:dated], float)),
                    present,
                )

    def weight(self, truster: int, trustee: int) -> float | None:
        trust = self._trust.forward.get(truster, trustee)
        return self._distrust.forward.get(truster, trustee) if trust is None else trust

    def mutual_trust(self, user: int) -> set[int]:
        """Those whom a user trusts and who trust them back."""
        trusted = self._trust.forward.columns(user)
        return set(trusted).intersection(self._trust.backward.columns(user))

    def set_link(self, truster: int, trustee: int, weight: float, time: float | None) -> None:
        """A weight of 0 removes the link."""
        if self._trust.size or self._distrust.size:  # both kinds have times, or neither
            time = (now() if time is None else time) if self.links_dated else None
        for relation, belongs in ((self._trust, weight > 0), (self._distrust, weight < 0)):
            if belongs:
                relation.put(truster, trustee, weight, time)
            else:
                relation.remove(truster, trustee)
        self._changed()

    def set_dismissed(self, user: int, item: int, dismissed: bool) -> None:
        if dismissed:
            self._dismissed.put(user, item, 1.0, 0.0)
        else:
            self._dismissed.remove(user, item)
        self._changed()

    def set_withdrawn(self, item: int, withdrawn: bool) -> None:
        self.withdrawn[item] = withdrawn
        self._changed()

    def clear_user(self, user: int) -> set[int]:
        """Remove every entry of a user's or about them. Returns those they were linked with."""
        for item in self.rated.forward.columns(user):
            self.set_rating(user, item, None, None)
        for item in self._dismissed.columns(user):
            self._dismissed.remove(user, item)
        others = set()
        for relation in (self._trust, self._distrust):
            for other in relation.forward.columns(user) + relation.backward.columns(user):
                relation.remove(user, other)
                relation.remove(other, user)
                others.add(other)
        self._changed()
        return others

    def is_idle(self, user: int) -> bool:
        """Whether nothing at all is held about a user."""
        rows = (self.tables.by_user, self.tables.trusts, self.tables.trusted_by, self.dismissed)
        rows_of_distrust = (self._distrust.forward.rows, self._distrust.backward.rows)
        entries = any(side.length[user] for side in (*rows, *rows_of_distrust))
        return not entries and self.users.name(user) is None

    def capture(self, without: int = -1) -> Callable[[], "Compacted"]:
        """Copy the data quickly. The function that is returned does the slow rest."""
        held = self.contents
        users, items = (Ids(ids.labels, ids.dtype, ids.names) for ids in (self.users, self.items))
        ratings, links, dismissed = (
            Entries._make(map(np.array, entries))
            for entries in (held.ratings, held.links, held.dismissed)
        )
        copy = held._replace(
            users=users, items=items, ratings=ratings, links=links, dismissed=dismissed
        )
        return lambda: _compact(copy, without)


class Compacted(NamedTuple):
    data: Dataset
    indices: dict[str, Indices]
    """For "users" and "items", the new index of each slot, or -1."""


def _transposed(rows: Rows) -> Rows:
    return group(ungroup(rows).flipped(), len(rows.length))


def _renumber(ids: Ids, without: int = -1) -> tuple[Ids, Indices]:
    """The ids in id order, and the new index (or -1) of each slot."""
    held = np.flatnonzero(ids.labels.is_not_null().to_numpy()).astype(np.int32)
    held = held[held != without]
    fresh, (codes,) = Ids.collect(ids.labels.gather(held))
    slots, index = held[np.argsort(codes)], np.full(len(ids), -1, np.int32)
    index[held] = codes
    names = None if ids.names is None else ids.names.gather(slots)
    return Ids(fresh.labels, ids.dtype, names), index


def _compact(held: Contents, without: int) -> Compacted:
    """The data as it would be read afresh: no vacant slots, and ids numbered in id order."""
    users, user_index = _renumber(held.users, without)
    items, item_index = _renumber(held.items)

    def renumbered(entries: Entries, column_index: Indices) -> Entries:
        entries = entries._replace(row=user_index[entries.row], column=column_index[entries.column])
        kept = entries.take((entries.row >= 0) & (entries.column >= 0))
        return tidy(kept, len(users), len(column_index))

    contents = held._replace(
        users=users,
        items=items,
        ratings=renumbered(held.ratings, item_index),
        links=renumbered(held.links, user_index),
        dismissed=renumbered(held.dismissed, item_index),
        withdrawn=item_index[held.withdrawn],
    )
    return Compacted(Dataset.of(contents), {"users": user_index, "items": item_index})
