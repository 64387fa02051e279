"""Random walks along trust links, followed all at once as a spreading probability.

A share of probability that is at least one grain is passed on exactly. Smaller shares are sampled
systematically, a grain at a time. So the result is unbiased, far steadier than 1 / grain separate
walks, and costs no more than they would, however large the graph.
"""

from typing import NamedTuple

import numpy as np

from trustrec.data.rows import Tables, distrusts_of, span, trusts_of
from trustrec.data.sparse_set import SparseSet, clear, mark, mark_row, new_sparse_set, slot_of
from trustrec.support.arrays import Floats, Indices
from trustrec.support.jit import inline, kernel


class Walk(NamedTuple):
    grain: float
    phases: Floats
    """For each step, the random number from which its sampling starts."""
    barred: SparseSet
    user: Indices
    """Where the walk may be now."""
    chance: Floats
    """How likely it is to be there. The caller takes away the chance that it stops."""
    ahead: SparseSet
    chance_ahead: Floats


def new_walk(users: int, walks: int, max_hops: int, seed: int) -> Walk:
    return Walk(
        grain=1 / walks,
        phases=np.random.default_rng(seed).random(max_hops),
        barred=new_sparse_set(users),
        user=np.empty(users, np.int32),
        chance=np.empty(users),
        ahead=new_sparse_set(users),
        chance_ahead=np.zeros(users),
    )


@kernel
def set_out(tables: Tables, source: int, walk: Walk) -> int:
    """Put the walk at `source`, and return the number of places where it may be.

    A walk fails at a dead end, and on stepping to someone whom the source distrusts.
    """
    distrusts, row = distrusts_of(tables, source)
    mark_row(walk.barred, distrusts, row)
    walk.user[0], walk.chance[0] = source, 1.0
    return 1


@inline
def _arrive(walk: Walk, person: int, chance: float) -> None:
    walk.chance_ahead[mark(walk.ahead, person)] += chance


@kernel
def move_on(tables: Tables, places: int, step: int, walk: Walk) -> int:
    """Move from each place to a trustee chosen uniformly, and return the new number of places."""
    if step >= len(walk.phases):
        return 0
    next_grain = walk.phases[step] * walk.grain
    for place in range(places):
        (trusts, user), chance = trusts_of(tables, walk.user[place]), walk.chance[place]
        trustees = trusts.length[user]
        if chance >= trustees * walk.grain:
            for at in span(trusts, user):
                _arrive(walk, trusts.column[at], chance / trustees)
            continue
        while next_grain < chance:
            chosen = min(int(next_grain / chance * trustees), trustees - 1)
            _arrive(walk, trusts.column[trusts.start[user] + chosen], walk.grain)
            next_grain += walk.grain
        next_grain -= chance
    places = 0
    for slot, person in enumerate(walk.ahead.members[: walk.ahead.size[0]]):
        walk.user[places], walk.chance[places] = person, walk.chance_ahead[slot]
        walk.chance_ahead[slot] = 0.0
        places += slot_of(walk.barred, person) < 0
    clear(walk.ahead)
    return places
