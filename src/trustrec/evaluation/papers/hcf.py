"""The h-CF paper's three experiments: leave one out, unclipped, with errors averaged by item."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from trustrec.data.dataset import Dataset
from trustrec.data.rows import Entries, find
from trustrec.errors import InputError
from trustrec.evaluation.papers import hcf_published as published
from trustrec.evaluation.papers.findings import Reproduction, Row, check_usable, figures
from trustrec.evaluation.papers.hcf_published import METHODS
from trustrec.models.base import by_index
from trustrec.models.registry import create
from trustrec.reports.papers.hcf import hcf_page
from trustrec.support.arrays import Array, Flags, Floats, Indices

_VALUES = ("paper", "ours", "user_mean", "self_trust", "self_trust_user_mean")
_THRESHOLDS = (-1, 0, 0.2, 0.4, 0.6)
_DRAWS, _LEAST_RATINGS, _LEAST_RATERS = 100, 3, 5


class _Reading(NamedTuple):
    """The target ratings, and one reading of the graph."""

    data: Dataset
    targets: Entries

    def predict(self, method: str, threshold: float = -1) -> tuple[Floats, Floats]:
        """The method's predictions and the user's mean, both NaN where the method has none."""
        answers, means = (
            by_index(model.fit(self.data)).estimate(*self.targets[:2], leave_out=True, clip=False)
            for model in (create(method, threshold=threshold), create("user-mean"))
        )
        gaps = np.where(answers.covered, 0, np.nan)
        return answers.rating + gaps, means.rating + gaps

    def by_item(self, predicted: Floats, items: Indices) -> dict[str, Floats]:
        """For each of `items`: how many predictions it has, and their errors, or NaN."""
        covered = ~np.isnan(predicted)
        miss = np.abs(predicted - self.targets.value)[covered]
        count, absolute, squared = (
            np.bincount(self.targets.column[covered], terms, len(self.data.items))[items]
            for terms in (None, miss, miss**2)
        )
        divisor = np.where(count, count, np.nan)
        return {"pairs": count, "mae": absolute / divisor, "rmse": np.sqrt(squared / divisor)}


def reproduce_hcf(data: Dataset, seed: int = 0) -> Reproduction:
    """Run the worked example and Experiments 2 and 3, with self-trust dropped and kept.

    Data that holds the paper's items and example gets the paper's sample and figures. Other data
    gets a sample drawn in the paper's way from `seed`.
    """
    check_usable(data, seed)
    rng, original = np.random.default_rng(seed), _is_the_papers(data)
    items = _indices(data, published.ITEMS) if original else _draw_items(data, rng)
    ratings = data.ratings
    active = data.tables.by_user.length[ratings.row] >= _LEAST_RATINGS
    targets = ratings.take(active & np.isin(ratings.column, items))
    readings = [_Reading(data, targets)]
    if data.self_links.size:
        readings.append(
            _Reading(data.replace(links=data.links.followed_by(data.self_links)), targets)
        )
    # For each method and threshold: its predictions and the baseline's, in each reading.
    runs = {
        (method, threshold): [
            answers for one in readings for answers in one.predict(method, threshold)
        ]
        for method, threshold in [*((m, -1) for m in METHODS), *(("t-cf", t) for t in _THRESHOLDS)]
    }
    if np.isnan(runs["i-cf", -1][0]).all():
        raise InputError(
            "No sampled rating can be predicted: nobody who rated these items trusts another of "
            "their raters with more items in common. Check the graph with `trustrec inspect`."
        )
    errors = {key: [readings[0].by_item(one, items) for one in run] for key, run in runs.items()}
    if original:
        extreme = np.isin(items, _indices(data, published.EXTREME_ITEMS))
        user, item = (
            data.users.index(published.EXAMPLE_USER),
            data.items.index(published.EXAMPLE_ITEM),
        )
        example = ratings.take((ratings.row == user) & (ratings.column == item))
    else:
        extreme = errors["t-cf", -1][0]["mae"] > np.ptp(data.scale) / 2
        example = targets.take(rng.choice(np.flatnonzero(~np.isnan(runs["i-cf", -1][0])), 1))
    labels = [f"item {data.items.one(item)}" for item in items]
    paper = published.FIGURES if original else {}
    rows = [*_example_rows(_Reading(data, example)), *_error_rows(errors, extreme, labels)]
    table = figures(
        ((*row[:4], paper.get(row[1:4]), *row[4:], None, None)[:9] for row in rows), _VALUES
    )
    pair = data.users.one(example.row[0]), data.items.one(example.column[0]), example.value[0]
    return Reproduction(table, hcf_page(table, data, pair, original))


def _indices(data: Dataset, items: tuple[int, ...]) -> Indices:
    return data.items.indices(pl.Series(items))


def _is_the_papers(data: Dataset) -> bool:
    ratings, user = data.tables.by_user, data.users.index(published.EXAMPLE_USER)
    at = find(ratings, user, data.items.index(published.EXAMPLE_ITEM))
    return bool(
        at >= 0
        and ratings.value[at] == published.EXAMPLE_RATING
        and ratings.length[user] == published.EXAMPLE_USER_RATINGS
        and (_indices(data, published.ITEMS) >= 0).all()
    )


def _draw_items(data: Dataset, rng: np.random.Generator) -> Indices:
    """One item from each of 100 random users, less the items that few people rated."""
    ratings = data.tables.by_user
    eligible = np.flatnonzero(ratings.length >= _LEAST_RATINGS)
    users = rng.choice(eligible, _DRAWS) if len(eligible) else eligible
    items: Array = np.unique(
        ratings.column[ratings.start[users] + rng.integers(ratings.length[users])]
    )
    items = items[data.tables.by_item.length[items] >= _LEAST_RATERS]
    if not len(items):
        raise InputError(
            f"Too little data: the experiments need users with {_LEAST_RATINGS} ratings and items "
            f"with {_LEAST_RATERS}."
        )
    return items


def _example_rows(example: _Reading) -> Iterator[Row]:
    for threshold in (-1, 0.2):
        for method in METHODS:
            values = example.predict(method, threshold)
            yield "example", f"threshold {threshold}", method, "prediction", *(v[0] for v in values)


def _error_rows(
    errors: dict[tuple[str, float], list[dict[str, Floats]]], extreme: Flags, labels: list[str]
) -> Iterator[Row]:
    def averages(
        experiment: str, case: str, key: tuple[str, float], chosen: Flags
    ) -> Iterator[Row]:
        valid = [chosen & (one["pairs"] > 0) for one in errors[key]]
        yield experiment, case, key[0], "items", *(float(one.sum()) for one in valid)
        for metric in ("mae", "rmse"):
            values = (one[metric][ok] for one, ok in zip(errors[key], valid, strict=True))
            yield experiment, case, key[0], metric, *(v.mean() if len(v) else None for v in values)

    everything = np.ones_like(extreme)
    plotted = ~extreme & np.all([errors[method, -1][0]["pairs"] > 0 for method in METHODS], axis=0)
    for method in METHODS:
        yield from averages("experiment 2", "all items", (method, -1), everything)
        # i-cf's denominator cannot cancel, so what it alone answers is what the others lose.
        pairs = zip(errors["i-cf", -1][::2], errors[method, -1][::2], strict=True)
        lost = [(float((most["pairs"] - own["pairs"]).sum()), None) for most, own in pairs]
        yield "experiment 2", "all items", method, "pairs lost", *(v for two in lost for v in two)
    for case, chosen in (("ordinary items", ~extreme), ("extreme items", extreme)):
        for method in METHODS if chosen.any() else ():
            yield from averages("table 8", case, (method, -1), chosen)
    for method in METHODS:
        yield from averages("figure 6", "plotted items", (method, -1), plotted)
    for threshold in _THRESHOLDS:
        yield from averages("table 9", f"threshold {threshold}", ("t-cf", threshold), everything)
    for experiment, chosen in (("table 7", extreme), ("figures 4 and 5", plotted)):
        for at in np.flatnonzero(chosen):
            for method in METHODS:
                for metric in ("mae", "rmse"):
                    values = (one[metric][at] for one in errors[method, -1])
                    yield experiment, labels[at], method, metric, *values
