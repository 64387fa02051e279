"""The live model: ids and checks in front, a lock around every kernel."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import IO, Any, Self

import narwhals

from trustrec.errors import InputError
from trustrec.io.frames import Frame
from trustrec.io.ids import Id
from trustrec.live.checks import (
    Time,
    added,
    checked_id,
    checked_link,
    checked_rating,
    checked_time,
)
from trustrec.live.data import LiveData
from trustrec.live.feedback import Feedback, Move
from trustrec.live.ids import VISITOR, LiveIds
from trustrec.live.learned import (
    drop_from_settings,
    erase,
    renumbered,
    users_in_settings,
    widened,
)
from trustrec.models.base import Model
from trustrec.models.results import Explanation, Prediction
from trustrec.support.locks import SharedLock

Trusts = Mapping[Id, float] | Iterable[Id]
"""People with the weight of the link to each, or only the people."""


class Live:
    """A copy of a fitted model that takes new ratings, links, users and items.

    What the model computes from the data changes at once. What it learned in fitting waits for
    `refit`. Any number of threads may ask and change at the same time.
    """

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise InputError(f"Live takes a fitted model, not {type(model).__name__}.")
        self.name = model.name
        self._lock = SharedLock()
        self._data = LiveData(model.data)
        self._model = copy.copy(model)
        self._pad_learned()

    def rate(
        self, user: Id, item: Id, rating: float, *, time: Time = None, recommended_by: Id = None
    ) -> Move | None:
        """Add or replace a rating, or a count. A new user or item is added with it.

        Where the ratings have times, `time` defaults to now. Where they have none, it is ignored.
        In IRATR, `recommended_by` moves the weight of the link to that user; the move is returned.
        """
        user, item, time = checked_id(user), checked_id(item), checked_time(time)
        recommender = None if recommended_by is None else checked_id(recommended_by)
        with self.batch():
            rating = checked_rating(self._data, rating)
            move = Feedback(self).of(user, item, rating, recommender)
            self._data.set_rating(self._user(user), self._item(item), rating, time)
            if move:
                self.trust(user, recommender, move.after, time=time)
            return move

    def add_count(self, user: Id, item: Id, count: float = 1, *, time: Time = None) -> None:
        """In implicit data, add plays, clicks or purchases to those that the pair has."""
        with self.batch():
            self.rate(user, item, added(self._data, self.rating(user, item), count), time=time)

    def unrate(self, user: Id, item: Id) -> None:
        """Remove a rating, if there is one."""
        with self.batch():
            if pair := self._known(user, self._data.items, item):
                self._data.set_rating(*pair, None, None)
                self._drop_if_idle(pair[0])

    def trust(self, truster: Id, trustee: Id, weight: float = 1.0, *, time: Time = None) -> None:
        """Add or replace a link. A negative weight is distrust, and 0 is no link."""
        (truster, trustee, weight), time = (
            checked_link(truster, trustee, weight),
            checked_time(time),
        )
        if weight == 0:
            self.untrust(truster, trustee)
            return
        with self.batch():
            self._data.set_link(self._user(truster), self._user(trustee), weight, time)

    def untrust(self, truster: Id, trustee: Id) -> None:
        """Remove a link, if there is one."""
        with self.batch():
            if pair := self._known(truster, self._data.users, trustee):
                self._data.set_link(*pair, 0.0, None)
                self._drop_if_idle(*set(pair))

    def add_user(self, user: Id, name: str | None = None) -> None:
        """Add a user, or change their display name."""
        with self.batch():
            self._data.users.rename(self._user(checked_id(user)), name)

    def add_item(self, item: Id, name: str | None = None) -> None:
        """Add an item, or change its display name. It enters lists once somebody rates it."""
        with self.batch():
            self._data.items.rename(self._item(checked_id(item)), name)

    def dismiss(self, user: Id, item: Id) -> None:
        """Keep an item out of one user's lists."""
        user, item = checked_id(user), checked_id(item)
        with self.batch():
            self._data.set_dismissed(self._user(user), self._item(item), True)

    def undismiss(self, user: Id, item: Id) -> None:
        with self.batch():
            if pair := self._known(user, self._data.items, item):
                self._data.set_dismissed(*pair, False)
                self._drop_if_idle(pair[0])

    def withdraw(self, item: Id) -> None:
        """Keep an item out of every list. Its ratings still say who resembles whom."""
        with self.batch():
            self._data.set_withdrawn(self._item(checked_id(item)), True)

    def restore(self, item: Id) -> None:
        """Undo `withdraw`."""
        with self.batch():
            if (index := self._data.items.index(item)) >= 0:
                self._data.set_withdrawn(index, False)

    def forget(self, user: Id) -> None:
        """Remove a user's id, name, ratings, links in and out, and what was learned about them."""
        with self.batch():
            drop_from_settings(self._model, user)
            if (index := self._data.users.index(user)) >= 0:
                others = self._data.clear_user(index)
                self._vacate(index)
                self._drop_if_idle(*sorted(others))

    def batch(self) -> AbstractContextManager[None]:
        """A block whose changes readers see all at once. An error does not undo earlier ones."""
        return self._lock.writing()

    def predict(self, user: Id, item: Id) -> Prediction:
        with self.reading() as model:
            return model.predict(user, item)

    def predict_many(self, pairs: Frame) -> Frame:
        with self.reading() as model:
            return model.predict_many(pairs)

    def recommend(self, user: Id, n: int = 10, **filters: Iterable[Id] | None) -> Frame:
        with self.reading() as model:
            return model.recommend(user, n, **filters)

    def recommend_many(
        self, users: Iterable[Id] | None = None, n: int = 10, **filters: Iterable[Id] | None
    ) -> Frame:
        with self.reading() as model:
            return model.recommend_many(users, n, **filters)

    def explain(self, user: Id, item: Id, **options: Any) -> Explanation:
        with self.reading() as model:
            return model.explain(user, item, **options)

    def explain_list(self, user: Id, items: Iterable[Id]) -> list[Explanation]:
        with self.reading() as model:
            return model.explain_list(user, items)

    def recommend_visitor(
        self,
        ratings: Mapping[Id, float] | None = None,
        trusts: Trusts = (),
        n: int = 10,
        **filters: Iterable[Id] | None,
    ) -> Frame:
        """A list for someone who is not in the data: rank, item, score and source."""
        with self.visitor(ratings, trusts) as visitor:
            table = self.recommend(visitor, n, **filters)
        return narwhals.from_native(table).drop("user").to_native()

    @contextmanager
    def visitor(
        self, ratings: Mapping[Id, float] | None = None, trusts: Trusts = ()
    ) -> Iterator[str]:
        """A user who exists only in this block, and whom other threads never see. Yields an id.

        Items and people that the data does not hold are passed over.
        """
        if isinstance(trusts, str):
            raise InputError(f"Expected a list of people, not the single value {trusts!r}.")
        weights = trusts if isinstance(trusts, Mapping) else dict.fromkeys(trusts, 1.0)
        with self.batch():
            data, scale = self._data, self._data.scale
            if data.users.index(VISITOR) >= 0:
                raise InputError("There can be only one visitor at a time: leave the first block.")
            index = self._user(VISITOR)
            try:
                for item, rating in (ratings or {}).items():
                    rating = checked_rating(data, rating)
                    if (rated := data.items.index(item)) >= 0:
                        data.set_rating(index, rated, rating, None)
                for person, weight in weights.items():
                    weight = checked_link(VISITOR, person, weight)[2]
                    if (trusted := data.users.index(person)) >= 0:
                        data.set_link(index, trusted, weight, None)
                yield VISITOR
            finally:
                data.scale = scale
                data.clear_user(index)
                self._vacate(index)

    @contextmanager
    def reading(self) -> Iterator[Model]:
        """The model as it is now, which stays unchanged until the block ends. Do not keep it."""
        with self._lock.reading():
            yield self._model

    @property
    def data(self) -> LiveData:
        """The data as kernels see it. Use it only within `reading` or `batch`."""
        return self._data

    def rating(self, user: Id, item: Id) -> float | None:
        """The rating that a user gave an item, if any."""
        with self.reading():
            pair = self._known(user, self._data.items, item)
            return pair and self._data.rated.forward.get(*pair)

    def weight(self, truster: Id, trustee: Id) -> float | None:
        """The weight of a link, if there is one."""
        with self.reading():
            pair = self._known(truster, self._data.users, trustee)
            return pair and self._data.weight(*pair)

    def snapshot(self) -> Model:
        """An ordinary model that gives today's answers, and that later changes do not touch."""
        return self.capture()()

    def capture(self, without: Id = None) -> Callable[[], Model]:
        """`snapshot` in two steps, of which only this first, quick one holds writers up.

        The user `without` is left out, as if forgotten.
        """
        with self.reading() as current:
            compact = self._data.capture(-1 if without is None else self._data.users.index(without))
            model = copy.copy(current)
            learned = {name: array.copy() for name, array in current.learned.items()}

        def finish() -> Model:
            data, indices = compact()
            if without is not None:
                drop_from_settings(model, without)
            return model.adopt(data, renumbered(model, learned, indices))

        return finish

    def save(self, target: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write `snapshot()` to a file. `Live(trustrec.load(path))` carries on from there."""
        self.snapshot().save(target)

    def refit(self) -> Self:
        """Learn again from the current data. Changes wait meanwhile; questions do not."""
        with self._lock.turn:
            fresh = Live(refitted(self.snapshot()))
            with self.batch():
                self._data, self._model = fresh._data, fresh._model
        return self

    def __repr__(self) -> str:
        data = self._data
        sizes = f"{data.users.count:,} users, {data.items.count:,} items"
        return f"Live({self._model!r}, {sizes}, {data.rated.size:,} ratings)"

    def _known(self, user: Id, targets: LiveIds, target: Id) -> tuple[int, int] | None:
        pair = self._data.users.index(user), targets.index(target)
        return pair if min(pair) >= 0 else None

    def _user(self, user: str) -> int:
        return self._index(self._data.users, user)

    def _item(self, item: str) -> int:
        return self._index(self._data.items, item)

    def _index(self, ids: LiveIds, text: str) -> int:
        if (index := ids.index(text)) >= 0:
            return index
        if ids.full:
            ids.widen()
            self._data.widen()
            self._pad_learned()
        return ids.add(text)

    def _pad_learned(self) -> None:
        sizes = {"users": len(self._data.users), "items": len(self._data.items)}
        self._model.adopt(self._data, widened(self._model, sizes))

    def _drop_if_idle(self, *users: int) -> None:
        """A refit on the ratings and links would not know of a user who has none left."""
        for user in users:
            needed = self._data.users.text(user) in users_in_settings(self._model)
            if self._data.is_idle(user) and not needed:
                self._vacate(user)

    def _vacate(self, user: int) -> None:
        self._data.users.remove(user)
        erase(self._model, user)


def refitted(model: Model) -> Model:
    """A model with the same settings, fitted anew to the same data."""
    return copy.copy(model).fit(model.data)
