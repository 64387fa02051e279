import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import assert_matches, pearson, shared_deviations, sigmoid, weighted_mean
from scipy.sparse import csr_array
from worlds import worlds

import trustrec as tr
from trustrec.models.neighbours.clusters import affinities, normalised_cut


@given(worlds(users=24, items=6), st.sampled_from([-1, 0, 0.5]))
def test_predicts_from_similar_cluster_mates(world, threshold):
    model = tr.NCut(clusters=2, threshold=threshold, clip=False).fit(world.dataset())
    cluster = dict(zip(world.users, model.learned["cluster"], strict=True))

    def reference(user):
        mates = [one for one in cluster if one != user and cluster[one] == cluster[user] != 0]
        weights = {one: pearson(shared_deviations(world, user, one)) for one in mates}
        return {
            item: weighted_mean(
                (weight, world.ratings[one, item])
                for one, weight in weights.items()
                if weight >= threshold and (one, item) in world.ratings
            )
            for item in world.items
        }

    assert_matches(model, world, reference)


@given(worlds())
def test_the_graph_holds_each_users_most_similar_others(world):
    def damped(user, other):
        points = shared_deviations(world, user, other)
        return max(0, sigmoid(len(points) / 2) * pearson(points)) * (user != other)

    full = np.array([[damped(user, other) for other in world.users] for user in world.users])
    everyone, nearest = (affinities(world.dataset(), count, 0).toarray() for count in (20, 1))
    assert everyone * full.sum() == pytest.approx(full, abs=1e-9)
    assert (full * (nearest > 0)).max(axis=1) == pytest.approx(full.max(axis=1))
    assert np.count_nonzero(nearest) <= 2 * len(full)


def test_planted_groups_are_found():
    group = np.append(np.repeat(np.arange(6), 50), [6, 6, 7])
    chance = np.where(group[:, None] == group, 0.3, 0.004)
    chance[300:], chance[:, 300:], chance[300, 301] = 0, 0, 1
    edges = np.triu(np.random.default_rng(0).random(chance.shape) < chance, 1)
    labels = normalised_cut(csr_array((edges | edges.T).astype(float)), 6, seed=0)
    assert len(set(labels)) == len(set(zip(group, labels, strict=True))) == 8
    assert labels[-1] == 0


def test_trust_can_shape_the_clusters(small):
    def links_inside(share):
        cluster = tr.NCut(clusters=4, trust_share=share).fit(small).learned["cluster"]
        return np.mean(cluster[small.links.row] == cluster[small.links.column])

    assert links_inside(0.8) > links_inside(0) + 0.1
