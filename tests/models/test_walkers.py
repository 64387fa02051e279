"""The walkers against walks that are simulated one at a time."""

import random
from functools import cache

import numpy as np
import pytest
from references import (
    WEIGHTS,
    assert_matches,
    deviations,
    distrusts,
    pearson,
    shared_deviations,
    sigmoid,
)
from worlds import random_world

import trustrec as tr
from trustrec.models.base import by_index

EXACT, WALKS = 10**9, 6_000


def damped(points):
    return sigmoid(len(points) / 2) * pearson(points)


def visits(world, user, rng):
    """The steps and people of one walk that never chooses to stop."""
    person = user
    for step in range(7):
        yield step, person
        trustees = [to for (by, to), weight in world.links.items() if by == person and weight > 0]
        if not trustees or distrusts(world, user, person := rng.choice(trustees)):
            return


def simulate_trustwalker(world, user, item, rng):
    centred = [deviations(world, one) for one in world.users]

    @cache
    def similar(person):
        return {
            other: max(0, damped([(d[item], d[other]) for d in centred if {item, other} <= set(d)]))
            for other in world.rated_by(person)
            if other != item
        }

    for _ in range(WALKS):
        for step, person in visits(world, user, rng):
            weights = similar(person)
            if person != user and (person, item) in world.ratings:
                yield world.ratings[person, item]
                break
            if rng.random() < sigmoid(step / 2) * max(weights.values(), default=0):
                yield world.ratings[person, rng.choices(list(weights), weights.values())[0]]
                break


def simulate_trustwalker_list(world, user, item, rng):
    similarity = {one: damped(shared_deviations(world, user, one)) for one in world.users}
    for _ in range(WALKS):
        for step, person in visits(world, user, rng):
            if person != user and rng.random() < (0.5 + similarity[person] / 2) * sigmoid(step / 2):
                if (person, item) in world.ratings:
                    yield world.ratings[person, item]
                break


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "name, simulate",
    [("trustwalker", simulate_trustwalker), ("trustwalker-list", simulate_trustwalker_list)],
)
def test_agrees_with_simulated_walks(name, simulate, seed):
    world, rng = random_world(seed, density=0.4, weights=WEIGHTS), random.Random(seed)
    model, compared = tr.create(name, walks=EXACT).fit(world.dataset()), 0
    for user, item in zip(world.users, world.items * 2, strict=False):
        returned, answer = list(simulate(world, user, item, rng)), model.predict(user, item)
        if len(returned) > 100:
            error = np.std(returned) / np.sqrt(len(returned))
            assert answer.source == name
            assert answer == pytest.approx(np.mean(returned), abs=4 * error + 0.01)
            compared += 1
            if name == "trustwalker":
                confidence = model.explain(user, item).parts[0].details["confidence"]
                assert confidence == pytest.approx(1 - np.var(returned) / 4, abs=0.05)
    assert compared >= 4


@pytest.mark.parametrize("name", ["trustwalker", "trustwalker-list"])
def test_sampling_closes_in_on_the_exact_answer(name, small):
    users, items = np.divmod(np.arange(0, 18_000, 7, dtype=np.int32), 150)
    exact, rough, fine = (
        by_index(tr.create(name, walks=walks).fit(small)).estimate(users, items)
        for walks in (EXACT, 20, 2000)
    )
    both = rough.covered & fine.covered
    gaps = [np.abs(one.rating - exact.rating)[both].mean() for one in (rough, fine)]
    assert 0 < gaps[1] < gaps[0] / 10 < 0.05


@pytest.mark.parametrize("name", ["trustwalker", "trustwalker-list"])
@pytest.mark.parametrize("seed", range(3))
def test_batches_and_lists_agree_with_single_calls(name, seed):
    world = random_world(seed, density=0.4, weights=WEIGHTS)
    model = tr.create(name, walks=10).fit(world.dataset())

    def singly(user):
        answers = {item: model.predict(user, item) for item in world.items}
        return {item: float(one) for item, one in answers.items() if one.source == name}

    assert_matches(model, world, singly)
