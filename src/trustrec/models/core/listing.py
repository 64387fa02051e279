"""The answer to a query: lists by id, with their reasons."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from trustrec.data.dataset import Dataset
from trustrec.io.frames import Frame, from_polars
from trustrec.models.core.explaining import Explainer
from trustrec.models.core.scorer import Scorer
from trustrec.models.core.sentences import sentence
from trustrec.models.query import Query
from trustrec.models.results import Reason
from trustrec.support.arrays import Array, Floats, Indices
from trustrec.support.progress import track


@dataclass(frozen=True, eq=False)
class Listing:
    """The rows of some users' lists, as columns."""

    query: Query
    askers: pl.Series
    asker_of_row: Array
    rank: Array
    item: pl.Series
    score: Floats
    source: pl.Series
    item_name: pl.Series | None
    reasons: list[Reason]
    sentences: list[str]
    """Both are empty unless the query asked for reasons."""

    @property
    def user(self) -> pl.Series:
        """Null for a visitor."""
        return self.askers[self.asker_of_row]

    def to_frame(self, library: str = "polars") -> Frame:
        names = ("user", "rank", "item", "score", "source", "item_name")
        columns = {name: one for name in names if (one := getattr(self, name)) is not None}
        if self.query.reasons:
            columns["reason"] = pl.Series(self.sentences, dtype=pl.String)
        if self.query.reasons == "data":
            columns |= _reason_columns("reason", self.reasons)
            columns |= _reason_columns("against", [reason.against for reason in self.reasons])
        return from_polars(pl.DataFrame(columns), library)


def _reason_columns(prefix: str, reasons: list[Any]) -> dict[str, pl.Series]:
    """Ids are text joined by bars, so that every format can hold them."""
    types: dict[str, Any] = {"kind": str, "count": int, "mean": float, "people": str, "items": str}

    def cell(reason: Reason | None, field: str) -> Any:
        value = reason and getattr(reason, field)
        if isinstance(value, tuple):
            return "|".join(map(str, value)) or None
        return None if value is None else types[field](value)

    return {
        f"{prefix}_{field}": pl.Series([cell(reason, field) for reason in reasons], dtype=kind)
        for field, kind in types.items()
    }


def list_for(scorer: Scorer, users: Indices, shown: pl.Series, query: Query) -> Listing:
    """`shown` holds the ids of `users` as they were asked."""
    data: Dataset = scorer.data
    allow, deny = (
        None if ids is None else data.items.indices(ids) for ids in (query.allow, query.deny)
    )
    lists = scorer.top_n(users, query.n, allow, deny)
    row, place = np.nonzero(np.arange(lists.item.shape[1]) < lists.filled[:, None])
    items = lists.item[row, place]
    impersonal = (place >= lists.own[row]) | ~data.tables.knows(users)[row]
    reasons: list[Reason] = []
    for at in track(range(len(users)), "Explaining") if query.reasons else ():
        explainer = Explainer(scorer, int(users[at]))
        reasons += explainer.reasons(lists.item[at, : lists.filled[at]], lists.own[at])
    return Listing(
        query,
        askers=shown,
        asker_of_row=row,
        rank=place + 1,
        item=data.items.at(items),
        score=lists.score[row, place],
        source=pl.Series([scorer.name, "popular"])[impersonal.astype(np.uint32)],
        item_name=data.items.names_at(items),
        reasons=reasons,
        sentences=[sentence(reason, data) for reason in reasons],
    )
