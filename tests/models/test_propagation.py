"""MoleTrust and TidalTrust against their definitions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import (
    WEIGHTS,
    assert_matches,
    deviations,
    mean,
    simple_paths,
    weighted_mean,
    weights_along,
)
from worlds import worlds

import trustrec as tr
from trustrec.models.base import by_index

WORLDS = worlds(users=11, weights=WEIGHTS, density=0.25, link_density=0.25)


def shortest_paths(world, user, max_hops):
    found = {}
    for path in simple_paths(world, user, max_hops):
        if len(path) == len(found.setdefault(path[-1], [path])[0]):
            found[path[-1]].append(path)
    return found


def moletrust(world, user, horizon):
    trust, weight = {user: 1.0}, {}
    for person, paths in shortest_paths(world, user, horizon).items():
        before = {path[-2] for path in paths}
        trust[person] = weighted_mean((trust[one], world.links[one, person]) for one in before)
        weight[person] = trust[person] * (horizon - (len(paths[0]) - 1) + 1) / horizon
    own = world.rated_by(user)
    votes = {one: deviations(world, one) if own else world.rated_by(one) for one in weight}
    offsets = {
        item: weighted_mean((weight[one], votes[one][item]) for one in weight if item in votes[one])
        for item in world.items
    }
    level = mean(own.values()) if own else 0
    return {item: level + offset for item, offset in offsets.items() if offset is not None}


def tidaltrust(world, user, max_hops):
    paths = shortest_paths(world, user, max_hops)

    def strength(path):
        return -len(path), min(weights_along(world, path))

    def inferred(person, rater, usable):
        onward = {path[path.index(person) + 1] for path in usable if person in path}
        if rater in onward:
            return world.links[person, rater]
        return weighted_mean(
            (world.links[person, to], inferred(to, rater, usable)) for to in onward
        )

    def predict(item):
        ways = [path for one in paths if (one, item) in world.ratings for path in paths[one]]
        best = [path for path in ways if strength(path) == max(map(strength, ways))]
        return weighted_mean(
            (inferred(user, one, [p for p in best if p[-1] == one]), world.ratings[one, item])
            for one in {path[-1] for path in best}
        )

    return {item: predict(item) for item in world.items}


@pytest.mark.parametrize("reference", [moletrust, tidaltrust])
@given(WORLDS, st.integers(1, 4))
def test_equals_the_definition(reference, world, hops):
    model = tr.create(reference.__name__, max_hops=hops, clip=False).fit(world.dataset())
    assert_matches(model, world, lambda user: reference(world, user, hops))


def test_tidaltrust_averages_trust_back_along_the_strongest_paths():
    first = [(0, 1, 1), (0, 2, 3), (0, 3, 0.5)]
    second = [(1, 4, 2), (2, 4, 1), (3, 4, 9), (1, 5, 1)]
    model = tr.TidalTrust().fit(tr.Dataset([(4, "x", 5), (5, "x", 1)], first + second))
    trust = (1 * 2 + 3 * 1) / (1 + 3)
    assert model.predict(0, "x") == pytest.approx((trust * 5 + 1) / (trust + 1))


def test_moletrust_has_the_published_coverage(public):
    data = public("epinions")
    answers = by_index(tr.MoleTrust(max_hops=1).fit(data)).leave_one_out()
    assert answers.covered.mean() == pytest.approx(0.26, abs=0.03)
