"""The half of a model that callers see: ids in, tables and explanations out."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import IO, Literal

import numpy as np
import polars as pl

from trustrec.data.ids import Ids
from trustrec.errors import InputError, unknown
from trustrec.io.frames import Frame, from_polars, library_of, to_polars, to_series
from trustrec.io.ids import Id
from trustrec.models import archive
from trustrec.models.core.averages import AVERAGES, average_parts
from trustrec.models.method import Estimates, Method, has_entries
from trustrec.models.results import (
    Backed,
    Explanation,
    Part,
    Person,
    Prediction,
    distinct_people,
    summarise,
)
from trustrec.support.arrays import Array, Flags, Indices
from trustrec.support.atomic import replacing

_WITHOUT_PEOPLE = {
    "bias": "From the item's ratings overall and how you usually rate.",
    "partial-bias": "From the ratings of the user or of the item, as only one has any.",
    "user-mean": "From how you usually rate.",
    "item-mean": "From the item's ratings overall.",
    "global-mean": "Nothing is known that bears on this pair, so it is the mean of all ratings.",
    "popular": "Popular with everyone.",
}


class Model(Method):
    """What every model can do."""

    def predict(self, user: Id, item: Id) -> Prediction:
        """The rating that `user` would give `item`."""
        answer = self._estimate_one(self.data.users.index(user), self.data.items.index(item))
        return Prediction(
            answer.rating[0],
            user=user,
            item=item,
            source=self.sources[answer.source[0]],
            spread=float(answer.spread[0]) if self.has_spread else None,
        )

    def predict_many(self, pairs: Frame) -> Frame:
        """A table of user, item, rating and source, in the order of `pairs`."""
        users, items = pair_columns(to_polars(pairs))
        answers = self.estimate(self.data.users.indices(users), self.data.items.indices(items))
        table = pl.DataFrame({"user": users, "item": items, "rating": answers.rating})
        table = table.with_columns(source=pl.Series(self.sources).gather(answers.source))
        if self.has_spread:
            table = table.with_columns(spread=answers.spread)
        return from_polars(table, library_of(pairs) or self.data.library)

    def recommend(
        self,
        user: Id,
        n: int = 10,
        *,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
    ) -> Frame:
        """The best `n` items that `user` has not rated: user, rank, item, score and source.

        Only items in `allow` are listed, and none in `deny`. Both apply before the cut to `n`.
        """
        index = np.array([self.data.users.index(user)], np.int32)
        table = self._list_table(to_series([user]), index, n, allow, deny)
        return from_polars(table, self.data.library)

    def recommend_many(
        self,
        users: Iterable[Id] | None = None,
        n: int = 10,
        *,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
    ) -> Frame:
        """`recommend` for each of `users`, or for everyone, as one table."""
        asked = self.data.users.at() if users is None else to_series(users)
        table = self._list_table(asked, self.data.users.indices(asked), n, allow, deny)
        return from_polars(table, library_of(users) or self.data.library)

    def explain(
        self, user: Id, item: Id, *, task: Literal["rating", "ranking"] = "rating"
    ) -> Explanation:
        """The parts that add up to the predicted rating, or to the item's score in a list."""
        if task == "ranking":
            return self.explain_list(user, [item])[0]
        if task != "rating":
            raise unknown("task", task, ["rating", "ranking"])
        asker, target = self.data.users.index(user), self.data.items.index(item)
        answer = self._estimate_one(asker, target, clip=False)
        parts = self._rating_parts(asker, target, bool(answer.covered[0]))
        raw = float(answer.rating[0])
        rating = float(np.clip(raw, *self.data.scale)) if self.clip else raw
        if rating != raw:
            parts.append(Part("clipped to the scale", rating - raw))
        found = self._explanation(user, item, rating, self.sources[answer.source[0]], parts)
        return replace(found, spread=float(answer.spread[0])) if self.has_spread else found

    def explain_list(self, user: Id, items: Iterable[Id]) -> list[Explanation]:
        """Why each of `items` has its score in the list of `user`."""
        asked = list(to_series(items))
        asker = self.data.users.index(user)
        targets = np.array([self.data.items.index(item) for item in asked], np.int32)
        scored = self._score_parts(asker, targets)
        explanations = []
        for item, target, own_parts in zip(asked, targets.tolist(), scored, strict=True):
            parts = own_parts or [self._popularity_part(target)]
            source = self.name if own_parts and self._knows(np.array([asker]))[0] else "popular"
            score = sum(part.contribution for part in parts)
            explanations.append(self._explanation(user, item, score, source, parts))
        return explanations

    def save(self, target: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write the model and its data as one file, which `trustrec.load` opens."""
        contents = archive.Archive(self.name, self.settings, self.data, self.learned)
        if isinstance(target, str | os.PathLike):
            with replacing(target) as file:
                archive.write(file, contents)
        else:
            archive.write(target, contents)

    def backed_list(
        self, user: int, n: int, allow: Array | None = None, deny: Array | None = None
    ) -> list[Backed]:
        """A user's list, by index, with enough of `explain_list` for each item's sentence."""
        users = np.array([user], np.int32)
        lists = self.shortlist(users, n, allow, deny)
        items = lists.item[0, : lists.filled[0]]
        own = int(lists.own[0] * self._knows(users)[0])
        people = self._nearest_people(user, items[:own]) if own else []
        grounds = [(self.name, some) for some in people] + [("popular", [])] * (len(items) - own)
        rows = zip(items.tolist(), lists.score[0].tolist(), grounds, strict=False)
        return [Backed(item, score, source, some) for item, score, (source, some) in rows]

    def sentences(self, user: Id, items: list[Id], sources: list[str]) -> list[str]:
        """The sentence of each row of a user's list, at less cost than `explain_list`."""
        targets = np.array([self.data.items.index(item) for item in items], np.int32)
        people = self._nearest_people(self.data.users.index(user), targets)
        rows = zip(people, sources, strict=True)
        return [self.sentence(some if source == self.name else [], source) for some, source in rows]

    def sentence(self, people: list[Person], source: str, averages_from: int = 1) -> str:
        """The reason for an answer from `source` that rests on `people`."""
        found = summarise(people, implicit=self.data.implicit, averages_from=averages_from)
        return found or _WITHOUT_PEOPLE.get(source, "From patterns in everyone's ratings.")

    def _nearest_people(self, user: int, items: Indices) -> list[list[Person]]:
        """The people behind each score. A method may leave out all but the closest circle."""
        return [distinct_people(parts) for parts in self._score_parts(user, items)]

    def _score_parts(self, user: int, items: Indices) -> list[list[Part]]:
        if (scored := self._explain_scores(user, items)) is not None:
            return scored
        covered = self.estimate(np.full_like(items, user), items).covered
        pairs = zip(items.tolist(), covered, strict=True)
        return [self._explain(user, item) if answered else [] for item, answered in pairs]

    def _knows(self, users: Array) -> Flags:
        """Whether each user has a rating or a link. A list for anyone else is not personal."""
        tables = self.data.tables
        rows = (tables.by_user, tables.trusts, tables.trusted_by)
        return np.asarray(np.any([has_entries(part.length, users) for part in rows], axis=0))

    def _rating_parts(self, user: int, item: int, covered: bool) -> list[Part]:
        if covered:
            return self._explain(user, item)
        return average_parts(self.data.tables, user, item, AVERAGES[self.fallback])

    def _estimate_one(self, user: int, item: int, clip: bool | None = None) -> Estimates:
        return self.estimate(np.array([user], np.int32), np.array([item], np.int32), clip=clip)

    def _popularity_part(self, item: int) -> Part:
        raters = int(self.data.tables.by_item.length[item]) if item >= 0 else 0
        share = raters / max(1, self.data.users.count)
        return Part("share of users who rated it", share, details={"raters": raters})

    def _explanation(
        self, user: Id, item: Id, score: float, source: str, parts: list[Part]
    ) -> Explanation:
        users, items = self.data.users, self.data.items
        labelled = tuple(
            replace(part, people=tuple(person.labelled(users) for person in part.people))
            for part in parts
        )
        sentence = self.sentence(distinct_people(parts), source)
        name = items.name(items.index(item))
        return Explanation(user, item, score, source, sentence, labelled, item_name=name)

    def _list_table(
        self,
        asked: pl.Series,
        users: Indices,
        n: int,
        allow: Iterable[Id] | None,
        deny: Iterable[Id] | None,
    ) -> pl.DataFrame:
        items = self.data.items
        lists = self.shortlist(users, n, _indices(items, allow), _indices(items, deny))
        row, place = np.nonzero(np.arange(lists.item.shape[1]) < lists.filled[:, None])
        listed = lists.item[row, place]
        filled = ((place >= lists.own[row]) | ~self._knows(users)[row]).astype(np.uint32)
        columns = {
            "user": asked.gather(row),
            "rank": place + 1,
            "item": items.at(listed),
            "score": lists.score[row, place],
            "source": pl.Series([self.name, "popular"]).gather(filled),
        }
        if items.names is not None:
            columns["item_name"] = items.names.gather(listed)
        return pl.DataFrame(columns)


def _indices(ids: Ids, values: Iterable[Id] | None) -> Indices | None:
    return None if values is None else ids.indices(to_series(values))


def pair_columns(pairs: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    if not pairs.width:
        return pl.Series(dtype=pl.String), pl.Series(dtype=pl.String)
    if pairs.width < 2:
        raise InputError("Pairs need two columns: user and item.")
    named = {"user", "item"} <= set(pairs.columns)
    return (pairs["user"], pairs["item"]) if named else (pairs[:, 0], pairs[:, 1])
