"""The one layered search behind every method that follows trust beyond direct links."""

from typing import NamedTuple

import numpy as np

from trustrec.data.rows import Rows, Tables, distrusts_of, span, trusts_of
from trustrec.data.sparse_set import SparseSet, clear, mark, mark_row, new_sparse_set, slot_of
from trustrec.support.arrays import Floats, Indices, Offsets
from trustrec.support.jit import inline, kernel

PRODUCT, WEAKEST_LINK, DECAY = range(3)
"""How trust spreads along a path: the product of its links, the least of them, or the first
link halved at each further hop."""


class Reach(NamedTuple):
    """Scratch for a search, and its result: whom a user reaches, and by which path.

    A step is one path, stored as its last user and the step before it. Step 0 is the source.
    """

    people: SparseSet
    """Everyone reached, nearer people first. The source is not among them."""
    answer: Indices
    """For each slot of `people`, the step that says how much they are trusted."""
    strongest: Indices
    """For each slot, the step from which trust travels on. A direct link wins the answer even
    where an indirect path is stronger."""
    barred: SparseSet
    user: Indices
    previous: Indices
    hops: Indices
    weight: Floats
    """The weight of each step's last link."""
    trust: Floats
    layer: Offsets
    """The first step of the outermost layer, and one past its last."""
    wanted: SparseSet
    """If it has members, they are the only people whom the search can still reach."""
    backing: Floats
    """`extend_nearest` only: for each step, the summed `consensus` of those who link to it from
    the layer before."""
    consensus: Floats
    """`extend_nearest` only: the mean weight of those links, weighted in the same way."""


def new_reach(users: int, max_hops: int) -> Reach:
    steps = users * max_hops + 1
    return Reach(
        people=new_sparse_set(users),
        answer=np.empty(users, np.int32),
        strongest=np.empty(users, np.int32),
        barred=new_sparse_set(users),
        user=np.empty(steps, np.int32),
        previous=np.empty(steps, np.int32),
        hops=np.empty(steps, np.int32),
        weight=np.empty(steps),
        trust=np.empty(steps),
        layer=np.zeros(2, np.int64),
        wanted=new_sparse_set(users),
        backing=np.empty(users + 1),
        consensus=np.empty(users + 1),
    )


@inline
def _along(rule: int, trust: float, weight: float) -> float:
    if rule == PRODUCT:
        return trust * weight
    return min(trust, weight) if rule == WEAKEST_LINK else trust / 2


@kernel
def begin(tables: Tables, source: int, reach: Reach) -> None:
    """Start a search that has reached nobody yet. It will pass over whom the source distrusts."""
    clear(reach.people)
    clear(reach.wanted)
    distrusts, row = distrusts_of(tables, source)
    mark_row(reach.barred, distrusts, row)
    reach.user[0], reach.hops[0] = source, 0
    reach.trust[0], reach.consensus[0] = np.inf, 1.0
    reach.layer[0], reach.layer[1] = 0, 1


@kernel
def aim_at(raters: Rows, items: Indices, reach: Reach) -> None:
    """Before the last hop, which is by far the largest, narrow it to the raters of `items`."""
    for item in items:
        for at in span(raters, item):
            mark(reach.wanted, raters.column[at])


@inline
def _record(reach: Reach, step: int, before: int, person: int, weight: float, trust: float) -> None:
    reach.user[step], reach.previous[step] = person, before
    reach.hops[step], reach.weight[step], reach.trust[step] = reach.hops[before] + 1, weight, trust


@kernel
def extend(tables: Tables, rule: int, reach: Reach) -> None:
    """Go one hop further, keeping each path that is stronger than any shorter one."""
    source, layer_end, narrowed = reach.user[0], reach.layer[1], reach.wanted.size[0] > 0
    step_count = layer_end
    for before in range(reach.layer[0], layer_end):
        so_far = reach.trust[before]
        trusts, row = trusts_of(tables, reach.user[before])
        for at in span(trusts, row):
            person = trusts.column[at]
            if narrowed and not reach.wanted.place[person]:
                continue
            weight = trusts.value[at]
            trust = _along(rule, so_far, weight) if before else weight
            slot = slot_of(reach.people, person)
            step = reach.strongest[slot] if slot >= 0 else 0
            if slot >= 0 and trust <= reach.trust[step]:
                continue
            if weight <= 0 or (before and person == source) or slot_of(reach.barred, person) >= 0:
                continue
            if step < layer_end:  # earlier layers stay, since paths run through them
                step = step_count
                step_count += 1
            _record(reach, step, before, person, weight, trust)
            if slot < 0 or reach.hops[reach.answer[slot]] > 1:
                slot = mark(reach.people, person)
                reach.answer[slot] = step
            reach.strongest[slot] = step
    reach.layer[0], reach.layer[1] = layer_end, step_count


@kernel
def extend_nearest(tables: Tables, reach: Reach) -> None:
    """Go one hop further along shortest paths only, keeping the one whose weakest link is best.

    Each person then has one step, which is their slot plus one.
    """
    source, layer_end, narrowed = reach.user[0], reach.layer[1], reach.wanted.size[0] > 0
    for before in range(reach.layer[0], layer_end):
        so_far, voice = reach.trust[before], reach.consensus[before]
        trusts, row = trusts_of(tables, reach.user[before])
        for at in span(trusts, row):
            person = trusts.column[at]
            if narrowed and not reach.wanted.place[person]:
                continue
            weight = trusts.value[at]
            step = slot_of(reach.people, person) + 1
            if step == 0:
                if person == source or slot_of(reach.barred, person) >= 0:
                    continue
                step = mark(reach.people, person) + 1
                reach.answer[step - 1] = step
                reach.trust[step] = reach.backing[step] = reach.consensus[step] = 0.0
            # Earlier layers are final. Adding nothing to them is quicker than a branch.
            share = voice * (step >= layer_end)
            reach.backing[step] += share
            reach.consensus[step] += share * weight
            if (min(so_far, weight) > reach.trust[step]) & (step >= layer_end):
                _record(reach, step, before, person, weight, min(so_far, weight))
    reach.layer[0], reach.layer[1] = layer_end, reach.people.size[0] + 1
    for step in range(layer_end, reach.layer[1]):
        reach.consensus[step] /= reach.backing[step]


@kernel
def search(tables: Tables, source: int, max_hops: int, rule: int, reach: Reach) -> None:
    """Find the strongest path of at most `max_hops` links from `source` to each user.

    Links of weight 0 or less are passed over, and so is anyone whom the source distrusts.
    """
    begin(tables, source, reach)
    for _ in range(max_hops):
        extend(tables, rule, reach)


@kernel
def search_nearest(tables: Tables, source: int, max_hops: int, reach: Reach) -> None:
    """Like `search`, but by `extend_nearest`. A reach made for one hop is large enough."""
    begin(tables, source, reach)
    for _ in range(max_hops):
        extend_nearest(tables, reach)


def path_to(reach: Reach, person: int) -> tuple[tuple[int, ...], tuple[float, ...]]:
    """The users from the source to a reached person, and the weights of the links between them."""
    steps = [int(reach.answer[reach.people.place[person] - 1])]
    while steps[0]:
        steps.insert(0, int(reach.previous[steps[0]]))
    return tuple(reach.user[steps].tolist()), tuple(reach.weight[steps[1:]].tolist())
