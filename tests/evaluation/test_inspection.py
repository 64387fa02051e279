import numpy as np
import pytest
from hypothesis import given
from worlds import worlds

import trustrec as tr
from trustrec.data.synthetic import community
from trustrec.evaluation.homophily import homophily


def test_counts():
    ratings = [(1, "a", 4), (1, "a", 5), (2, "a", 2), (5, "b", 3)]
    found = tr.inspect(tr.Dataset(ratings, [(1, 2), (2, 3), (3, 4), (4, 4)]))
    expected = {"users": 5, "ratings": 3, "duplicates": 1, "self_links": 1, "cold_users": 5}
    expected |= {"users_in_both": 2, "users_only_rating": 1, "users_only_linked": 2}
    assert {name: found[name] for name in expected} == expected
    assert found["verdict"] is None


@given(worlds(link_density=0.15))
def test_reach_matches_a_plain_search(world):
    found = tr.inspect(world.dataset())
    reached = {user: {user} for user in world.users if world.trusted_by(user)}
    for hops in (1, 2, 3):
        for circle in reached.values():
            circle |= {other for member in circle for other in world.trusted_by(member)}
        mean = np.mean([len(circle) - 1 for circle in reached.values()])
        assert found[f"reach_{hops}"] == pytest.approx(mean)


@given(worlds(users=40, link_density=0.15))
def test_likeness_matches_plain_sets(world):
    rated = {user: world.rated_by(user) for user in world.users}
    pairs = [
        (rated[one], rated[other]) for one, other in world.links if rated[one] and rated[other]
    ]
    overlaps = [len(one.keys() & other) / len(one | other) for one, other in pairs]
    gaps = [abs(one[item] - other[item]) for one, other in pairs for item in one.keys() & other]
    alike = homophily(world.dataset(), np.random.default_rng(0))
    assert alike.overlap.linked == pytest.approx(np.mean(overlaps))
    assert alike.gap.linked == pytest.approx(np.mean(gaps))


@pytest.mark.parametrize("seed", range(5))
def test_only_an_unrelated_graph_gets_the_warning(seed):
    related, random = (tr.inspect(community(seed=seed, homophily=share)) for share in (0.7, 0))
    assert (related["verdict"], related.warnings) == (1, [])
    assert random["verdict"] == 0
    assert "looks unrelated" in random.warnings[0]


@pytest.mark.parametrize("name", ["epinions", "filmtrust", "ciaodvd", "lastfm"])
def test_public_graphs_join_like_people(public, name):
    assert tr.inspect(public(name))["verdict"] == 1


def test_ids_stay_text_in_a_notebook():
    with pytest.warns(UserWarning, match="shares no user"):
        data = tr.Dataset([("<script>", 1, 4)], [("a", "b")])
    page = tr.inspect(data)._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_a_graph_too_thin_to_stop_fake_accounts_is_named():
    thin, dense = (tr.inspect(community(400, 300, 6_000, links)) for links in (100, 6_000))
    assert "too thin" in str(thin) and "too thin" not in str(dense)
