"""The people whose ratings bear on one user, and how closely each is tied to them.

Every walk over rows has a budget, so the work for one user is bounded however large the data.
"""

from typing import NamedTuple

import numpy as np

from trustrec.data.rows import Rows, Tables, find, length, span, window
from trustrec.data.sparse_set import SparseSet, clear, mark, new_sparse_set, slot_of
from trustrec.models.blend.basis import LONG_ROW, Basis, say_of
from trustrec.models.blend.norms import level
from trustrec.models.blend.profiles import BIAS, PROFILE_WIDTH, summarise
from trustrec.models.blend.tastes import CONFIDENCE, QUERY_STEPS, Terms, solve
from trustrec.support.arrays import Array, Offsets
from trustrec.support.jit import inline, kernel, unsigned

TRUSTED, TRUSTING, WIDER, FELLOWS, OVERLAP, AGREEMENT, TIES = range(7)
TIE_SIGNALS = {
    "trusted": "people you trust",
    "trusting": "people who trust you",
    "wider": "people trusted by those you trust",
    "fellows": "people trusted by those who trust you",
    "overlap": "people who rate the same items",
    "agreement": "people who rate as you do",
}
"""The name and label of the signal behind each kind of tie."""

MOST_OWN = 1_000
_MOST_ROWS = 300
_BUDGET = 10_000


class Heard(NamedTuple):
    """The members of the circle who rated one item."""

    at: Offsets
    """Their ratings, as positions in `by_item`."""
    slot: Array
    stands_for: Array
    """1, or more where the raters were sampled."""
    said: Array
    """What each says. A tie's signal adds up these, each times the person's tie."""


class Circle(NamedTuple):
    people: SparseSet
    """Those whom the user trusts come first."""
    ties: Array
    """For each kind of tie, its strength for each slot of `people`. 0 beyond the last."""
    say: Array
    rated: Array
    linked: Array
    """Each person's say, and their numbers of ratings and of links."""
    distrusted: SparseSet
    profile: Array
    """The user's own profile, from their current ratings."""
    taste: Array
    own: Terms
    work: Array
    heard: Heard


def new_circle(users: int, rank: int) -> Circle:
    def floats(*shape: int) -> Array:
        return np.zeros(shape, np.float32)

    most = _BUDGET + LONG_ROW + 1
    return Circle(
        people=new_sparse_set(users),
        ties=floats(TIES, users),
        say=floats(users),
        rated=floats(users),
        linked=floats(users),
        distrusted=new_sparse_set(users),
        profile=floats(PROFILE_WIDTH),
        taste=floats(rank),
        own=Terms(np.empty(MOST_OWN, np.int32), floats(MOST_OWN), floats(MOST_OWN)),
        work=floats(3, rank),
        heard=Heard(
            np.empty(most, np.int64), np.empty(most, np.uint32), floats(most), floats(most)
        ),
    )


@inline
def _slot(circle: Circle, person: int) -> int:
    return unsigned(mark(circle.people, person))


@kernel
def _tie_links(
    circle: Circle, rows: Rows, row: int, most: int, user: int, tie: int, by: float
) -> None:
    for at in window(rows, row, most, user):
        circle.ties[tie, _slot(circle, rows.column[at])] += by * rows.value[at]


@kernel
def _tie_through(
    trusts: Rows, first: Rows, basis: Basis, user: int, tie: int, circle: Circle
) -> None:
    """Tie the user to everyone who is trusted by the people in the user's row of `first`."""
    most = _BUDGET // min(_MOST_ROWS, 1 + length(first, user))
    for at in window(first, user, _MOST_ROWS, user):
        between = first.column[at]
        if slot_of(circle.distrusted, between) < 0:
            weight = (
                first.value[at] / basis.norms.link_weight**2 / np.sqrt(1 + length(trusts, between))
            )
            weight *= say_of(basis, between) if tie == FELLOWS else 1.0
            _tie_links(circle, trusts, between, most, user, tie, weight)


@inline
def residual(basis: Basis, value: float, user_bias: float, item_bias: float) -> float:
    return level(basis.norms, value) - user_bias - item_bias


@kernel
def _tie_by_items(tables: Tables, basis: Basis, user: int, circle: Circle) -> None:
    norms, by_user, by_item = basis.norms, tables.by_user, tables.by_item
    most = 2 * _BUDGET // min(_MOST_ROWS, 1 + length(by_user, user))
    for own in window(by_user, user, _MOST_ROWS, user):
        item = by_user.column[own]
        standing = basis.items[item, BIAS]
        surprise = residual(basis, by_user.value[own], circle.profile[BIAS], standing)
        rarity = 1 / np.sqrt(1 + by_item.length[item])
        for at in window(by_item, item, most, user):
            other = by_item.column[at]
            slot = _slot(circle, other)
            circle.ties[OVERLAP, slot] += rarity
            if not norms.implicit:
                theirs = residual(basis, by_item.value[at], basis.users[other, BIAS], standing)
                circle.ties[AGREEMENT, slot] += surprise * theirs


