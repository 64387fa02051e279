"""Answers as JSON, and the one place that decides what they say about other people.

Trust is one-sided, so without full detail an answer names only people who trust the asker back,
and holds no figure of fewer than three people's: no rating, contribution, similarity or degree.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from trustrec.io.ids import Id, canonical
from trustrec.live.ids import LiveIds
from trustrec.live.model import Live
from trustrec.models.base import Model
from trustrec.models.results import Explanation, Person
from trustrec.service import limits
from trustrec.support.arrays import Indices

Json = dict[str, Any]
AVERAGES_FROM = 3
_NAMES_IN_A_REASON = 3
_UNNAMED: Json = {"user": None, "name": None}


class Answers:
    """What one user may be told."""

    def __init__(self, live: Live, user: str, full_detail: bool) -> None:
        self._live, self._user, self._full_detail = live, user, full_detail
        self._averages_from = 1 if full_detail else AVERAGES_FROM

    def recommend(
        self, n: int, allow: list[str] | None = None, deny: list[str] | None = None
    ) -> list[Json]:
        with self._live.reading() as model:
            items, listed = self._live.data.items, []
            filters = _indices(items, allow), _indices(items, deny)
            for item, score, source, people in model.backed_list(self._asker, n, *filters):
                trusted = [person.user for person in people if len(person.path) == 2]
                reason = self._naming(model.sentence(people, source, self._averages_from), trusted)
                entry = {
                    "item": items.text(item),
                    "score": score,
                    "source": source,
                    "reason": reason,
                }
                name = items.name(item)
                listed.append(entry if name is None else {**entry, "name": name})
            return listed

    def prediction(self, item: str) -> Json:
        with self._live.reading() as model:
            why = model.explain(self._user, item)
            return {"rating": why.score, "spread": why.spread, **self._explained(model, why, item)}

    def placement(self, item: str) -> Json:
        with self._live.reading() as model:
            why = model.explain(self._user, item, task="ranking")
            return {"score": why.score, **self._explained(model, why, item)}

    @cached_property
    def _asker(self) -> int:
        return self._live.data.users.index(self._user)

    @cached_property
    def _mutual(self) -> set[int]:
        return self._live.data.mutual_trust(self._asker) if self._asker >= 0 else set()

    def _may_name(self, user: int) -> bool:
        return self._full_detail or user == self._asker or user in self._mutual

    def _naming(self, sentence: str, trusted: list[int]) -> str:
        """A sentence about the people whom the user trusts, with some of their names."""
        users = self._live.data.users
        names = sorted(
            users.name(one) or users.text(one) for one in filter(self._may_name, trusted)
        )
        if not names:
            return sentence
        names = names[:_NAMES_IN_A_REASON]
        if len(trusted) > len(names):
            names.append(f"{len(trusted) - len(names):,} more")
        spelled = " and ".join([", ".join(names[:-1]), names[-1]]) if names[1:] else names[0]
        return f"{sentence.removesuffix('.')} ({spelled})."

    def _explained(self, model: Model, why: Explanation, item: str) -> Json:
        people, users = self._people(why), self._live.data.users
        trusted = [users.index(person.user) for person in why.people if len(person.path) == 2]
        sentence = model.sentence(why.people, why.source, self._averages_from)
        return {
            "user": self._user,
            "item": item,
            "name": why.item_name,
            "source": why.source,
            "reason": self._naming(sentence, trusted),
            "parts": self._parts(why),
            "people": people[: limits.PEOPLE_SHOWN],
            "people_count": len(people),
        }

    def _parts(self, why: Explanation) -> list[Json]:
        if not self._full_detail:
            # Hiding only the telling parts would not do: the rest and the total give them away.
            return [{"label": "all evidence together", "contribution": why.score}]
        return [
            {
                "label": part.label,
                "contribution": part.contribution,
                "people": [canonical(one.user) for one in part.people[: limits.PEOPLE_SHOWN]],
                "details": dict(part.details),
            }
            for part in why.parts
        ]

    def _people(self, why: Explanation) -> list[Json]:
        """The nearest first. The order depends only on what is shown, so it gives nothing away."""
        shares: dict[Id, float] = defaultdict(float)
        for part in why.parts:
            for person in part.people:
                shares[person.user] += person.contribution
        people = [self._person(person, shares[person.user]) for person in why.people]
        return sorted(people, key=_nearness)

    def _person(self, person: Person, share: float) -> Json:
        shown = {**self._someone(person.user), "path": list(map(self._someone, person.path))}
        if self._full_detail:
            shown |= {"rating": person.rating, "contribution": share, "degrees": person.degrees}
        return shown

    def _someone(self, user: Id) -> Json:
        users = self._live.data.users
        index = users.index(user)
        named = self._may_name(index)
        return {"user": users.text(index), "name": users.name(index)} if named else _UNNAMED


def _nearness(person: Json) -> tuple[Any, ...]:
    steps = [(step["user"] is None, step["user"]) for step in (*person["path"], person)]
    return len(person["path"]) or np.inf, -abs(person.get("contribution", 0)), steps


def _indices(ids: LiveIds, texts: Iterable[str] | None) -> Indices | None:
    return None if texts is None else np.array([ids.index(text) for text in texts], np.int32)


def search(
    ids: LiveIds, ratings: Indices, role: str, text: str, only: list[str] | None, limit: int
) -> list[Json]:
    """Ids or names that contain `text`: an exact match first, then those with most ratings."""
    frame = pl.DataFrame({role: ids.labels, "ratings": ratings}).with_columns(
        name=pl.lit(None, pl.String) if ids.names is None else ids.names
    )
    if only is not None:
        frame = frame.filter(pl.col(role).is_in(only))
    found = pl.col(role, "name").str.to_lowercase().str.contains(text.lower(), literal=True)
    order = [pl.col(role) != text, -pl.col("ratings"), pl.col(role)]
    return (
        frame.lazy().filter(pl.any_horizontal(found)).sort(order).head(limit).collect().to_dicts()
    )
