"""Whether linked users are more alike than users joined by shuffled links."""

from typing import NamedTuple

import numpy as np

from trustrec.data.dataset import Dataset
from trustrec.data.rows import Rows, find, span, ungroup
from trustrec.support.arrays import Floats, Indices
from trustrec.support.jit import kernel

SAMPLED_LINKS = 50_000
FEWEST_TRUSTERS = 30
_SHUFFLES = 4
_CLEAR = 3.0  # standard errors; by chance, about one unrelated graph in 700 gets this far


class Contrast(NamedTuple):
    """One measure, over the real links and over the shuffled ones."""

    linked: float
    shuffled: float
    advantage: float
    """How much more alike linked users are, in standard errors."""

    @property
    def clear(self) -> bool:
        return self.advantage > _CLEAR


class Homophily(NamedTuple):
    links: int
    """How many links were compared."""
    overlap: Contrast
    """Of the items that either user rated, the share that both did."""
    gap: Contrast | None
    """The mean distance between two users' ratings of one item. None without such ratings."""

    @property
    def clear(self) -> bool:
        return self.overlap.clear or (self.gap is not None and self.gap.clear)


@kernel
def _compare(ratings: Rows, ones: Indices, others: Indices, shared: Floats, gaps: Floats) -> None:
    for pair in range(len(ones)):
        lighter, heavier = ones[pair], others[pair]
        if ratings.length[lighter] > ratings.length[heavier]:
            lighter, heavier = heavier, lighter
        for at in span(ratings, lighter):
            match = find(ratings, heavier, ratings.column[at])
            if match >= 0:
                shared[pair] += 1
                gaps[pair] += abs(ratings.value[at] - ratings.value[match])


def homophily(data: Dataset, rng: np.random.Generator) -> Homophily | None:
    """None where too few links join two users who have ratings.

    A shuffle deals the same trustees out again, so everyone keeps their number of links.
    """
    ratings, links = data.tables.by_user, ungroup(data.tables.trusts)
    usable = np.flatnonzero((ratings.length[links.row] > 0) & (ratings.length[links.column] > 0))
    links = links.take(rng.choice(usable, min(len(usable), SAMPLED_LINKS), replace=False))
    trusters, truster = np.unique(links.row, return_inverse=True)
    if len(trusters) < FEWEST_TRUSTERS:
        return None

    def sums(trustees: Indices) -> Floats:
        """For each truster: overlaps, pairs, rating gaps and shared items."""
        shared, gaps = np.zeros((2, links.size))
        _compare(ratings, links.row, trustees, shared, gaps)
        either = ratings.length[links.row] + ratings.length[trustees] - shared
        apart = links.row != trustees
        terms = (shared / either, 1, gaps, shared)
        return np.array([np.bincount(truster, apart * term) for term in terms])

    real = sums(links.column)
    shuffled = np.sum([sums(rng.permutation(links.column)) for _ in range(_SHUFFLES)], axis=0)
    gap = None
    if not data.implicit and min((real[3] > 0).sum(), (shuffled[3] > 0).sum()) >= FEWEST_TRUSTERS:
        gap = _contrast(real[2:], shuffled[2:], better=-1)
    return Homophily(links.size, _contrast(real[:2], shuffled[:2], better=1), gap)


def _contrast(real: Floats, shuffled: Floats, better: int) -> Contrast:
    """Compare two ratios of sums. One truster's links are not independent, so errors are theirs."""
    means, residuals = [], []
    for totals, counts in (real, shuffled):
        means.append(float(totals.sum() / counts.sum()))
        residuals.append((totals - means[-1] * counts) / counts.sum())
    error = max(float(np.linalg.norm(residuals[0] - residuals[1])), 1e-12)
    return Contrast(means[0], means[1], better * (means[0] - means[1]) / error)
