"""A first, rough pass that picks the few items worth scoring in full for a user."""

from typing import NamedTuple

import numpy as np

from trustrec.data.rows import Rows, Tables, length, window
from trustrec.models.blend.basis import Basis, item_in
from trustrec.models.blend.circle import AGREEMENT, MOST_OWN, TIES, Circle, gather
from trustrec.models.blend.norms import age, fading, is_dated, least_age, liking
from trustrec.models.core.lists import ItemFilter, may_list
from trustrec.support.arrays import Array, Indices, Offsets
from trustrec.support.jit import inline, kernel, unsigned, vector_kernel

_PULL_OF_TIES = (0.12, 0.08, 0.15, 0.4, 0.8, 0.0)
# Added to each kind's total, so that one tie to someone with no say is not a whole share.
_SLIGHT = (0.01, 1.0, 0.3, 0.3, 0.1, 0.5)
_BUDGET, _MOST_FROM_ONE = 5_000, 500
_FAVOURITES = 0.12  # the share of the candidates that is kept for what everyone likes
_GRADES = 2_048


class Seeker(NamedTuple):
    """What a user's own ratings and circle say about items, before any is looked at closely."""

    shares: Array
    """For each kind of tie, 1 over its total across the circle."""
    voice: Array
    """By circle slot: what one of their ratings weighs. Less, the more they rate."""
    pull: Array
    """By circle slot: all of their ties and their voice as one number."""
    related: Array
    """By catalogue slot: closeness to the user's items."""
    head: Array
    """By catalogue slot: the EASE score, for the most rated items."""
    own: Indices
    """The user's catalogue slots, led by their number."""
    rough: Array
    """By item: a first score. All zero between users."""
    touched: Array
    grades: Array
    tally: Offsets


def new_seeker(basis: Basis) -> Seeker:
    users, items = len(basis.says), len(basis.slot)
    sizes = (TIES, users, users, len(basis.tastes.sizes), len(basis.related.head))
    shares, voice, pull, related, head = (np.zeros(size, np.float32) for size in sizes)
    return Seeker(
        shares,
        voice,
        pull,
        related,
        head,
        own=np.zeros(MOST_OWN + 1, np.int32),
        rough=np.zeros(items, np.float32),
        touched=np.empty(items + 1, np.uint32),
        grades=np.empty(max(users, items), np.uint16),
        tally=np.zeros(_GRADES, np.int64),
    )


@vector_kernel
def prepare(tables: Tables, basis: Basis, user: int, circle: Circle, seeker: Seeker) -> None:
    """Gather a user's circle, size up its members, and relate the user's items to others."""
    gather(tables, basis, user, circle)
    people, ties = circle.people.size[0], circle.ties
    for slot in range(people):
        ties[AGREEMENT, slot] = max(np.float32(0), ties[AGREEMENT, slot])
        seeker.voice[slot] = 1 / np.sqrt(circle.rated[slot] + np.float32(3))
        seeker.pull[slot] = 0
    for tie in range(TIES):
        total = np.float32(_SLIGHT[tie])
        for slot in range(people):
            total += ties[tie, slot]
        seeker.shares[tie] = 1 / total
        worth = np.float32(_PULL_OF_TIES[tie] / total)
        for slot in range(people):
            seeker.pull[slot] += worth * ties[tie, slot] * seeker.voice[slot]
    _relate(tables.by_user, basis, user, seeker)


@inline
def _relate(by_user: Rows, basis: Basis, user: int, seeker: Seeker) -> None:
    related = basis.related
    for slot in seeker.own[1 : seeker.own[0] + 1]:
        for neighbour in related.neighbours[slot]:
            seeker.related[neighbour] = 0
    seeker.head[:] = 0
    count, each = 0, np.float32(1 / np.sqrt(max(1, min(MOST_OWN, length(by_user, user)))))
    for at in window(by_user, user, MOST_OWN, user):
        slot = basis.slot[by_user.column[at]]
        count += 1
        seeker.own[count] = slot
        for place in range(related.neighbours.shape[1]):
            seeker.related[related.neighbours[slot, place]] += each * related.closeness[slot, place]
        if 0 < slot < len(related.head):
            for other in range(len(seeker.head)):
                seeker.head[other] += related.head[slot, other]
    seeker.own[0] = count


@inline
def _grade(value: float) -> int:
    """A positive number's place on a log scale of eight steps to each doubling."""
    return int(np.float32(value).view(np.int32) >> 20) & (_GRADES - 1)


