"""The half of a model that works on indices: what a method supplies, and the batch drivers."""

import threading
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from trustrec.data.dataset import Dataset
from trustrec.errors import InputError, TrustrecError
from trustrec.models.core.averages import AVERAGES, average_terms
from trustrec.models.core.learned import Shape, first_fault
from trustrec.models.core.lists import ItemFilter, Lists, close, new_item_filter, new_lists
from trustrec.models.results import Part
from trustrec.models.settings import Configurable, setting
from trustrec.support import threads
from trustrec.support.arrays import Array, Flags, Floats, Indices

MAX_LIST_ENTRIES = 2**28
"""The most rows that one call may return: about 5 GB of them."""


class Pairs(NamedTuple):
    """Pairs to predict, grouped by user, and the arrays that take the answers.

    An unknown user or item is -1.
    """

    users: Indices
    items: Indices
    rating: Floats
    """NaN until answered. What a method leaves as NaN goes to the fallback."""
    source: Array
    """A position in the model's `sources`. It starts as 0."""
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


class Estimates(NamedTuple):
    rating: Floats
    source: Array
    """Positions in the model's `sources`."""
    covered: Flags
    spread: Floats


class Method(Configurable):
    """A method fills in the hooks, whose names start with an underscore.

    Kernels read `self.data.tables` and `self.learned` on each call and keep no copy of either, so
    that they serve live data too.
    """

    name: ClassVar[str]
    own_sources: ClassVar[tuple[str, ...]] = ()
    """Names for the method's kinds of evidence. By default there is one, the model's name."""
    fallback: ClassVar[str] = "bias"
    shapes: ClassVar[Mapping[str, Shape]] = {}
    """The arrays that `_learn` returns."""
    has_spread: ClassVar[bool] = False
    leaves_one_out: ClassVar[bool] = False
    """Whether `_predict` honours `Pairs.leave_out`."""
    works_by_item: ClassVar[bool] = False
    """Whether `_predict` wants its pairs grouped by item, not by user."""

    clip: bool = setting(default=True, about="Keep predicted ratings within the scale")

    def _learn(self, data: Dataset) -> Mapping[str, Array]:
        """Fit the arrays named in `shapes`."""
        return {}

    def _new_scratch(self) -> Any:
        """Working arrays for one thread, which kernels get as `self.scratch`."""
        return None

    def _predict(self, pairs: Pairs) -> None:
        """Write an unclipped rating for each pair that the method can answer."""

    def _rank(self, lists: Lists, allowed: ItemFilter) -> None:
        """Offer each user's candidates to their list."""

    def _explain(self, user: int, item: int) -> list[Part]:
        """The terms of a pair that `_predict` answers. People are given by index."""
        raise NotImplementedError

    def _explain_scores(self, user: int, items: Indices) -> list[list[Part]] | None:
        """The terms of items' scores in a list, for a method that does not rank by rating."""
        return None

    def fit(self, data: Dataset) -> Self:
        """Learn from `data`, and return the model."""
        if not isinstance(data, Dataset):
            raise InputError(f"fit takes a Dataset, not {type(data).__name__}: use Dataset(...).")
        return self.adopt(data, self._learn(data))

    def adopt(self, data: Dataset, learned: Mapping[str, Array]) -> Self:
        """Answer from `data` and from arrays learned earlier, once they are checked against it."""
        sizes = {**self.settings, "users": len(data.users), "items": len(data.items)}
        if fault := first_fault(learned, self.shapes, sizes):
            raise InputError(f"What {self.name} learned cannot be used: {fault}.")
        self._data = data
        self.learned = {name: learned[name] for name in self.shapes}
        self._local = threading.local()
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_local": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _local=threading.local())

    @property
    def data(self) -> Dataset:
        if not hasattr(self, "_data"):
            raise TrustrecError(f"This {self.name} model is not fitted yet: call fit(data) first.")
        return self._data

    @property
    def scratch(self) -> Any:
        """This thread's working arrays, made anew when the data outgrows them."""
        tables = self.data.tables
        rows = (tables.by_user, tables.by_item, tables.trusts)
        size = [(len(part.length), len(part.column)) for part in rows], self.settings
        if getattr(self._local, "size", None) != size:
            self._local.scratch, self._local.size = self._new_scratch(), size
        return self._local.scratch

    @property
    def sources(self) -> tuple[str, ...]:
        """The names behind `Estimates.source`: the method's own, then the two fallbacks."""
        return (*(self.own_sources or (self.name,)), self.fallback, "global-mean")

    def estimate(
        self, users: Indices, items: Indices, *, leave_out: bool = False, clip: bool | None = None
    ) -> Estimates:
        """Predict pairs of indices, in any order, with fallback and clipping."""
        keys = items if self.works_by_item else users
        order = None if (keys[1:] >= keys[:-1]).all() else _stable_order(keys)
        if order is not None:
            users, items = users[order], items[order]
        pairs = new_pairs(users, items, leave_out)
        threads.run(
            lambda rows: self._answer(pairs.piece(rows)),
            threads.slices_by_key(pairs.items if self.works_by_item else pairs.users),
            "Predicting",
        )
        if self.clip if clip is None else clip:
            np.clip(pairs.rating, *self.data.scale, out=pairs.rating)
        covered = pairs.source < len(self.sources) - 2
        answers = Estimates(pairs.rating, pairs.source, covered, pairs.spread)
        if order is not None:
            for array in answers:
                array[order] = array.copy()
        return answers

    def _answer(self, pairs: Pairs) -> None:
        self._predict(pairs)
        left = np.flatnonzero(np.isnan(pairs.rating))
        if not len(left):
            return
        users, items = pairs.users[left], pairs.items[left]
        tables, shrink = self.data.tables, AVERAGES[self.fallback]
        terms = average_terms(tables, users, items, shrink, leave_out=pairs.leave_out)
        pairs.rating[left] = terms[:, 0] + terms[:, 1] + terms[:, 2]
        informed = has_entries(tables.by_item.length, items, pairs.leave_out)
        if shrink.user < np.inf:
            informed |= has_entries(tables.by_user.length, users, pairs.leave_out)
        pairs.source[left] = len(self.sources) - 1 - informed

    def leave_one_out(self) -> Estimates:
        """Predict each of `data.ratings` exactly as a refit without that rating would."""
        if not self.leaves_one_out:
            raise InputError(
                f"{self.name} would need a refit for every rating, so it has no leave-one-out. "
                "Use k-fold or holdout."
            )
        ratings = self.data.ratings
        return self.estimate(ratings.row, ratings.column, leave_out=True)

    def shortlist(
        self, users: Indices, n: int, allow: Array | None = None, deny: Array | None = None
    ) -> Lists:
        """The top `n` for user indices. `allow` and `deny` are item indices."""
        if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 1:
            raise InputError(f"n must be a whole number of at least 1, not {n!r}.")
        data = self.data
        n = max(1, min(n, len(data.items)))
        if n * len(users) > MAX_LIST_ENTRIES:
            raise InputError(
                f"{n:,} items for each of {len(users):,} users is over the limit of "
                f"{MAX_LIST_ENTRIES:,} rows a call. Lower n, or ask for fewer users at a time."
            )
        lists, allowed = new_lists(np.array(users, np.int32), n), new_item_filter(data, allow, deny)

        def work(rows: slice) -> None:
            piece = lists.piece(rows)
            self._rank(piece, allowed)
            popular = piece.filled[:0]
            if piece.filled.min() < n:
                popular = data.fillers(piece.users, n + (0 if deny is None else len(deny)), allow)
            close(piece, allowed, popular, np.zeros(len(data.items), bool))

        threads.run(work, threads.slices(len(users), 128), "Recommending")
        return lists


def _stable_order(keys: Indices) -> Array:
    """A stable argsort. NumPy sorts plain integers several times as fast."""
    return np.sort((keys.astype(np.int64) << 32) | np.arange(len(keys))) & 0xFFFF_FFFF


def has_entries(lengths: Indices, indices: Indices, less_one: bool = False) -> Flags:
    """Whether each index is known and its row is not empty, with one entry left out if asked."""
    known = indices >= 0
    known[known] = lengths[indices[known]] > less_one
    return known
