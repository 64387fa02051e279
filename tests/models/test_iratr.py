import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import WEIGHTS, assert_matches, simple_paths, weights_along
from worlds import World, worlds

import trustrec as tr
from trustrec.models.propagation.iratr import degree_change

ALONG = {
    "product": math.prod,
    "weakest-link": min,
    "decay": lambda weights: weights[0] / 2 ** (len(weights) - 1),
}
RATED = [("ann", "x", 4), ("bob", "x", 4), ("bob", "y", 5), ("cy", "y", 2), ("cy", "z", 4)]
TRUST = [("ann", "bob"), ("bob", "cy")]


def likeness(model, user, other):
    tastes, index = model.learned["tastes"], model.data.users.index
    return 1 + tastes[index(user)] @ tastes[index(other)]


def reference(model, world, user):
    direct = world.trusted_by(user)
    most_alike = max((likeness(model, user, other) for other in direct), default=0)
    if most_alike < 1e-9:
        return {}
    degrees = {}
    for path in simple_paths(world, user, model.max_hops):
        degree = ALONG[model.propagation](weights_along(world, path))
        degrees[path[-1]] = max(degree, degrees.get(path[-1], 0))
    trust = {other: d * likeness(model, user, other) for other, d in (degrees | direct).items()}
    predictions = {}
    for other in sorted(trust, key=lambda one: (one in direct, trust[one], -one)):
        comprehensive = min(1, trust[other] / (max(direct.values()) * most_alike))
        rated = world.rated_by(other)
        predictions |= {i: comprehensive * 5 * r / max(rated.values()) for i, r in rated.items()}
    return predictions


@given(
    worlds(weights=WEIGHTS, density=0.35, link_density=0.25),
    st.integers(1, 3),
    st.sampled_from(list(ALONG)),
    st.sampled_from([0, 4]),
)
def test_equals_a_search_of_every_path(world, hops, propagation, rounds):
    model = tr.IRATR(max_hops=hops, propagation=propagation, rounds=rounds, clip=False)
    model.fit(world.dataset())
    for link in [link for link, weight in world.links.items() if weight > 0][::4]:
        model.set_degree(*link, 0)
    current = {link: min(0, weight) or model.degree(*link) for link, weight in world.links.items()}
    world = World(world.ratings, current)
    assert_matches(model, world, lambda user: reference(model, world, user))


@given(worlds(weights=WEIGHTS), st.integers(1, 8))
def test_training_equals_playing_the_rounds(world, rounds):
    model = tr.IRATR(rounds=rounds, seed=5).fit(world.dataset())
    draws = np.random.default_rng(5).random(len(world.ratings))
    turn = dict(zip(sorted(world.ratings), draws, strict=True))
    for user in world.users:
        degrees, left = world.trusted_by(user), rounds
        for item in sorted(world.rated_by(user), key=lambda item: turn[user, item]):
            raters = [
                one for one in sorted(degrees) if degrees[one] and (one, item) in world.ratings
            ]
            if raters and left:
                best = max(raters, key=lambda one: degrees[one] * likeness(model, user, one))
                change = (world.ratings[user, item] - world.ratings[best, item]) / 5
                degrees[best], left = max(0, round(degrees[best] + change, 12)), left - 1
        assert {other: model.degree(user, other) for other in degrees} == pytest.approx(degrees)


def test_similarity_is_the_cosine_of_a_truncated_svd(small):
    ratings, matrix = small.ratings, np.zeros((len(small.users), len(small.items)))
    matrix[ratings.row, ratings.column] = ratings.value
    left, values, _ = np.linalg.svd(matrix)
    vectors = (left[:, :4] * np.sqrt(values[:4]))[matrix.any(axis=1)]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    tastes = tr.IRATR(factors=4).fit(small).learned["tastes"]
    assert not tastes[~matrix.any(axis=1)].any()
    tastes = tastes[matrix.any(axis=1)]
    assert tastes @ tastes.T == pytest.approx(vectors @ vectors.T, abs=1e-3)


@pytest.fixture
def model():
    return tr.IRATR().fit(tr.Dataset(RATED, TRUST, scale=(1, 5)))


def test_recording_moves_a_degree_until_the_link_is_released(model):
    assert model.record("ann", "x", 5, recommended_by="bob") == pytest.approx(1.2)
    assert model.predict("ann", "z").source == "iratr-indirect"
    degrees = [model.record("ann", "y", 4, "bob") for _ in range(6)]
    assert degrees == pytest.approx([1, 0.8, 0.6, 0.4, 0.2, 0]) and degrees[-1] == 0
    assert model.record("ann", "x", 5, "bob") == 0
    assert model.predict("ann", "y").source == model.predict("ann", "z").source == "item-mean"
    model.set_degree("ann", "bob", 0.5)
    assert model.predict("ann", "y").source == "iratr-direct"


def test_degrees_outlast_saving_and_changes_to_the_graph(model):
    model.adjust_degrees([("bob", "cy", 0.5), ("ann", "bob", -0.25), ("ann", "who?", 1)])
    file = io.BytesIO()
    model.save(file)
    loaded = tr.load(file)
    loaded.adopt(tr.Dataset(RATED, [*TRUST, ("ann", "cy"), ("bob", "ann")]), loaded.learned)
    links = [("ann", "bob"), ("ann", "cy"), ("bob", "ann"), ("bob", "cy"), ("cy", "ann")]
    assert [loaded.degree(*link) for link in links] == [0.75, 1, 1, 1.5, 0]


def test_an_explanation_shows_the_path_and_the_trust(model):
    model.set_degree("bob", "cy", 0.5)
    why = model.explain("ann", "z")
    (person,), details = why.people, why.parts[0].details
    assert (person.path, person.degrees) == (("ann", "bob", "cy"), (1, 0.5))
    assert details["degree"] == 0.5
    expected = 0.5 * (1 + details["similarity"]) / likeness(model, "ann", "bob")
    assert details["C"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (("ann", "y", 3, "cy"), "does not trust"),
        (("ann", "z", 3, "bob"), "has not rated"),
        (("ann", "y", 9, "bob"), "from 1 to 5"),
        (("ann", "y", math.nan, "bob"), "finite"),
    ],
)
def test_a_recommendation_that_cannot_count_is_refused(model, arguments, message):
    with pytest.raises(tr.InputError, match=message):
        model.record(*arguments)
    assert model.degree("ann", "bob") == 1


def test_the_change_keeps_its_sign_on_any_scale():
    assert degree_change(2, 5, (1, 5)) == -0.6
    assert degree_change(-1, -3, (-4, 0)) == 0.5
