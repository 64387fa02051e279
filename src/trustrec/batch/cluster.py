"""Batch work on Ray: cut a request by user, and put the answers back in its order."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import polars as pl

from trustrec.batch.parts import Parts
from trustrec.batch.runner import Runner
from trustrec.batch.tables import list_table
from trustrec.errors import require
from trustrec.io.frames import Frame, library_of, to_polars, to_series
from trustrec.io.ids import Id
from trustrec.models.base import Model, pair_columns
from trustrec.models.core.lists import Lists
from trustrec.models.method import Estimates
from trustrec.support.arrays import Array, Indices
from trustrec.support.threads import slices_by_key

if TYPE_CHECKING:
    from trustrec.batch.tasks import Job

Answers = TypeVar("Answers", Estimates, Lists)
Result = TypeVar("Result")

PIECE_USERS = 2**11
PIECE_ROWS = 2**17
"""The most users, and the most rows of lists, that one task answers."""
WINDOW_PAIRS = 2**21
"""Pairs come in any order, so this many at a time are sorted by user, answered and put back."""


class Cluster(Runner):
    """Ray's workers, for the length of a `with` block. They give the answers of a local run.

    Args:
        address: "local" starts Ray on this machine's loopback, and stops it afterwards. HOST:PORT
            joins a running cluster. "auto" uses this process's connection, or lets Ray find one.
    """

    def __init__(self, address: str = "local") -> None:
        require("ray", "ray")
        self.address = address
        self._connection = ExitStack()

    def __enter__(self) -> Self:
        from trustrec.batch.session import connected

        self._connection.enter_context(connected(self.address))
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def recommend_many(
        self,
        model: Model,
        users: Iterable[Id] | None = None,
        n: int = 10,
        *,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
        reasons: bool = False,
    ) -> Parts:
        """`Model.recommend_many`, with a sentence for each item if `reasons` are wanted."""
        asked = model.data.users.at() if users is None else to_series(users)
        allowed, denied = (None if ids is None else to_series(ids) for ids in (allow, deny))
        answer = partial(list_table, model, n=n, allow=allowed, deny=denied, reasons=reasons)
        answer(asked[:0])  # refuses a bad argument now
        job = _job(answer, "Recommending")
        return Parts(
            lambda: job.map([asked], _cut_users(len(asked), n)),
            library_of(users) or model.data.library,
        )

    def predict_many(self, model: Model, pairs: Frame) -> Parts:
        """`Model.predict_many`."""
        users, items = pair_columns(to_polars(pairs))
        asked = pl.DataFrame({"user": users, "item": items})
        job = _job(model.predict_many, "Predicting")

        def windows() -> Iterator[pl.DataFrame]:
            for window in list(asked.iter_slices(WINDOW_PAIRS)) or [asked]:
                known = model.data.users.indices(window["user"])
                order, pieces = _cut_pairs(model, known, model.data.items.indices(window["item"]))
                yield pl.concat(job.map([window[order]], pieces))[np.argsort(order)]

        return Parts(windows, library_of(pairs) or model.data.library)

    def estimate(
        self, model: Model, users: Indices, items: Indices, *, leave_out: bool = False
    ) -> Estimates:
        order, pieces = _cut_pairs(model, users, items)
        job = _job(partial(model.estimate, leave_out=leave_out), "Predicting")
        answers, back = _joined(job.map([users[order], items[order]], pieces)), np.argsort(order)
        return Estimates._make(array[back] for array in answers)

    def leave_one_out(self, model: Model) -> Estimates:
        if not model.leaves_one_out:
            return model.leave_one_out()  # which refuses
        ratings = model.data.ratings
        return self.estimate(model, ratings.row, ratings.column, leave_out=True)

    def shortlist(self, model: Model, users: Indices, n: int) -> Lists:
        job = _job(partial(model.shortlist, n=n), "Recommending")
        return _joined(job.map([users], _cut_users(len(users), n)))


def _job(function: Callable[..., Result], description: str) -> "Job[Result]":
    from trustrec.batch.tasks import Job

    return Job(function, description)


def _cut_users(count: int, n: int) -> list[slice]:
    """At least one piece, and enough of them to keep a few dozen cores busy on a small request."""
    size = max(1, min(PIECE_USERS, PIECE_ROWS // n, max(16, count // 64)))
    return [slice(start, start + size) for start in range(0, max(1, count), size)]


def _cut_pairs(model: Model, users: Indices, items: Indices) -> tuple[Array, list[slice]]:
    """An order that groups pairs as the model works on them, and cuts that keep groups whole."""
    keys = items if model.works_by_item else users
    order = np.argsort(keys, kind="stable")
    return order, slices_by_key(keys[order], max(256, len(keys) // 64)) or [slice(0, 0)]


def _joined(pieces: Iterable[Answers]) -> Answers:
    every: list[Any] = list(pieces)
    joined: Answers = every[0]._make(map(np.concatenate, zip(*every, strict=True)))
    return joined
