"""Plain, slow building blocks for the references of the trust models."""

import math
from itertools import pairwise

import pytest

from trustrec.models.base import by_index

WEIGHTS = (0.25, 0.5, 1.0, 1.5, 3.0, -1.0)


def mean(values):
    values = list(values)
    return sum(values) / len(values)


def sigmoid(value):
    return 1 / (1 + math.exp(-value))


def weighted_mean(votes):
    """Of pairs of weight and value; None where there is no weight."""
    votes = list(votes)
    total = sum(abs(weight) for weight, _ in votes)
    return sum(weight * value for weight, value in votes) / total if total else None


def pearson(points):
    xx, yy = (sum(point[side] ** 2 for point in points) for side in (0, 1))
    if min(xx, yy) < 1e-18:
        return 0.0
    return round(sum(x * y for x, y in points) / math.sqrt(xx * yy), 12)


def deviations(world, user):
    rated = world.rated_by(user)
    return {item: rating - mean(rated.values()) for item, rating in rated.items()}


def shared_deviations(world, user, other):
    ours, theirs = deviations(world, user), deviations(world, other)
    return [(ours[item], theirs[item]) for item in ours if item in theirs]


def distrusts(world, user, other):
    return world.links.get((user, other), 0) < 0


def simple_paths(world, user, max_hops):
    """Every path from `user` that repeats nobody and passes nobody whom they distrust."""
    found, layer = [], [(user,)]
    for _ in range(max_hops):
        layer = [
            (*path, person)
            for path in layer
            for person in world.trusted_by(path[-1])
            if person not in path and not distrusts(world, user, person)
        ]
        found += layer
    return found


def weights_along(world, path):
    return [world.links[link] for link in pairwise(path)]


def assert_matches(model, world, reference, tolerance=1e-9):
    """`reference(user)` maps each item to its prediction or None. Lists must agree with it too."""
    data = model.data
    listed = by_index(model).top_n(data.users.indices(data.users.at()), len(world.items))
    pairs = [(user, item) for user in world.users for item in world.items]
    answers = {row[:2]: row[2:] for row in model.predict_many(pairs).rows()}
    for user in world.users:
        expected = {item: value for item, value in reference(user).items() if value is not None}
        own = {
            item: answers[user, item][0]
            for item in world.items
            if answers[user, item][1] in by_index(model).sources[:-2]
        }
        assert own == pytest.approx(expected, abs=tolerance)
        row = data.users.index(user)
        entries = zip(listed.item[row, : listed.own[row]], listed.score[row], strict=False)
        unseen = {item: own[item] for item in own if (user, item) not in world.ratings}
        assert {data.items.one(item): score for item, score in entries} == pytest.approx(unseen)
