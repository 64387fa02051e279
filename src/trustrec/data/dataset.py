"""Ratings and trust, indexed for kernels."""

import copy
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import polars as pl

from trustrec.data.clock import Clock
from trustrec.data.contents import Contents
from trustrec.data.ids import Ids
from trustrec.data.rows import (
    NO_ENTRIES,
    Entries,
    group,
    pair_keys,
    tabulate,
    tidy,
    ungroup,
    visitor_rows,
)
from trustrec.data.trends import EQUAL_VOICES, USUAL_HALF_LIFE, Trends, Voices
from trustrec.errors import InputError, unknown
from trustrec.io.frames import Frame, from_polars
from trustrec.support.arrays import Flags, Indices

if TYPE_CHECKING:  # a saved model needs no reader, so readers load on first use
    from trustrec.io.sources import Source

Derived = TypeVar("Derived")

COLD_BELOW = 5
"""A user with fewer ratings than this is cold."""
_KEPT_TRENDS = 8


class Dataset:
    """Ratings with optional times, and a directed, optionally weighted trust graph.

    Args:
        ratings: A table of user, item, rating and optionally time, or a user-by-item matrix.
        trust: A table of truster, trustee and optionally weight and time. A negative weight is
            distrust.
        scale: The lowest and highest possible rating. By default, those in the data.
        implicit: The values are counts of plays, clicks or purchases, not ratings.
        undirected: Each link holds both ways.
        columns, trust_columns: Which column plays which role, by name or position from 1.
        user_names, item_names: Display names, as a dict or a table of id and name.
        dates: "day-first" or "month-first", for dates such as 01/02/2024.
        shape, trust_shape: "rows" of one pair each, a "matrix", or "lists" of ids for each user.
            Needed only where the table does not show it.
        unrated: The value that stands for "not rated", such as 0, -1 or "empty".
        skip_bad_rows: Count the rows that cannot be used in `notes`, and go on without them.
        bad_rows: A .csv, .json or .parquet file to write those rows to. It implies skipping them.

    Example:
        >>> tr.Dataset([("ann", "dune", 5), ("bob", "dune", 3)], trust=[("ann", "bob")])
        Dataset(2 users, 1 items, 2 ratings from 3 to 5, 1 links)
    """

    origins: tuple[str, ...] = ()
    repeats = 0

    def __init__(
        self,
        ratings: Frame,
        trust: Frame | None = None,
        *,
        scale: tuple[float, float] | None = None,
        implicit: bool = False,
        undirected: bool = False,
        columns: Mapping[str, str | int] | str | None = None,
        trust_columns: Mapping[str, str | int] | str | None = None,
        user_names: Frame | None = None,
        item_names: Frame | None = None,
        dates: str | None = None,
        shape: str | None = None,
        trust_shape: str | None = None,
        unrated: float | str | None = None,
        skip_bad_rows: bool = False,
        bad_rows: str | os.PathLike[str] | None = None,
    ) -> None:
        from trustrec.data.assembly import Options, assemble

        for table in (ratings, trust):
            if isinstance(table, str | os.PathLike):
                raise InputError(f"Expected a table, not {table!r}. For a file, use Dataset.read.")
        options = Options(
            scale, implicit, undirected, columns, trust_columns, user_names, item_names, dates
        )._replace(
            shape=shape,
            trust_shape=trust_shape,
            unrated=unrated,
            skip_bad_rows=skip_bad_rows,
            bad_rows=bad_rows,
        )
        self._hold(assemble(ratings, trust, options))

    @classmethod
    def read(
        cls,
        ratings: "Source | Frame",
        trust: "Source | Frame | None" = None,
        *,
        table: str | None = None,
        trust_table: str | None = None,
        encoding: str | None = None,
        **options: Any,
    ) -> Self:
        """A data set from files, folders, open files, "-" for standard input, or database URLs.

        It takes the options of `Dataset`, where names may be files too, and:

        Args:
            table, trust_table: A SQL table or query, a sheet, a MATLAB variable, or a file inside
                an archive. With `trust_table` alone, the links come from the ratings' source.
            encoding: That of text files, if not UTF-8.
            header, trust_header: Whether text or a sheet has a header, where that is unclear.
        """
        from trustrec.data.assembly import Options, assemble

        for name in options.keys() - Options._fields:
            raise unknown("option", name, Options._fields)
        chosen = Options(table=table, trust_table=trust_table, encoding=encoding, **options)
        return cls.of(assemble(ratings, trust, chosen))

    @classmethod
    def of(cls, contents: Contents) -> Self:
        """A data set from ids and entries that are already checked and tidy."""
        data = cls.__new__(cls)
        data._hold(contents)
        return data

    def _hold(self, contents: Contents) -> None:
        self.users: Ids = contents.users
        self.items: Ids = contents.items
        self.scale = (float(contents.scale[0]), float(contents.scale[1]))
        self.implicit = contents.implicit
        self.library = contents.library
        self.notes = list(contents.notes)
        self.history = contents.history
        self.self_links = contents.self_links
        self.origins, self.repeats = contents.origins, contents.repeats
        users, items = len(self.users), len(self.items)
        self.tables = tabulate(contents.ratings, contents.links, users, items, sum(self.scale) / 2)
        self.dismissed = group(contents.dismissed, users)
        self.withdrawn: Flags = np.zeros(items, bool)
        self.withdrawn[contents.withdrawn] = True
        self._derived: dict[str, Any] = {}
        self._trends: list[Trends] = []

    @property
    def contents(self) -> Contents:
        return Contents(
            self.users,
            self.items,
            self.ratings,
            self.links,
            self.scale,
            self.implicit,
            self.library,
            tuple(self.notes),
            self.history,
            self.self_links,
            ungroup(self.dismissed),
            np.flatnonzero(self.withdrawn).astype(np.int32),
            self.origins,
            self.repeats,
        )

    @property
    def ratings(self) -> Entries:
        """Every rating as (user, item), sorted. Built on each use."""
        return ungroup(self.tables.by_user)

    @property
    def links(self) -> Entries:
        """Every link as (truster, trustee), distrust included, sorted. Built on each use."""
        trust, distrust = ungroup(self.tables.trusts), ungroup(self.tables.distrusts)
        if not distrust.size:
            return trust
        both = trust.followed_by(distrust)
        return both.take(np.argsort(pair_keys(both)))

    @property
    def rating_count(self) -> int:
        return int(self.tables.by_user.length.sum())

    @property
    def link_count(self) -> int:
        return int(self.tables.trusts.length.sum() + self.tables.distrusts.length.sum())

    @property
    def liked_from(self) -> float:
        """The lowest value that counts as liking: the top quarter of the scale, or any count."""
        low, high = self.scale
        return -np.inf if self.implicit else low + 0.75 * (high - low) - 1e-9

    def derived(self, name: str, compute: Callable[[], Derived]) -> Derived:
        """A value computed from the whole data set, kept until the data changes."""
        if name not in self._derived:
            self._derived[name] = compute()
        value: Derived = self._derived[name]
        return value

    @property
    def popular_items(self) -> Indices:
        """Every item, the most rated first, with ties in id order."""

        def compute() -> Indices:
            keys = (-self.tables.by_item.length.astype(np.int64) << 32) | self.items.order
            return np.argsort(keys).astype(np.int32)

        return self.derived("popular_items", compute)

    @property
    def clock(self) -> Clock:
        return self.derived("clock", lambda: Clock(self.tables.by_user, self.liked_from))

    def trends(
        self, half_lives: tuple[float, ...] = (USUAL_HALF_LIFE,), voices: Voices = EQUAL_VOICES
    ) -> Trends:
        """Decayed counts of each item's liked ratings. Those last asked for are kept."""
        for known in self._trends:
            alike = known.voices.offsets is voices.offsets or not len(known.voices.offsets) + len(
                voices.offsets
            )
            if alike and known.half_lives == half_lives:
                return known
        made = Trends(self.tables.by_item, self.liked_from, self.clock.present, half_lives, voices)
        self._trends[:] = [made, *self._trends[: _KEPT_TRENDS - 1]]
        return made

    def replace(self, *, ratings: Entries | None = None, links: Entries | None = None) -> "Dataset":
        """The same ids and scale with other ratings or links, in any order."""
        users, items = len(self.users), len(self.items)
        changes: dict[str, Any] = {}
        if ratings is not None:
            merged = tidy(ratings, users, items, add_up=self.implicit)
            repeats = ratings.dated and merged.size < ratings.size
            changes.update(ratings=merged, history=ratings if repeats else NO_ENTRIES)
        if links is not None:
            changes.update(links=tidy(links, users, users))
        return Dataset.of(self.contents._replace(**changes))

    def with_visitor(self, ratings: dict[int, float], links: dict[int, float]) -> Self:
        """A view in which user -1 has these ratings and links. It shares all other arrays."""
        view = copy.copy(self)
        now = max(0.0, self.clock.present) if len(self.tables.by_user.time) else None
        view.tables = self.tables._replace(visitor=visitor_rows(ratings, links, now))
        return view

    def ratings_frame(self, library: str | None = None) -> Frame:
        """A table of user, item, rating and, where there are times, time."""
        names = ("user", "item", "rating")
        return from_polars(self._frame(self.ratings, self.items, names), library or self.library)

    def trust_frame(self, library: str | None = None) -> Frame:
        """A table of truster, trustee, weight and, where there are times, time."""
        names = ("truster", "trustee", "weight")
        return from_polars(self._frame(self.links, self.users, names), library or self.library)

    def _frame(self, entries: Entries, targets: Ids, names: tuple[str, ...]) -> pl.DataFrame:
        columns = [self.users.at(entries.row), targets.at(entries.column), entries.value]
        frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
        if not entries.dated:
            return frame
        microseconds = pl.Series(entries.time * 1e6).round().cast(pl.Int64)
        return frame.with_columns(time=microseconds.cast(pl.Datetime("us")))

    @property
    def summary(self) -> str:
        low, high = self.scale
        values = "counts" if self.implicit else f"ratings from {low:g} to {high:g}"
        return (
            f"{len(self.users):,} users, {len(self.items):,} items, "
            f"{self.rating_count:,} {values}, {self.link_count:,} links"
        )

    def __repr__(self) -> str:
        return f"Dataset({self.summary})"
