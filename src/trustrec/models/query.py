"""What is asked of a model. Python, the command line, HTTP and Ray all build the same value."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, TypedDict

import polars as pl

from trustrec.data.checks import checked_rating, checked_weight
from trustrec.data.dataset import Dataset
from trustrec.errors import InputError
from trustrec.io.frames import to_series
from trustrec.io.ids import Id, canonical

Trusts = Mapping[Id, float] | Iterable[Id]
"""People with the weight of the link to each, or only the people."""
Reasons = bool | Literal["data"]


class Visitor:
    """Someone who is not stored. Pass one wherever a model takes a user.

    Items and people that the data does not hold are passed over.

    Args:
        ratings: Their rating of each item, or its count.
        trusts: The people whom they trust, or a weight for each. A negative weight is distrust.

    Example:
        >>> model.recommend(tr.Visitor(ratings={"iron-tide": 5}, trusts=["bob"]), n=3).shape
        (3, 5)
    """

    def __init__(self, ratings: Mapping[Id, float] | None = None, trusts: Trusts = ()) -> None:
        if not isinstance(ratings, Mapping | None):
            raise InputError("A visitor's ratings are a dict of item to rating.")
        if isinstance(trusts, str | bytes) or not isinstance(trusts, Iterable):
            raise InputError(f"Expected a list of people, not the single value {trusts!r}.")
        weights = trusts if isinstance(trusts, Mapping) else dict.fromkeys(trusts, 1.0)
        self.ratings = {canonical(item): rating for item, rating in (ratings or {}).items()}
        self.trusts = {canonical(user): checked_weight(weight) for user, weight in weights.items()}

    def __repr__(self) -> str:
        return f"Visitor(ratings={self.ratings}, trusts={self.trusts})"

    def beside(self, data: Dataset) -> Dataset:
        """A view of `data` in which this visitor is user -1."""
        items = data.items
        rated = {items.index(item): checked_rating(data, r) for item, r in self.ratings.items()}
        linked = {data.users.index(user): weight for user, weight in self.trusts.items()}
        return data.with_visitor(
            {item: rating for item, rating in rated.items() if item >= 0},
            {user: weight for user, weight in linked.items() if user >= 0},
        )


Askers = pl.Series | Visitor
"""A column of members' ids, or one visitor."""


def askers_of(users: Iterable[Id] | Visitor) -> Askers:
    if isinstance(users, Visitor):
        return users
    column = to_series(users)
    if column.dtype == pl.Object and (visitors := [u for u in column if isinstance(u, Visitor)]):
        if any(other is not visitors[0] for other in column):
            raise InputError("A batch is for members or for one visitor. Ask for each in turn.")
        return visitors[0]
    return column


class ListOptions(TypedDict, total=False):
    """The keywords of `Query`, for the calls that pass them on."""

    allow: Iterable[Id] | None
    deny: Iterable[Id] | None
    reasons: Reasons


@dataclass(frozen=True, init=False, eq=False)
class Query:
    """A request for lists, which `Model.answer` answers.

    Args:
        users: The ids of members, one `Visitor`, or None for every member.
        n: The length of each list.
        allow: List only these items.
        deny: List none of these items. Both filters apply before the cut to `n`.
        reasons: Add the column `reason`, a sentence for each row. With "data", also add the
            fields of each `Reason` as columns.

    Example:
        >>> model.answer(tr.Query(["ann", "bob"], n=3, reasons=True)).to_frame().shape
        (6, 6)
    """

    users: Askers | None
    n: int
    allow: pl.Series | None
    deny: pl.Series | None
    reasons: Reasons

    def __init__(
        self,
        users: Iterable[Id] | Visitor | None = None,
        n: int = 10,
        *,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
        reasons: Reasons = False,
    ) -> None:
        if isinstance(n, bool) or not isinstance(n, Integral) or n < 1:
            raise InputError(f"n must be a whole number of at least 1, not {n!r}.")
        if reasons not in (False, True, "data"):
            raise InputError(f"reasons must be True, False or 'data', not {reasons!r}.")
        vars(self).update(
            users=None if users is None else askers_of(users),
            n=int(n),
            allow=None if allow is None else to_series(allow),
            deny=None if deny is None else to_series(deny),
            reasons=reasons,
        )

    def for_users(self, users: pl.Series) -> "Query":
        """The same request for other members."""
        return Query(**{**vars(self), "users": users})


def pair_columns(pairs: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """The users and the items of a table of pairs: by name, or else its first two columns."""
    if not pairs.width:
        return pl.Series(dtype=pl.String), pl.Series(dtype=pl.String)
    if pairs.width < 2:
        raise InputError("Pairs need two columns: user and item.")
    named = {"user", "item"} <= set(pairs.columns)
    return (pairs["user"], pairs["item"]) if named else (pairs.to_series(0), pairs.to_series(1))
