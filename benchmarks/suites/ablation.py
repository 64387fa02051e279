"""What each of blend's signals is worth, on a validation split inside the training data."""

from collections.abc import Iterator
from copy import deepcopy

import numpy as np

import trustrec as tr
from benchmarks.accuracy import N, is_cold, list_scores, rating_scores
from benchmarks.data import dataset
from benchmarks.results import Row
from benchmarks.runner import Job
from trustrec.evaluation import splits
from trustrec.graph.credibility import credibility
from trustrec.models.base import by_index
from trustrec.models.blend import basis, examples, ranking, rating, training
from trustrec.support import threads

DATA = ("epinions", "filmtrust", "ciaodvd", "lastfm")
_DATED = {"drift", "trend", "era"}


def plan(data: str) -> Iterator[Job]:
    for protocol in ("holdout", "by_time")[: 1 + dataset(data).ratings.dated]:
        yield Job(ablation, data, protocol, timeout=900)


def ablation(data: str, protocol: str) -> Iterator[Row]:
    """The signals are measured once, and the gates trained again without each."""
    divide = getattr(splits, protocol)
    split = divide(divide(dataset(data)).train)
    train, test, credible = split.train, split.test, credibility(split.train.tables)
    with threads.plain_blas():
        rated, listed = examples.collect(train, credible, 0)
        whole = basis.learn_basis(train, credible, 0)
    rating_names = [] if train.implicit else [signal.name for signal in rating.SIGNALS[:-1]]
    list_names = [signal.name for signal in ranking.SIGNALS]
    untrained = tr.Blend(effort=0).fit(train).learned

    def score(task: str, label: str, without: tuple[str, ...], seed: int = 0) -> Row:
        recipe = training.Recipe(without, 1, 1, seed)
        if task == "rating":
            gates = training.train_ratings(rated, whole.norms, recipe)
        else:
            gates = training.train_lists(deepcopy(listed), recipe)
        model = tr.Blend().adopt(train, untrained | gates.packed(task))
        if task == "rating":
            predicted = by_index(model).estimate(test.row, test.column).rating
            return {f"rmse {label}": rating_scores(predicted, test.value, is_cold(split))["rmse"]}
        users = np.unique(test.row)
        return {
            f"ndcg {label}": list_scores(split, users, by_index(model).top_n(users, N).item)["ndcg"]
        }

    trials = []
    for task, names in (("rating", rating_names), ("ranking", list_names)):
        if names:
            trials += [(task, "all", ()), (task, "another seed", (), 1)]
        present = [name for name in names if train.ratings.dated or name not in _DATED]
        trials += [(task, f"-{name}", (name,)) for name in present]
    with threads.plain_blas():
        yield from threads.run(lambda at: score(*trials[at.start]), threads.slices(len(trials), 1))
