"""The orders that live data maintains, against sorting from scratch."""

import numpy as np
import polars as pl
import pytest

from trustrec.data.ids import Ids
from trustrec.live.ids import LiveIds
from trustrec.live.orders import Leaders

RNG = np.random.default_rng(0)
ARRIVALS = {
    "rising": [str(number) for number in range(100, 2000)],
    "falling": [str(-number) for number in range(1, 2000)],
    "one gap": [f"m{number:05}" for number in range(2000)],
    "closing in": [f"m{5000 + (-1) ** step * (2000 - step)}" for step in range(2000)],
    "mixed": [
        f"{RNG.choice(['', '0', 'é', 'Z', '9' * 18])}{n + 10}" for n in RNG.permutation(2000)
    ],
}


@pytest.mark.parametrize("arrivals", ARRIVALS)
def test_added_ids_take_their_place_in_id_order(arrivals):
    first = ["1", "5", "a", "z"]
    ids = LiveIds(Ids(pl.Series(first)))
    assert len(ids.order) == len(ids)
    for text in ARRIVALS[arrivals]:
        if ids.full:
            ids.widen()
        ids.add(text)
    expected = Ids(pl.Series(first + ARRIVALS[arrivals])).order
    assert (np.diff(ids.order[np.argsort(expected)]) > 0).all()


def test_leaders_follow_keys_that_rise_and_fall():
    rng = np.random.default_rng(1)
    keys = rng.integers(0, 6, 2000) * 2000 + np.arange(2000)
    leaders = Leaders(keys.__getitem__)
    for item in rng.integers(0, 2000, 5000).tolist():
        keys[item] += 2000 * rng.choice([-1, 1, 3])
        leaders.moved(item)
        first = leaders.first(400, 2000)
        assert len(first) >= 400
        assert (first == np.argsort(keys)[: len(first)]).all()
