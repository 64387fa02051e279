"""A live model against a fresh fit on the same data."""

import copy
import io
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from worlds import World, random_world

import trustrec as tr
from trustrec.data.synthetic import community
from trustrec.models.registry import MODELS

pytestmark = pytest.mark.filterwarnings("ignore::trustrec.errors.DataWarning")

USERS, ITEMS = [*range(13), "ann", "007"], [*range(9), -4, 100, "dune", "Dune"]
FEW = [(1, "a", 5), (1, "b", 1), (2, "a", 4), (2, "b", 2), (2, "c", 5), (3, "d", 3), (3, "a", 2)]


def as_text(world):
    return World(
        *({tuple(map(str, pair)): value for pair, value in held.items()} for held in world)
    )


def change_both(live, world, rng, users=USERS, items=ITEMS):
    user, other, item = (str(ids[rng.integers(len(ids))]) for ids in (users, users, items))
    kind = rng.random()
    if kind < 0.45:
        world.ratings[user, item] = round(rng.uniform(1, 5), 1)
        live.rate(user, item, world.ratings[user, item])
    elif kind < 0.6:
        world.ratings.pop((user, item), None)
        live.unrate(user, item)
    elif kind < 0.85 and user != other:
        world.links[user, other] = float(rng.choice([1, 1, 0.5, -1]))
        live.trust(user, other, world.links[user, other])
    elif kind < 0.98:
        world.links.pop((user, other), None)
        live.untrust(user, other)
    else:
        for pair in [pair for pair in world.ratings if pair[0] == user]:
            del world.ratings[pair]
        for pair in [pair for pair in world.links if user in pair]:
            del world.links[pair]
        live.forget(user)


def assert_same_answers(one, other, users=USERS, items=ITEMS, n=6):
    users = [str(user) for user in users]
    pairs = pl.DataFrame(
        [(u, str(i)) for u in users for i in items], ["user", "item"], orient="row"
    )
    close = {"rel_tol": 0, "abs_tol": 1e-9}
    assert_frame_equal(one.predict_many(pairs), other.predict_many(pairs), **close)
    lists = [m.recommend_many(users, n).cast({"item": pl.String}) for m in (one, other)]
    assert_frame_equal(*lists, **close)


def references(explanation):
    return {
        (str(part.people[0].user), key): value
        for part in explanation.parts
        for key, value in part.details.items()
    }


@pytest.mark.parametrize("name", ["h-cf", "i-cf", "t-cf", "rtcf", "f-pcc"])
@given(seed=st.integers(0, 2**32 - 1), hops=st.integers(1, 2))
def test_the_hcf_family_equals_a_refit(name, seed, hops):
    rng, world = np.random.default_rng(seed), random_world(seed)
    live = tr.Live(tr.create(name, max_hops=hops).fit(world.dataset()))
    world = as_text(world)
    for step in range(90):
        change_both(live, world, rng)
        if step % 10 == 0:
            live.recommend("nobody")
    fresh = tr.create(name, max_hops=hops).fit(world.dataset())
    assert_same_answers(live, fresh)
    for item in ITEMS[:5]:
        assert references(live.explain(0, item)) == pytest.approx(
            references(fresh.explain(0, item))
        )