@inline
def _cut(tally: Offsets, wanted: int, lowest: int) -> int:
    """The highest grade at or above which the tally reaches `wanted`. Clears the tally."""
    grade, total = _GRADES - 1, tally[-1]
    while grade > lowest and total < wanted:
        grade -= 1
        total += tally[grade]
    tally[:] = 0
    return grade


@inline
def _raise(seeker: Seeker, count: int, item: int, amount: float) -> int:
    at = unsigned(item)
    before = seeker.rough[at]
    seeker.touched[unsigned(count)] = at
    seeker.rough[at] = before + abs(np.float32(amount)) + np.float32(1e-20)
    return min(count + (before == 0), len(seeker.rough))


@kernel
def _ask_circle(tables: Tables, basis: Basis, user: int, circle: Circle, seeker: Seeker) -> int:
    """Read the ratings of the people who say the most for the least reading."""
    by_user, people = tables.by_user, circle.people.size[0]
    for slot in range(people):
        seeker.grades[slot] = _grade(seeker.pull[slot] * seeker.voice[slot])
        seeker.tally[seeker.grades[slot]] += min(_MOST_FROM_ONE, int(circle.rated[slot]))
    norms, newest = basis.norms, least_age(basis.norms, by_user, user)
    least, count, left = _cut(seeker.tally, _BUDGET, 1), 0, 2 * _BUDGET
    for slot in range(people):
        if seeker.grades[slot] >= least + (left <= 0):
            left -= min(_MOST_FROM_ONE, int(circle.rated[slot]))
            pull = seeker.pull[slot]
            for at in window(by_user, circle.people.members[slot], _MOST_FROM_ONE, user):
                amount = pull * liking(norms, by_user.value[unsigned(at)])
                if is_dated(norms, by_user):
                    amount *= 0.2 + fading(age(norms, by_user, at) - newest, 0.3)
                count = _raise(seeker, count, by_user.column[unsigned(at)], amount)
    return count


@kernel
def _ask_items(raters: Indices, basis: Basis, count: int, seeker: Seeker) -> int:
    """Add the related items and the head, each scaled to the circle's best, to the rough scores."""
    best = best_related = best_head = np.float32(1e-9)
    for item in seeker.touched[:count]:
        known = np.float32(raters[item] + 0.01)
        seeker.rough[item] *= known / (known + np.float32(4))
        best = max(best, seeker.rough[item])
    own, related = seeker.own[1 : seeker.own[0] + 1], basis.related
    for slot in own:
        best_related = max(best_related, seeker.related[related.neighbours[slot, 0]])
    for score in seeker.head:
        best_head = max(best_head, score)
    scale = 0.7 * best / best_related / np.sqrt(max(1, len(own)))
    for slot in own:
        for place in range(related.neighbours.shape[1]):
            item = item_in(basis, related.neighbours[slot, place])
            if item >= 0:
                count = _raise(seeker, count, item, scale * related.closeness[slot, place])
    for slot, score in enumerate(seeker.head):
        if score > 0.05 * best_head and item_in(basis, slot) >= 0:
            count = _raise(seeker, count, item_in(basis, slot), 0.5 * best * score / best_head)
    return count


@kernel
def choose(
    tables: Tables,
    basis: Basis,
    allowed: ItemFilter,
    user: int,
    circle: Circle,
    seeker: Seeker,
    chosen: Indices,
) -> None:
    """Fill `chosen` with items that may be listed for a prepared user. Spare places keep -1."""
    by_user, rough = tables.by_user, seeker.rough
    count = _ask_items(
        allowed.raters, basis, _ask_circle(tables, basis, user, circle, seeker), seeker
    )
    for at in window(by_user, user, _BUDGET, user):
        rough[by_user.column[at]] = 0
    for place in range(count):
        touched = seeker.touched[place]
        seeker.grades[place] = 0 if allowed.barred[touched] else _grade(rough[touched])
        seeker.tally[seeker.grades[place]] += 1
        rough[touched] = 0
    room = len(chosen) - int(_FAVOURITES * len(chosen))
    least, filled = _cut(seeker.tally, room, _grade(1e-15)), 0
    for lowest, highest in ((least + 1, _GRADES), (least, least)):
        for place in range(count):
            if lowest <= seeker.grades[place] <= highest and filled < room:
                chosen[filled] = seeker.touched[place]
                filled += may_list(allowed, user, chosen[filled])
    for item in chosen[:filled]:
        rough[item] = 1
    for item in basis.favourites:
        if filled == len(chosen):
            break
        if rough[item] == 0 and may_list(allowed, user, item):
            chosen[filled] = item
            filled += 1
    for item in chosen[:filled]:
        rough[item] = 0
    chosen[filled:] = -1