@kernel
def _weigh(tables: Tables, basis: Basis, circle: Circle) -> None:
    """Scale ties by each person's say, and down for those who are tied to everyone."""
    people, ties, say = circle.people.size[0], circle.ties, circle.say
    for slot in range(people):
        person = circle.people.members[slot]
        say[slot], circle.rated[slot] = say_of(basis, person), tables.by_user.length[person]
        circle.linked[slot] = tables.trusts.length[person] + tables.trusted_by.length[person]
    # TRUSTED is left alone: the user's own choice needs nobody else's backing.
    for slot in range(people):
        ties[TRUSTING, slot] *= say[slot]
    for tie in range(WIDER, TIES):
        spread_over = circle.linked if tie < OVERLAP else circle.rated
        for slot in range(people):
            ties[tie, slot] *= say[slot] / np.sqrt(np.float32(1) + spread_over[slot])
    for person in circle.distrusted.members[: circle.distrusted.size[0]]:
        if slot_of(circle.people, person) >= 0:
            ties[:, slot_of(circle.people, person)] = 0


@kernel
def _find_taste(by_user: Rows, basis: Basis, user: int, circle: Circle) -> None:
    own, count = circle.own, 0
    for at in window(by_user, user, MOST_OWN, user):
        own.vector[count] = basis.slot[by_user.column[at]]
        own.weight[count], own.target[count] = CONFIDENCE, CONFIDENCE + 1
        count += 1
    circle.taste[:] = 0
    tastes = basis.tastes
    solve(tastes.kinds, own, range(0, count), tastes.gram, QUERY_STEPS, circle.taste, circle.work)


@kernel
def gather(tables: Tables, basis: Basis, user: int, circle: Circle) -> None:
    """Fill `circle` for a user, from the current ratings and links."""
    for tie in range(TIES):
        circle.ties[tie, : circle.people.size[0]] = 0
    clear(circle.people)
    clear(circle.distrusted)
    for at in span(tables.distrusts, user):
        mark(circle.distrusted, tables.distrusts.column[at])
    summarise(tables.by_user, user, basis.items, basis.says[:0], basis.norms, circle.profile)
    _find_taste(tables.by_user, basis, user, circle)
    unit = 1 / basis.norms.link_weight
    _tie_links(circle, tables.trusts, user, _BUDGET, user, TRUSTED, unit)
    _tie_links(circle, tables.trusted_by, user, _BUDGET, user, TRUSTING, unit)
    _tie_through(tables.trusts, tables.trusts, basis, user, WIDER, circle)
    _tie_through(tables.trusts, tables.trusted_by, basis, user, FELLOWS, circle)
    _tie_by_items(tables, basis, user, circle)
    if user >= 0:
        mark(circle.distrusted, user)  # nobody is evidence for themselves
    _weigh(tables, basis, circle)


@kernel
def listen(tables: Tables, user: int, item: int, circle: Circle) -> int:
    """Fill `circle.heard` for an item, and return how many it holds.

    Of a long row only a sample is heard, but people whom the user trusts always are.
    """
    rows, heard, count, looked_up = tables.by_item, circle.heard, 0, 0
    stands_for = max(1.0, length(rows, item) / LONG_ROW)
    if stands_for > 1:
        looked_up = min(_BUDGET, length(tables.trusts, user))
        for slot in range(looked_up):
            at = find(rows, item, circle.people.members[slot])
            if at >= 0:
                heard.at[count], heard.slot[count], heard.stands_for[count] = at, slot, 1
                count += 1
    exact = count
    if circle.people.size[0]:
        for at in window(rows, item, LONG_ROW, user):
            slot = circle.people.place[unsigned(rows.column[unsigned(at)])] - 1
            heard.at[unsigned(count)], heard.slot[unsigned(count)] = at, slot
            count += slot >= looked_up
    heard.stands_for[exact:count] = stands_for
    return count


@inline
def tie_total(circle: Circle, tie: int, count: int) -> float:
    """The sum of what the people heard say, each times their tie."""
    total = np.float32(0)
    for one in range(count):
        total += circle.ties[tie, circle.heard.slot[one]] * circle.heard.said[one]
    return total  # type: ignore[return-value]