def test_readers_run_through_thousands_of_changes_and_see_only_whole_batches():
    rng, world = np.random.default_rng(0), as_text(random_world(0))
    world.ratings.update({("x", "left"): 1.0, ("x", "right"): 1.0})
    live, done = tr.Live(tr.HybridCF(max_hops=2).fit(world.dataset())), threading.Event()
    users, items = USERS + list(range(20, 200)), ITEMS + list(range(200, 380))

    def read():
        count = 0
        while not done.wait(0.001):
            with live.reading():
                assert live.rating("x", "left") == live.rating("x", "right")
                listed = live.recommend(user := users[count % 30], 5)
                explained = [one.score for one in live.explain_list(user, listed["item"])]
            assert explained == pytest.approx(listed["score"].to_list())
            count += 1
        return count

    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read) for _ in range(3)]
        try:
            for step in range(6000):
                change_both(live, world, rng, users[: 15 + step // 30], items[: 12 + step // 30])
                with live.batch():
                    for item in ("left", "right"):
                        live.rate("x", item, stars := 1.0 + step % 5)
                        world.ratings["x", item] = stars
        finally:
            done.set()
        assert all(reader.result() > 0 for reader in readers)
    fresh = tr.HybridCF(max_hops=2).fit(world.dataset())
    assert_same_answers(live, fresh, users, items)
    assert_same_answers(live.snapshot(), fresh, users, items)


@cache
def fitted(name):
    return tr.create(name).fit(community(120, 150, 2_500, 700, seed=1))


@pytest.mark.parametrize("name", MODELS)
def test_every_model_goes_live_and_comes_back(name):
    model, asked = fitted(name), (range(1, 25), range(1, 20))
    before = model.recommend_many(asked[0])
    live = tr.Live(model)
    assert_same_answers(live, model, *asked)
    top = live.recommend(5)["item"][0]
    live.rate(5, top, 4)
    assert top not in live.recommend(5)["item"]
    for new in range(200, 300):  # more than the spare slots hold
        live.rate(new, new, 5)
        live.rate(new, 3, 2)
        live.trust(new, new - 190)
    live.forget(7)
    live.save(file := io.BytesIO())
    assert_same_answers(live, tr.load(file), [*range(1, 25), 250], [*range(1, 20), 250])
    assert_frame_equal(model.recommend_many(asked[0]), before)
    assert live.refit().rating(5, top) == 4


@pytest.mark.parametrize("name", MODELS)
def test_every_model_can_start_from_nothing(name):
    live = tr.Live(tr.create(name).fit(tr.Dataset([], scale=(1, 5))))
    assert listed(live, 1) == []
    live.trust(1, 2)
    for row in FEW:
        live.rate(*row)
    assert set(listed(live, 1)) == {"c", "d"}
    assert 1 <= live.predict(1, "c") <= 5
    assert set(listed(live.refit(), 1)) == {"c", "d"}


def test_writes_and_the_reads_after_them_rebuild_nothing(monkeypatch):
    live = tr.Live(fitted("h-cf"))
    with live.reading() as model:
        scratch, order, ratings = model.scratch, model.data.items.order, model.data.tables.by_user
    monkeypatch.setattr(tr.Dataset, "popular_items", None)  # it sorts every item
    for new in range(500, 530):
        live.rate(new, new, 4)
        live.trust(new, 1)
        assert len(live.recommend(new)) == 10
    with live.reading() as model:
        assert model.scratch is scratch
        assert model.data.items.order is order
        assert model.data.tables.by_user.value is ratings.value


@pytest.fixture
def live():
    return tr.Live(tr.HybridCF().fit(tr.Dataset(FEW, [(1, 2), (3, 1)], scale=(1, 5))))


def listed(model, user, **filters):
    return model.recommend(user, **filters)["item"].to_list()


def test_dismissed_and_withdrawn_items_stay_out_until_let_back(live):
    live.dismiss(1, "c")
    live.withdraw("d")
    for model in (live, live.snapshot()):
        assert listed(model, 1) == []
        assert listed(model, 3) == ["c", "b"]
        assert listed(model, 9, allow=["d", "c", "a"]) == ["a", "c"]
    live.undismiss(1, "c")
    live.restore("d")
    assert listed(live, 1) == ["c", "d"]


def test_a_forgotten_user_is_not_in_the_saved_model(live):
    live.add_user("zebediah", "Zeb Quux")
    live.rate("zebediah", "a", 1)
    live.trust("zebediah", 1)
    live.trust(2, "zebediah", -1)
    live.dismiss("zebediah", "b")
    live.forget("zebediah")
    live.save(file := io.BytesIO())
    assert b"zebediah" not in file.getvalue()
    assert b"Quux" not in file.getvalue()
    live.rate("heir", "d", 2)  # takes the vacated slot
    assert live.weight(2, "heir") is None
    assert listed(live, "heir") == ["a", "c", "b"]


def test_blend_is_personal_at_once_and_drops_a_forgotten_seed():
    live = tr.Live(tr.Blend(seeds=[7, 8, 9]).fit(fitted("h-cf").data))
    stranger = listed(live, "new")
    live.trust("new", 5)
    assert listed(live, "new") != stranger
    people = [why.people for why in live.explain_list("new", listed(live, "new"))]
    assert ("new", "5") in {person.path for some in people for person in some}
    live.forget(7)
    data = live.snapshot().data
    for user, item in data.ratings_frame().filter(user="8")[:, :2].rows():
        live.unrate(user, item)
    for link in data.trust_frame()[:, :2].rows():
        if "8" in link:
            live.untrust(*link)
    assert live.refit().snapshot().seeds == ("8", "9")


def test_a_visitor_gets_a_members_list_and_leaves_no_trace():
    live, ratings = tr.Live(fitted("h-cf")), {3: 5, 8: 1, 20: 4, 41: 2}
    visit = live.recommend_visitor({**ratings, "unheard of": 3}, [*range(1, 30), "nobody"])
    with pytest.raises(tr.InputError, match="from 1 to 5"):
        live.recommend_visitor({3: 5, 4: 9})
    assert_same_answers(live, fitted("h-cf"), range(1, 25), range(1, 25))
    for item, rating in ratings.items():
        live.rate(999, item, rating)
    for person in range(1, 30):
        live.trust(999, person)
    assert_frame_equal(visit, live.recommend(999).drop("user"))
    assert "h-cf" in visit["source"]


def test_counts_add_up():
    live = tr.Live(tr.Popular().fit(tr.Dataset(FEW, implicit=True)))
    live.add_count(1, "a", 10)
    live.add_count(1, "new")
    assert (live.rating(1, "a"), live.rating(1, "new")) == (15, 1)


def test_iratr_degrees_move_with_recommendations_and_outlast_a_refit():
    live = tr.Live(tr.IRATR().fit(tr.Dataset(FEW, [(1, 2), (3, 2)], scale=(1, 5))))
    assert live.rate(1, "c", 3, recommended_by=2) == pytest.approx((1, 0.6))
    assert live.rate(1, "d", 5, recommended_by=3) is None  # 1 does not trust 3
    live.trust(3, 2, 0.8)
    assert live.rate(3, "c", 1, recommended_by=2).after == 0
    model = live.refit().snapshot()
    assert (model.degree(1, 2), model.degree(3, 2)) == pytest.approx((0.6, 0))


def test_trained_degrees_follow_their_users_through_renumbering():
    model = tr.IRATR(rounds=5).fit(fitted("h-cf").data)
    live = tr.Live(model)
    live.forget(2)
    live.trust(-5, 3)  # takes the slot of user 2, and comes first in id order
    after = live.snapshot()
    links = [link for link in model.data.trust_frame()[:, :2].rows() if 2 not in link]
    degrees = [after.degree(*link) for link in links]
    assert degrees == [model.degree(*link) for link in links] != [1] * len(links)
    assert after.degree(-5, 3) == 1


def test_times_are_kept_where_the_data_has_them_and_only_there(live):
    live.rate(1, "z", 3, time=datetime(2024, 1, 1))
    assert "time" not in live.snapshot().data.ratings_frame().columns
    dated = tr.Live(tr.HybridCF().fit(community(20, 20, 80, 30, dated=True)))
    dated.rate("new", 1, 3, time=datetime(2024, 1, 1))
    dated.rate("new", 2, 3)
    dated.trust("new", 1, -1)
    data = dated.snapshot().data
    given, stamped = data.ratings_frame().filter(user="new")["time"]
    assert given == datetime(2024, 1, 1) < stamped
    assert data.trust_frame().filter(truster="new")["time"][0] >= stamped


def test_ids_keep_their_type_until_one_does_not_fit_it():
    ratings = pd.DataFrame({"user": [1, 2], "item": np.array([5, 6], np.int16), "rating": [1, 5]})
    live = tr.Live(tr.Popular().fit(tr.Dataset(ratings)))
    live.rate("2", "7.0", 3)
    assert live.recommend(1)["item"].dtype == np.int16
    assert live.recommend_many()["user"].tolist() == [1, 1, 2]
    live.rate(2, "dune", 3)
    assert live.recommend(1)["item"].tolist() == ["6", "7", "dune"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("rate", "new", "a", 5.5), "from 1 to 5"),
        (("rate", "new", "a", float("nan")), "from 1 to 5"),
        (("rate", "new", "a", "4"), "from 1 to 5"),
        (("rate", "new", None, 4), "missing"),
        (("rate", "new", "", 4), "empty"),
        (("add_count", "new", "a"), "Only counts add up"),
        (("trust", "new", "new"), "themselves"),
        (("trust", "new", 1, float("inf")), "weight"),
    ],
)
def test_a_refused_change_leaves_nothing_behind(live, call, message):
    with pytest.raises(tr.InputError, match=message):
        getattr(live, call[0])(*call[1:])
    assert live.snapshot().data.users.at().to_list() == [1, 2, 3]


