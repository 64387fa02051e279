"""A paired bootstrap over users, whose cost does not grow with their number.

Users are dealt at random into groups, and whole groups are resampled. Sums over independent users
are independent too, so the intervals are those of resampling users one by one.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from trustrec.evaluation.metrics import Metric, Sums
from trustrec.support.arrays import Floats

_GROUPS = 2000
_RESAMPLES = 1000
FEWEST_USERS = 20
"""With fewer users than this, a bootstrap interval is too narrow to be believed."""


class Interval(NamedTuple):
    """A value with its 95% interval. The ends are NaN where there are too few users."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return self.spelled(4)

    def spelled(self, digits: int, unit: str = "") -> str:
        value, low, high = (f"{one:.{digits}f}" for one in self)
        if np.isnan(self.low):
            return f"{value}{unit} (too few users for an interval)"
        return f"{value}{unit} (95% interval {low} to {high})"


class Resampled(NamedTuple):
    """A metric on the real users and on each resample. Subtracting two gives a paired test."""

    value: float
    resamples: Floats

    def minus(self, other: "Resampled", sign: int = 1) -> "Resampled":
        gaps = self.resamples - other.resamples
        return Resampled(sign * (self.value - other.value) + 0.0, sign * gaps + 0.0)

    def over(self, other: "Resampled") -> "Resampled":
        """The paired ratio. It is NaN where `other` is 0."""
        resamples = self.resamples / np.where(other.resamples, other.resamples, np.nan)
        return Resampled(self.value / (other.value or np.nan), resamples)

    @property
    def interval(self) -> Interval:
        return Interval(self.value, *np.quantile(self.resamples, [0.025, 0.975]).tolist())


class Bootstrap:
    def __init__(self, users: int, seed: int) -> None:
        self._rng = np.random.default_rng([seed, _RESAMPLES])
        self.groups = min(users, _GROUPS)
        self.group_of = self._rng.permutation(users) % self.groups

    @cached_property
    def _weights(self) -> Floats:
        """How often each resample draws each group."""
        draws = self._rng.integers(self.groups, size=(_RESAMPLES, self.groups))
        return np.array([np.bincount(row, minlength=self.groups) for row in draws], np.float64)

    def resample(self, metric: Metric, by_group: Sums) -> Resampled:
        needed = {name: by_group[name] for name in (metric.total, metric.over)}
        value = float(metric.of({name: sums.sum() for name, sums in needed.items()}))
        if np.count_nonzero(needed[metric.over]) < FEWEST_USERS:
            return Resampled(value, np.full(_RESAMPLES, np.nan))
        drawn = {name: np.einsum("rg,g->r", self._weights, sums) for name, sums in needed.items()}
        return Resampled(value, metric.of(drawn))
