"""What a rating says for its item."""

from typing import NamedTuple

import numpy as np

from trustrec.data.dataset import Dataset
from trustrec.support.arrays import Floats
from trustrec.support.jit import inline, kernel


class Ramp(NamedTuple):
    """Preference is 0 in the lowest 30% of the scale, 1 in the highest 30%, and 1 for any count."""

    slope: float
    intercept: float

    @classmethod
    def of(cls, data: Dataset) -> "Ramp":
        low, high = data.scale
        if data.implicit or low == high:
            return cls(0.0, 1.0)
        return cls(2.5 / (high - low), -0.75 - 2.5 * low / (high - low))


@inline
def preference(ramp: Ramp, value: float) -> float:
    return min(1.0, max(0.0, ramp.slope * value + ramp.intercept))


@kernel
def _convert(ramp: Ramp, values: Floats, out: Floats) -> None:
    for at, value in enumerate(values):
        out[at] = preference(ramp, value)


def preferences(ramp: Ramp, values: Floats) -> Floats:
    _convert(ramp, values, out := np.empty(len(values)))
    return out
