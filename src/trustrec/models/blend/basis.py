"""What is learned about each user and item before any signal is computed."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from trustrec.data.dataset import Dataset
from trustrec.data.rows import Entries, Tables, group, length, ungroup
from trustrec.graph.credibility import Credibility
from trustrec.models.blend.norms import Norms, learn_norms, levels
from trustrec.models.blend.profiles import (
    BIAS,
    COUNT,
    LATEST_LIKES,
    LIKES,
    PROFILE_WIDTH,
    learn_profiles,
    summarise,
)
from trustrec.models.blend.related import NEIGHBOURS, Related, learn_related
from trustrec.models.blend.tastes import Tastes, learn_tastes
from trustrec.models.core.learned import Shape
from trustrec.support.arrays import Array, Floats, Indices
from trustrec.support.jit import inline, kernel

_SMALL_CATALOGUE = 20_000  # up to this size, there is room for items with only two raters
LONG_ROW = 1_500
"""An item with more raters than this is sampled, and its profile waits for the next fit."""


class Basis(NamedTuple):
    norms: Norms
    says: Floats
    """Each user's say less a newcomer's, so that 0 suits a user who joins after the fit."""
    users: Array
    items: Array
    """Profiles."""
    stamps: Floats
    """Each item's count and total when its profile was made, to tell when that is out of date."""
    favourites: Indices
    """Every item, in the order in which to try them on someone of whom nothing is known."""
    slot: Indices
    """Items with a few raters form the catalogue, the most rated first. The rest share
    slot 0, which has no vector and no neighbours."""
    catalogue: Indices
    """The item in each slot."""
    tastes: Tastes
    related: Related


SHAPES = {
    "norms": Shape((len(Norms._fields),)),
    "says": Shape(("users",)),
    "users": Shape(("users", PROFILE_WIDTH), np.float32),
    "items": Shape(("items", PROFILE_WIDTH), np.float32),
    "stamps": Shape(("items", 2)),
    "favourites": Shape(("known items",), np.int32, "items"),
    "slot": Shape(("items",), np.int32, "slots"),
    "catalogue": Shape(("catalogue",), np.int32, "items"),
    "kinds": Shape(("slots", "rank"), np.float32),
    "sizes": Shape(("slots",), np.float32),
    "gram": Shape(("rank", "rank"), np.float32),
    "leaning_gram": Shape(("rank", "rank"), np.float32),
    "appeal": Shape(("slots", "rank"), np.float32),
    "neighbours": Shape(("slots", NEIGHBOURS), np.int32, "slots"),
    "closeness": Shape(("slots", NEIGHBOURS), np.float32),
    "head": Shape(("head", "head"), np.float32),
}


def pack(basis: Basis) -> dict[str, Array]:
    arrays = basis._asdict() | basis.tastes._asdict() | basis.related._asdict()
    return {name: np.asarray(arrays[name]) for name in SHAPES}


def unpack(learned: Mapping[str, Array]) -> Basis:
    return Basis._make(
        (
            Norms._make(learned["norms"].tolist()),
            *(learned[name] for name in Basis._fields[1:-2]),
            Tastes._make(learned[name] for name in Tastes._fields),
            Related._make(learned[name] for name in Related._fields),
        )
    )


@inline
def say_of(basis: Basis, user: int) -> float:
    return float(basis.norms.newcomer_say + basis.says[user])


@inline
def item_in(basis: Basis, slot: int) -> int:
    """The item in a slot, or -1 for slot 0."""
    return int(basis.catalogue[slot - 1]) if 0 < slot <= len(basis.catalogue) else -1


@kernel
def current_profile(tables: Tables, basis: Basis, item: int, profile: Array) -> None:
    """An item's profile: the stored one, unless its ratings have changed since."""
    rows, raters = tables.by_item, length(tables.by_item, item)
    stored = item >= 0 and basis.stamps[item, 0] > 0
    unchanged = stored and (raters, rows.total[item]) == (
        basis.stamps[item, 0],
        basis.stamps[item, 1],
    )
    if unchanged or (stored and raters > LONG_ROW):
        for column in range(PROFILE_WIDTH):
            profile[column] = basis.items[item, column]
    else:
        summarise(rows, item, basis.users, basis.says, basis.norms, profile)


def learn_basis(data: Dataset, credible: Credibility, seed: int) -> Basis:
    tables, norms = data.tables, learn_norms(data, credible)
    says = credible.say - credible.newcomer
    users, items = learn_profiles(tables, says, norms)
    raters = np.expm1(items[:, COUNT])
    twice, thrice = (int(np.count_nonzero(raters > count - 0.5)) for count in (2, 3))
    catalogue = np.argsort(-raters, kind="stable")[: max(thrice, min(twice, _SMALL_CATALOGUE))]
    slot = np.zeros(len(items), np.int32)
    slot[catalogue] = np.arange(1, len(catalogue) + 1)

    rated = ungroup(tables.by_item)._replace(time=np.empty(0))
    rated = rated.take(slot[rated.row] > 0)
    residuals = levels(norms, rated.value)
    residuals -= items[:, BIAS][rated.row] + users[:, BIAS][rated.column]
    by_slot = group(
        Entries(slot[rated.row], rated.column, residuals, rated.time), len(catalogue) + 1
    )
    del rated, residuals
    by_user = group(ungroup(by_slot).flipped(), len(users))
    return Basis(
        norms,
        says,
        users,
        items,
        np.column_stack([tables.by_item.length, tables.by_item.total]),
        _favourites(items),
        slot,
        catalogue.astype(np.int32),
        learn_tastes(by_user, by_slot, credible.say, seed),
        learn_related(by_user, by_slot, credible.say, np.append(0, raters[catalogue])),
    )


def _favourites(items: Array) -> Indices:
    """The best liked of all time, taking turns with the best liked of late."""
    places = np.empty((2, len(items)))
    for place, likes in zip(places, (items[:, LIKES], items[:, LATEST_LIKES]), strict=True):
        place[np.lexsort((-items[:, LIKES], -likes))] = np.arange(len(items))
    return np.argsort(places.min(axis=0), kind="stable").astype(np.int32)
