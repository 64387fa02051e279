"""The orders that live data maintains, against sorting from scratch."""

import numpy as np
import polars as pl
import pytest

from trustrec.data.ids import Ids
from trustrec.live.ids import LiveIds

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
