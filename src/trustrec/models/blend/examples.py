"""Training examples: some ratings are hidden, and the signals for them come from the rest."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from trustrec.data.dataset import Dataset
from trustrec.data.rows import Entries, group, pair_keys
from trustrec.graph.credibility import Credibility
from trustrec.models.blend import ranking, rating
from trustrec.models.blend.basis import learn_basis
from trustrec.models.blend.gates import Described
from trustrec.models.blend.norms import likings
from trustrec.models.blend.scratch import CANDIDATES, Scratch, new_scratch
from trustrec.models.core.lists import new_item_filter
from trustrec.support import threads
from trustrec.support.arrays import Array, Flags, Floats, Indices
from trustrec.support.progress import track

_PARTS = 6
_LEAST_RATINGS, _ENOUGH_RATINGS = 300, 170_000
_ENOUGH_LISTS, _MOST_USERS_TRIED = 12_000, 16_000
_CUTS_IN_TIME = (0.92, 0.84, 0.76)
_DISLIKED_GAIN = 0.4  # a badly rated item was still one that the user thought worth a try
_NEWCOMER_WEIGHT = 6.0
_BEST_POSSIBLE = np.cumsum(1 / np.log2(np.arange(2, 12)))


class RatingExamples(NamedTuple):
    described: Described
    values: Floats


class ListExamples(NamedTuple):
    described: Described
    """`CANDIDATES` rows for each list."""
    gains: Array
    """For each list and candidate, what it is worth to have it on top."""
    weights: Floats

    def arrays(self, start: int, end: int) -> list[Array]:
        rows = self.described.piece(slice(start * CANDIDATES, end * CANDIDATES))
        return [*rows, self.gains[start:end], self.weights[start:end]]


class _Cut(NamedTuple):
    shown: Flags
    hidden: Flags
    time: float = np.inf


def collect(
    data: Dataset, credible: Credibility, seed: int
) -> tuple[list[RatingExamples], ListExamples]:
    rng = np.random.default_rng(seed)
    cuts = _cuts(data, credible, rng)
    room = min(_ENOUGH_LISTS, len(cuts) * len(data.users))
    rated, count = [], 0
    listed = ListExamples(
        ranking.new_rows(room * CANDIDATES),
        np.empty((room, CANDIDATES), np.float32),
        np.empty(room),
    )
    for number, cut in enumerate(track(cuts, "Measuring signals"), 1):
        fold, goal = _Fold(data, cut, credible, seed), room * number // len(cuts)
        rated.append(fold.rating_examples())
        for some in fold.list_examples(rng):
            end = min(goal, count + len(some.gains))
            for target, source in zip(
                listed.arrays(count, end), some.arrays(0, end - count), strict=True
            ):
                target[:] = source
            if (count := end) == goal:
                break
        del fold  # so that two folds never share the memory
    *described, gains, weights = listed.arrays(0, count)
    return rated, ListExamples(Described._make(described), gains, weights)


def _cuts(data: Dataset, credible: Credibility, rng: np.random.Generator) -> list[_Cut]:
    """Small data is cut several ways. Of large data, only some users' ratings are hidden."""
    ratings = data.ratings
    if ratings.size < _LEAST_RATINGS:
        return []
    parts_needed = _PARTS * _ENOUGH_RATINGS / ratings.size
    count = int(np.clip(round(parts_needed), 1, _PARTS - 1))
    # People teach the model as far as they have a say, or fakes could teach it too.
    teaches = rng.random(len(data.users)) < 2 * credible.say
    teachers = rng.permutation(np.flatnonzero(teaches & (data.tables.by_user.length > 0)))
    teaches[teachers[max(3_000, int(1.5 * parts_needed * len(teachers))) :]] = False
    part = np.where(teaches[ratings.row], rng.integers(0, _PARTS, ratings.size, np.int8), -1)
    cuts = [_Cut(part != hidden, part == hidden) for hidden in range(count)]
    # Lists are for the future, and only a cut in time shows what recency is worth.
    for share in _CUTS_IN_TIME[: count if ratings.dated else 0]:
        time, end = np.quantile(ratings.time, [share, min(1, share + 0.1)])
        shown = ratings.time < time
        cuts.append(_Cut(shown, ~shown & (ratings.time <= end) & (part >= 0), time))
    return [cut for cut in cuts if cut.shown.any() and cut.hidden.any()]


class _Fold:
    def __init__(self, data: Dataset, cut: _Cut, credible: Credibility, seed: int) -> None:
        ratings, links = data.ratings, data.links
        earlier = links.take(links.time < cut.time) if links.dated else None
        self.shown = data.replace(ratings=ratings.take(cut.shown), links=earlier)
        self.hidden: Entries = ratings.take(cut.hidden)
        self.by_time = cut.time < np.inf
        self.basis = learn_basis(self.shown, credible, seed)
        self.scratch = partial(threads.PerThread[Scratch]().get, partial(new_scratch, self.basis))
        self.sought, self.keys = group(self.hidden, len(data.users)), pair_keys(self.hidden)
        liked = likings(self.basis.norms, self.hidden.value)
        self.worth = _DISLIKED_GAIN + (1 - _DISLIKED_GAIN) * liked

    def rating_examples(self) -> RatingExamples:
        described = rating.new_rows(self.hidden.size)

        def work(rows: slice) -> None:
            own, out = self.scratch(), described.piece(rows)
            users, items = self.hidden.row[rows], self.hidden.column[rows]
            rating.describe(self.shown.tables, self.basis, users, items, own.circle, own.rater, out)

        threads.run(work, threads.slices_by_key(self.hidden.row))
        return RatingExamples(described, self.hidden.value)

    def list_examples(self, rng: np.random.Generator) -> Iterator[ListExamples]:
        users = rng.permutation(np.flatnonzero(self.sought.length).astype(np.int32))
        pieces = threads.slices(min(len(users), _MOST_USERS_TRIED), 32)
        for start in range(0, len(pieces), 32):
            yield from threads.run(
                lambda rows: self._lists(users[rows]), pieces[start : start + 32]
            )

    def _lists(self, users: Indices) -> ListExamples:
        """The lists that hold a hidden item. The others have nothing to teach."""
        tables, allowed, own = self.shown.tables, new_item_filter(self.shown), self.scratch()
        items = np.full((len(users), CANDIDATES), -1, np.int32)
        out = ranking.new_rows(items.size)
        ranking.describe_candidates(
            tables, self.basis, allowed, users, own.circle, own.seeker, self.sought, items, out
        )
        pairs = (users[:, None].astype(np.int64) << 32) | items
        at = np.minimum(np.searchsorted(self.keys, pairs), len(self.keys) - 1)
        gains = np.where(self.keys[at] == pairs, self.worth[at], 0)
        # As in NDCG, one hit means less to someone who has many.
        gains /= _BEST_POSSIBLE[np.minimum(self.sought.length[users], 10) - 1, None]
        useful = gains.any(axis=1)
        # Someone with no ratings arrives now, not at a random time in the past.
        arrives = self.by_time & (tables.by_user.length[users[useful]] == 0)
        return ListExamples(
            out.piece(np.repeat(useful, CANDIDATES)),
            gains[useful].astype(np.float32),
            np.where(arrives, _NEWCOMER_WEIGHT, 1.0),
        )
