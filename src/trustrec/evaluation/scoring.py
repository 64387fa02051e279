"""Fit models on splits, and add up what they score by slice and by user."""

from collections import defaultdict
from collections.abc import Iterator
from time import perf_counter
from typing import NamedTuple

import numpy as np

from trustrec.data.rows import Entries
from trustrec.errors import InputError
from trustrec.evaluation.adapters.base import Adapter, Ranked, Rated
from trustrec.evaluation.bootstrap import Bootstrap, Resampled
from trustrec.evaluation.metrics import Sums, error_terms, list_places, list_terms
from trustrec.evaluation.plan import Plan
from trustrec.evaluation.slices import SLICES, slices
from trustrec.evaluation.splits import Split
from trustrec.support.arrays import Array, Flags


class Trial(NamedTuple):
    """One model, by its label, with one graph."""

    model: str
    graph: str = "real"


class Tally:
    """What one trial has scored so far."""

    def __init__(self) -> None:
        self.by_user: Sums = {}
        self.by_group: dict[str, Sums] = defaultdict(dict)
        """For each slice, the sums of each of the bootstrap's groups of users."""
        self.catalogue: dict[str, list[float]] = defaultdict(list)
        """For each slice and split, the share of all items that appear in its users' lists."""
        self.fit_seconds = self.test_seconds = 0.0


class Scoreboard:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.tallies: dict[Trial, Tally] = defaultdict(Tally)

    def score(self, adapters: list[Adapter], split: Split, fold: int, graph: str = "real") -> None:
        if not self.tallies:
            self.users = split.train.users
            self._bootstrap = Bootstrap(len(self.users), self.plan.seed)
        tested = self.plan.scored(split)
        if not tested.size:
            return
        members = {name: chosen for name, chosen in slices(split, tested).items() if chosen.any()}
        for adapter in adapters:
            self._try(
                adapter, split, fold, tested, members, self.tallies[Trial(adapter.label, graph)]
            )

    def _try(
        self,
        adapter: Adapter,
        split: Split,
        fold: int,
        tested: Entries,
        members: dict[str, Flags],
        tally: Tally,
    ) -> None:
        started = perf_counter()
        fitted = adapter.fitted(split, fold)
        tally.fit_seconds += perf_counter() - started
        started = perf_counter()
        if self.plan.ranks:
            users = np.unique(tested.row)
            lists = fitted.rank(users, self.plan.n)
            scores = _list_scores(lists, users, tested, members, self.plan.n)
        else:
            scores = _errors(fitted.rate(tested.row, tested.column), tested, members)
        tally.test_seconds += perf_counter() - started
        for name, owners, terms in scores:
            groups = self._bootstrap.group_of[owners]
            _add(tally.by_group[name], terms, groups, self._bootstrap.groups)
            if name == "all":
                _add(tally.by_user, terms, owners, len(self.users))
            if self.plan.ranks:
                listed = lists.item[np.searchsorted(users, owners)]
                distinct = np.count_nonzero(np.bincount(listed[listed >= 0]))
                tally.catalogue[name].append(float(distinct / len(split.train.items)))

    def require_scores(self) -> None:
        if not self.tallies:
            picky = self.plan.ranks and self.plan.relevant == "liked"
            advice = ", or count lower ratings too with --relevant all" if picky else ""
            raise InputError(f"The split leaves nothing to score. Try another protocol{advice}.")

    @property
    def slices(self) -> list[str]:
        """The slices that hold something, `all` first."""
        found = next(iter(self.tallies.values())).by_group
        return [name for name in SLICES if name in found]

    def totals(self, trial: Trial, part: str = "all") -> dict[str, float]:
        """The count and every metric of one slice."""
        tally = self.tallies[trial]
        sums = {name: array.sum() for name, array in tally.by_group[part].items()}
        found = {name: float(metric.of(sums)) for name, metric in self.plan.metrics.items()}
        if self.plan.ranks:
            found["catalogue"] = float(np.mean(tally.catalogue[part]))
        return {"count": int(sums["count"]), **found}

    def headline(self, trial: Trial, part: str = "all") -> Resampled:
        metric = self.plan.metrics[self.plan.headline]
        return self._bootstrap.resample(metric, self.tallies[trial].by_group[part])

    def gain(self, trial: Trial, over: Trial, part: str = "all") -> Resampled:
        """By how much `trial` is the better one in the headline metric."""
        return self.headline(trial, part).minus(self.headline(over, part), self.plan.better)


Scores = Iterator[tuple[str, Array, Sums]]
"""For each slice: its name, and the user and the terms of each rating or list in it."""


def _errors(rated: Rated, tested: Entries, members: dict[str, Flags]) -> Scores:
    for name, chosen in members.items():
        at = slice(None) if name == "all" else np.flatnonzero(chosen)
        yield (
            name,
            tested.row[at],
            error_terms(rated.rating[at], tested.value[at], rated.covered[at]),
        )


def _list_scores(
    lists: Ranked, users: Array, wanted: Entries, members: dict[str, Flags], n: int
) -> Scores:
    places = list_places(wanted, users, lists.item)
    for name, chosen in members.items():
        owners, terms = list_terms(wanted.row[chosen], wanted.value[chosen], places[chosen], n)
        yield name, owners, {**terms, "covered": lists.own[np.searchsorted(users, owners)] / n}


def _add(sums: Sums, terms: Sums, keys: Array, size: int) -> None:
    keys = keys.astype(np.intp, copy=False)
    for name, values in terms.items():
        sums[name] = sums.get(name, 0) + np.bincount(keys, values, size)