@pytest.mark.parametrize(
    "name", ["rtcf", "moletrust", "tidaltrust", "iratr", "trustsvd", "socialmf"]
)
def test_a_visitor_is_listed_as_a_member_who_joined_just_now(name):
    live, ratings, trusts = tr.Live(fitted(name)), {3: 5, 8: 1, 20: 4}, {4: 1, 9: 0.5, 11: -1}
    visit = live.recommend(tr.Visitor(ratings, trusts)).filter(source=name)
    for item, rating in ratings.items():
        live.rate(999, item, rating)
    for person, weight in trusts.items():
        live.trust(999, person, weight)
    assert_frame_equal(visit.drop("user"), live.recommend(999).filter(source=name).drop("user"))


def test_a_visitor_neither_waits_for_readers_nor_holds_them_up(live):
    with ThreadPoolExecutor(1) as pool:
        with live.reading():
            assert len(pool.submit(live.recommend_visitor, {"a": 5}, [2]).result(60)) == 3
        with live.visitor({"a": 5}, [2]) as user:
            assert len(pool.submit(live.recommend, 1).result(60)) == 2
            assert listed(live, user) == live.recommend_many([user])["item"].to_list()


@pytest.mark.parametrize(
    "twin", [copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))]
)
def test_a_copy_is_live_and_apart(live, twin):
    live.rate(1, "c", 2)
    other = twin(live)
    other.rate(1, "d", 2)
    assert (listed(live, 1), listed(other, 1)) == (["d"], [])


@given(
    degree=st.sampled_from([0, 0.3, 1, 3]),
    stars=st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), max_size=6),
)
def test_live_degrees_move_as_record_moves_them(degree, stars):
    theirs = [("bob", item, pair[0]) for item, pair in enumerate(stars)]
    model = tr.IRATR().fit(tr.Dataset([*FEW, *theirs], [("ann", "bob")], scale=(1, 5)))
    model.set_degree("ann", "bob", degree)
    live = tr.Live(model)
    for item, (_, rating) in enumerate(stars):
        recorded = model.record("ann", item, rating, "bob")
        move = live.rate("ann", item, rating, recommended_by="bob")
        assert (move.after if move else 0) == pytest.approx(recorded)
        assert live.snapshot().degree("ann", "bob") == pytest.approx(recorded)
