"""What blend's lists promise on any data, between fits and across them."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trustrec as tr
from trustrec.data.synthetic import community
from trustrec.models.blend import storing

USERS, ITEMS, DAY = 150, 120, 86_400
dated_or_not = pytest.mark.parametrize("dated", [False, True], ids=["undated", "dated"])


@cache
def fitted(dated):
    return tr.Blend().fit(community(USERS, ITEMS, 3_500, 900, seed=4, dated=dated))


def scores(model, users, items):
    """Those of the items that each user can be shown, and 0 for the rest."""
    lists = (model.recommend(user, len(items), allow=items) for user in users)
    found = (dict(zip(one["item"].cast(str), one["score"], strict=True)) for one in lists)
    return np.array([[one.get(str(item), 0) for item in items] for one in found])


def stir(live, rng, changes=20):
    for user, other, item in rng.integers(1, USERS + 5, (changes, 3)).tolist():
        live.rate(
            user,
            item,
            int(rng.integers(1, 6)),
            time=live.data.clock.present + DAY if live.data.rated.dated else None,
        )
        if user != other:
            live.trust(user, other, rng.choice([1, 1, -1]))


@dated_or_not
@settings(max_examples=8)
@given(seed=st.integers(0, 2**32 - 1))
def test_a_lowest_rating_never_raises_a_score(dated, seed):
    rng, live = np.random.default_rng(seed), tr.Live(fitted(dated))
    stir(live, rng)
    links, rated = (
        frame.sample(3, seed=seed) for frame in (live.data.trust_frame(), live.data.ratings_frame())
    )
    watched = [*links["truster"], *rated["user"], "stranger", tr.Visitor({3: 5}, links["trustee"])]
    new = zip(
        ["fake", *links["trustee"], *links["truster"]],
        rng.integers(1, ITEMS, 7).tolist(),
        strict=True,
    )
    for user, item in [*new, *rated[:, :2].rows()]:
        # Taking back a like may leave room for other items. A new rating raises none at all.
        items = [item] if live.rating(user, item) else list({item, *range(1, 12)})
        before = scores(live, watched, items)
        live.rate(user, item, 1)
        assert (scores(live, watched, items) <= before * (1 + 1e-6)).all()


@dated_or_not
def test_a_refit_learns_nothing_for_lists_from_accounts_that_pan(dated):
    honest, live = fitted(dated), tr.Live(fitted(dated))
    for fake, item in np.ndindex(16, 20):
        live.rate(1_000 + fake, 1 + 6 * item, 1)
    panned, asked = tr.Blend().fit(live.snapshot().data), range(1, 40)
    before, after = (scores(model, asked, range(1, ITEMS, 6)) for model in (honest, panned))
    assert after == pytest.approx(before, rel=1e-3)


@dated_or_not
@settings(max_examples=8)
@given(seed=st.integers(0, 2**32 - 1))
def test_one_rating_cannot_top_a_strangers_list(dated, seed):
    rng, live = np.random.default_rng(seed), tr.Live(fitted(dated))
    stir(live, rng)
    for user in ("new", int(rng.integers(1, USERS))):
        live.rate(user, f"unheard of {user}", 5)
        assert live.explain("stranger", f"unheard of {user}", task="ranking").score == 0
    assert not live.recommend("stranger")["item"].str.starts_with("unheard").any()


@cache
def genres():
    """Horror is by far the most popular of three genres, and its fans watch little else."""
    rng, rows = np.random.default_rng(0), []
    for user in range(400):
        own = ["horror", "horror", "horror", "comedy", "drama"][user % 5]
        picks = [own] * 12 + list(rng.choice(["horror", "comedy", "drama"], 2))
        rows += [(user, f"{one}-{rng.integers(30)}", rng.integers(2, 6)) for one in picks]
    return tr.Blend().fit(tr.Dataset(rows, scale=(1, 5)))


def test_your_own_dislikes_repel():
    panned, loved = {f"horror-{n}": 1 for n in range(5)}, {"comedy-0": 5, "comedy-1": 5}
    assert genres().recommend("stranger")["item"].str.starts_with("horror").all()
    for ratings in (panned, panned | loved):
        listed = genres().recommend(tr.Visitor(ratings))["item"]
        assert not listed.str.starts_with("horror").any()
    why = genres().explain(tr.Visitor(panned | loved), "horror-9", task="ranking")
    assert why.reason.against.items[0] in panned
    assert why.sentence.endswith(", which you disliked.")


@given(
    st.dictionaries(st.integers(1, ITEMS), st.integers(1, 5), max_size=12), st.integers(1, ITEMS)
)
def test_a_dislike_of_your_own_raises_nothing(ratings, item):
    ratings.pop(item, None)
    before, after = scores(
        fitted(False), map(tr.Visitor, (ratings, ratings | {item: 1})), range(1, 30)
    )
    assert (after <= before * (1 + 1e-6)).all()


@cache
def site_with_bursts():
    rng = np.random.default_rng(0)
    day = np.sort(rng.integers(0, 200, 9_000))
    item = np.maximum(0, 2 * day - rng.geometric(0.12, len(day)))
    columns = [rng.integers(0, 900, len(day)), item, rng.integers(3, 6, len(day))]
    times = 1.6e9 + DAY * (day + rng.random(len(day)))
    return pl.DataFrame([*columns, times], ["user", "item", "rating", "time"])


def test_an_item_that_takes_off_today_is_listed_today():
    live = tr.Live(tr.Blend().fit(tr.Dataset(site_with_bursts(), scale=(1, 5))))
    assert live.recommend(7)["item"].min() > 370
    later = site_with_bursts()["time"].max() + 3 * DAY
    for user in range(100, 112):
        live.rate(user, 9_999, 5, time=later + user)
    for user in (7, "stranger"):
        assert live.recommend(user, reasons=True).select("item", "reason").row(0) == (
            9_999,
            "Trending now.",
        )


def test_a_date_far_in_the_future_moves_nothing():
    young = site_with_bursts()[:600]
    stray = young[:1].with_columns(user=pl.lit(5_000, pl.Int64), time=32_472_144_000.0)
    clean, spoiled = (
        tr.Blend().fit(tr.Dataset(rows, scale=(1, 5)))
        for rows in (young, pl.concat([young, stray]))
    )
    lists = [model.recommend_many(range(100), 5) for model in (clean, spoiled)]
    assert lists[0].join(lists[1], on=["user", "item"]).height > 0.9 * lists[0].height


@dated_or_not
def test_one_rating_and_a_refit_change_few_top_items(dated):
    model, asked = fitted(dated), range(1, USERS)
    live, before = tr.Live(model), model.recommend_many(asked, 1)["item"]
    live.rate(-1, 9, 4, time=max(0, model.data.clock.present))  # every index moves up by one
    for after in (tr.Blend().fit(live.snapshot().data), live.refit()):
        assert (after.recommend_many(asked, 1)["item"] != before).mean() <= 0.05


def test_a_refit_keeps_the_gates_until_the_data_has_moved_or_someone_is_forgotten():
    def keeps_gates(change):
        change(live := tr.Live(fitted(False)))
        gates = live.refit().snapshot().learned["list_to_gates"]
        return np.array_equal(gates, fitted(False).learned["list_to_gates"])

    assert keeps_gates(lambda live: live.rate("new", 1, 5))
    assert not keeps_gates(lambda live: live.forget(9))
    assert not keeps_gates(lambda live: stir(live, np.random.default_rng(0), 100))


def test_a_file_from_before_a_signal_was_added_or_dropped_opens_without_it():
    model, names = fitted(False), storing.NAMES
    older = dict(model.learned)
    for axis in ("list inputs", "list signals"):
        older[f"names of {axis}"] = np.char.replace(names[f"names of {axis}"], b"taste", b"luck")
    for name, shape in storing.SHAPES.items():
        for axis, kind in enumerate(shape.axes):
            older[name] = np.flip(older[name], axis) if f"names of {kind}" in names else older[name]
    opened = tr.Blend().adopt(model.data, storing.realigned(older))
    assert opened.predict(3, 4) == model.predict(3, 4)
    item = model.recommend(3)["item"][0]
    labels = [
        {part.label for part in one.explain(3, item, task="ranking").parts}
        for one in (model, opened)
    ]
    assert labels[0] - labels[1] == {"your kind of item"}


def test_a_source_names_what_answered():
    model = fitted(False)
    answer = model.predict("who?", "what?")
    assert answer.source == "global-mean"
    assert answer == pytest.approx(model.data.ratings_frame()["rating"].mean())
    sources = model.predict_many([("who?", "5"), ("5", "what?"), ("5", "5")])["source"]
    assert sources.to_list() == ["partial-blend", "partial-blend", "blend"]
