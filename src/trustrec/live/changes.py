"""Every change that a live model takes, as a value.

A change is already checked and holds canonical ids, so applying it cannot fail, and gives the same
result on every instance. `kind` and the fields are its stored form: altering one needs a migration.
"""

from dataclasses import dataclass
from typing import ClassVar

from trustrec.live.state import LiveState
from trustrec.models.propagation.iratr import IRATR


class Change:
    kind: ClassVar[str]

    def apply(self, state: LiveState) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class RatingSet(Change):
    kind = "rating.set"
    user: str
    item: str
    rating: float
    time: float | None = None
    recommended_by: str | None = None
    """Only for the record: the move that it causes is a change of its own."""

    def apply(self, state: LiveState) -> None:
        state.data.set_rating(state.user(self.user), state.item(self.item), self.rating, self.time)


@dataclass(frozen=True)
class RatingRemoved(Change):
    kind = "rating.removed"
    user: str
    item: str

    def apply(self, state: LiveState) -> None:
        if pair := state.known(self.user, state.data.items, self.item):
            state.data.set_rating(*pair, None, None)
            state.drop_if_idle(pair[0])


@dataclass(frozen=True)
class LinkSet(Change):
    kind = "link.set"
    truster: str
    trustee: str
    weight: float
    time: float | None = None

    def apply(self, state: LiveState) -> None:
        ends = state.user(self.truster), state.user(self.trustee)
        state.data.set_link(*ends, self.weight, self.time)


@dataclass(frozen=True)
class LinkRemoved(Change):
    kind = "link.removed"
    truster: str
    trustee: str

    def apply(self, state: LiveState) -> None:
        if pair := state.known(self.truster, state.data.users, self.trustee):
            state.data.set_link(*pair, 0.0, None)
            state.drop_if_idle(*set(pair))


@dataclass(frozen=True)
class DegreeReset(Change):
    """In IRATR, a link's degree is its weight again."""

    kind = "degree.reset"
    truster: str
    trustee: str

    def apply(self, state: LiveState) -> None:
        if isinstance(state.model, IRATR):
            state.model.reset_degree(self.truster, self.trustee)


@dataclass(frozen=True)
class UserNamed(Change):
    kind = "user.named"
    user: str
    name: str | None

    def apply(self, state: LiveState) -> None:
        state.data.users.rename(state.user(self.user), self.name)


@dataclass(frozen=True)
class UserForgotten(Change):
    kind = "user.forgotten"
    user: str

    def apply(self, state: LiveState) -> None:
        state.forget(self.user)


@dataclass(frozen=True)
class ItemNamed(Change):
    kind = "item.named"
    item: str
    name: str | None

    def apply(self, state: LiveState) -> None:
        state.data.items.rename(state.item(self.item), self.name)


@dataclass(frozen=True)
class ItemWithdrawn(Change):
    kind = "item.withdrawn"
    item: str

    def apply(self, state: LiveState) -> None:
        state.data.set_withdrawn(state.item(self.item), True)


@dataclass(frozen=True)
class ItemRestored(Change):
    kind = "item.restored"
    item: str

    def apply(self, state: LiveState) -> None:
        if (index := state.data.items.index(self.item)) >= 0:
            state.data.set_withdrawn(index, False)


@dataclass(frozen=True)
class DismissalSet(Change):
    kind = "dismissal.set"
    user: str
    item: str

    def apply(self, state: LiveState) -> None:
        state.data.set_dismissed(state.user(self.user), state.item(self.item), True)


@dataclass(frozen=True)
class DismissalRemoved(Change):
    kind = "dismissal.removed"
    user: str
    item: str

    def apply(self, state: LiveState) -> None:
        if pair := state.known(self.user, state.data.items, self.item):
            state.data.set_dismissed(*pair, False)
            state.drop_if_idle(pair[0])


KINDS = {kind.kind: kind for kind in Change.__subclasses__()}


def link_change(truster: str, trustee: str, weight: float, time: float | None) -> Change:
    """A weight of 0 is no link."""
    return LinkSet(truster, trustee, weight, time) if weight else LinkRemoved(truster, trustee)
