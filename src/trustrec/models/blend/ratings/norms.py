"""What is usual in a data set. Signals are in these units, so one design suits any scale."""

from typing import NamedTuple

import numpy as np

from trustrec.data.dataset import Dataset
from trustrec.data.rows import Entries, Rows
from trustrec.data.trends import Voices
from trustrec.models.blend.lists.likes import Ramp
from trustrec.support.arrays import Floats
from trustrec.support.jit import inline, kernel


class Norms(NamedTuple):
    mean: float
    deviation: float
    low: float
    high: float
    implicit: float
    slope: float
    intercept: float
    """Those of the `Ramp` of preference."""
    now: float
    recent: float
    """The age that a sixth of the ratings are under, in seconds. 0 where there were no times."""
    lifetime: float
    """The age that nearly all of them are under."""
    newcomer: float
    """The credibility of someone who joins after the fit."""


def learn_norms(data: Dataset, ratings: Entries, present: float, credibility: Voices) -> Norms:
    """`ratings` are some or all of those of `data`."""
    mean, deviation = sum(data.scale) / 2, 0.0
    now = recent = lifetime = 0.0
    weights = credibility.base + credibility.offsets[ratings.row] + 1e-9
    if ratings.size:
        values = np.log1p(ratings.value) if data.implicit else ratings.value
        mean = np.average(values, weights=weights)
        deviation = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    elif data.implicit:
        mean = np.log(2)
    times = ratings.time[weights >= min(0.5, weights.max())] if ratings.dated else ratings.time
    if len(times := times[times <= present]):
        oldest, newer, now = np.quantile(times, [0.02, 5 / 6, 0.999])
        if now > oldest:
            lifetime = now - oldest
            recent = max(now - newer, lifetime / 1000)
    least_deviation = 0.1 if data.implicit else (data.scale[1] - data.scale[0]) / 20 or 1e-3
    usual = (mean, max(deviation, least_deviation), *data.scale, data.implicit, *Ramp.of(data))
    return Norms._make(map(float, (*usual, now, recent, lifetime, credibility.base)))


@inline
def level(norms: Norms, value: float) -> float:
    """A rating in standard deviations from the mean. Counts are compared by their logarithms."""
    return float(((np.log1p(value) if norms.implicit else value) - norms.mean) / norms.deviation)


@inline
def is_dated(norms: Norms, rows: Rows) -> bool:
    return norms.recent > 0 and len(rows.time) > 0


@inline
def age(norms: Norms, rows: Rows, at: int) -> float:
    """In units of `recent`. Only for dated rows."""
    return max(0.0, norms.now - float(rows.time[at])) / norms.recent


@inline
def fading(gap: float, half_at: float) -> float:
    """1 at no gap in time, and a half at `half_at`."""
    return half_at * half_at / (half_at * half_at + gap * gap)


@kernel
def _convert(norms: Norms, values: Floats, out: Floats) -> None:
    for at, value in enumerate(values):
        out[at] = level(norms, value)


def levels(norms: Norms, values: Floats) -> Floats:
    _convert(norms, values, out := np.empty(len(values)))
    return out
